package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/engine"
	"github.com/drainguard/drainguard/internal/settings"
	"github.com/drainguard/drainguard/internal/terraform"
)

// common are the checked flags that several commands share.
type common struct {
	output     outputSettings
	connection connectionSettings
	// config lacks the connection, which newEngine loads.
	config    engine.Config
	write     engine.WriteOptions
	file      settings.File
	given     settings.Given
	terraform *terraform.Plan
}

// The values of --output and --log-format.
const (
	formatText         = "text"
	formatJSON         = "json"
	formatMarkdown     = "markdown"
	formatHTML         = "html"
	formatSARIF        = "sarif"
	formatGitHub       = "github"
	formatPolicyReport = "policyreport"
	formatPrometheus   = "prometheus"
)

type outputSettings struct {
	format    string
	logFormat string
}

// once reports whether stdout takes one document, at the end.
func (o outputSettings) once() bool { return o.format == formatJSON || o.format == formatHTML }

func (f flagValues) output(c command) (output outputSettings, err error) {
	output.format = formatText
	if c.formats != nil {
		output.format = f.text("output", c.formats[0])
		if !slices.Contains(c.formats, output.format) {
			const format = "-o %s is not a format of %s; use one of %s"
			return output, fmt.Errorf(format, output.format, c.name, strings.Join(c.formats, ", "))
		}
	}
	output.logFormat, err = f.values(c).OneOf("log-format", formatText, formatJSON)
	return output, err
}

func (v *invocation) readSettings(c command) error {
	f := v.flags
	v.connection = f.connection()
	v.given = settings.Given{Values: f.values(c), Nodes: v.line.positional, File: v.file}
	var configErr, writeErr error
	v.config, configErr = v.given.Config()
	v.config.Files = engine.Files{Paths: f.list("from"), DefaultNamespace: f.String("default-namespace"), Stdin: v.Stdin}
	v.config.Log = v.log
	v.write, writeErr = v.given.Write()
	v.write.Approved = f.Bool("yes")
	v.write.Abandon = v.untilSecondSignal.Done()
	if value, declared := f.Generic(flagDryRun).(*dryRunValue); declared {
		v.write.DryRun = value.mode
	}
	if v.write.DryRun == engine.DryRunAccess && c.name != "drain" && c.name != "teardown" {
		return errors.New("--dry-run=access is for drain and teardown; use --dry-run alone")
	}
	return cmp.Or(configErr, writeErr, v.checkEnvironment(c), v.config.Validate())
}

func (v *invocation) readTerraformPlan(ctx context.Context) (err error) {
	path := v.flags.String(flagTerraformPlan)
	switch {
	case path == "":
		return nil
	case path == "-" && slices.Contains(v.config.Files.Paths, "-"):
		return errors.New("--terraform-plan and --from cannot both read standard input; save one of them in a file")
	case path == "-" && isTerminal(v.Stdin):
		return errors.New("--terraform-plan - reads standard input, which is a terminal; pipe 'terraform show -json tfplan' in")
	}
	if v.terraform, err = engine.ReadTerraformPlan(ctx, path, v.Stdin); err != nil {
		return fmt.Errorf("--terraform-plan %s: %w", path, err)
	}
	return nil
}

// checkEnvironment refuses a variable that is set and empty, as parseLine does such a flag.
// Only a command that writes is that strict, and a flag stands in for its variable.
func (v *invocation) checkEnvironment(c command) error {
	for _, name := range settings.Guards {
		applies := c.writes() && findFlag(c.flags, string(name)) != nil && !v.line.has(string(name))
		if err := settings.CheckGuard(name); err != nil && applies {
			return err
		}
	}
	return nil
}
