// Package terraform works out what a Terraform or OpenTofu plan does to a cluster's nodes.
//
// A plan has credentials in clear text. Only names, sizes and addresses outlive Read, and no error quotes the input.
//
// An apply is one more drain: this package only fills in the planner's options. Each cloud is one table of attributes,
// and what is not in it leaves the verdict unknown.
package terraform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxPlanBytes = 256 << 20

const showCommand = "'terraform plan -out=tfplan && terraform show -json tfplan > plan.json'"

// document has the parts of a plan that are used, and those that tell it from Terraform's other files.
type document struct {
	FormatVersion   string                           `json:"format_version"`
	Errored         *bool                            `json:"errored"`
	PlannedValues   *struct{}                        `json:"planned_values"`
	ResourceChanges []*tfjson.ResourceChange         `json:"resource_changes"`
	DeferredChanges []tfjson.DeferredResourceChange  `json:"deferred_changes"`
	Actions         []struct{ Address, Type string } `json:"action_invocations"`
	PriorState      struct {
		Values tfjson.StateValues `json:"values"`
	} `json:"prior_state"`

	Serial    *int   `json:"serial"`
	LogLevel  string `json:"@level"`
	Encrypted string `json:"encryption_version"`
}

// Read reads the output of terraform show -json for a saved plan.
func Read(input io.Reader) (*Plan, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxPlanBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxPlanBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; check that it is the right file", maxPlanBytes>>20)
	}
	doc, err := decode(text)
	if err != nil {
		return nil, err
	}
	if err := doc.check(); err != nil {
		return nil, err
	}
	return interpret(doc)
}

func decode(text []byte) (*document, error) {
	text = bytes.TrimSpace(text)
	switch {
	case len(text) == 0:
		return nil, errors.New("it is empty, so the command that wrote it may have failed; make it with " + showCommand)
	case bytes.HasPrefix(text, []byte("PK\x03\x04")):
		return nil, errors.New("it is a binary plan; convert it with 'terraform show -json tfplan > plan.json'")
	case bytes.HasPrefix(text, []byte("[command]")):
		return nil, errors.New("the wrapper of setup-terraform has added its own lines; set terraform_wrapper: false")
	case text[0] != '{':
		return nil, errors.New("it does not start as a plan in JSON does; make it with " + showCommand)
	}
	doc := new(document)
	decoder := json.NewDecoder(bytes.NewReader(text))
	// The decoder's errors may quote the input.
	switch err := decoder.Decode(doc); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut short; make it again with " + showCommand)
	case err != nil:
		return nil, errors.New("it is not valid JSON, or not laid out as a plan is; make it again with " + showCommand)
	case doc.LogLevel != "":
		return nil, errors.New("it is the log of 'terraform plan -json', which lacks the attributes; make it with " + showCommand)
	case decoder.InputOffset() < int64(len(text)):
		return nil, errors.New("more text follows the plan; give one plan at a time, with nothing but the output of " + showCommand)
	}
	return doc, nil
}

// check matters most for a state, which would otherwise read as a plan with no changes.
func (d *document) check() error {
	isPlan := d.PlannedValues != nil || d.ResourceChanges != nil || d.Errored != nil
	switch {
	case d.Encrypted != "":
		return errors.New("it is encrypted; convert it with 'tofu show -json tfplan > plan.json'")
	case d.FormatVersion == "" && d.Serial == nil:
		return errors.New("it has no format_version, so it is not a Terraform plan; make one with " + showCommand)
	case d.FormatVersion != "" && (&tfjson.Plan{FormatVersion: d.FormatVersion}).Validate() != nil:
		return errors.New("its format_version is newer than the 1.x that this drainguard reads; upgrade drainguard, " +
			"or have an older Terraform run " + showCommand)
	case !isPlan:
		return errors.New("it is a state, not a plan; name the saved plan, as in " + showCommand)
	case d.Errored != nil && *d.Errored:
		return errors.New("the plan ended in an error, so it is incomplete; mend that, then run " + showCommand)
	case slices.ContainsFunc(d.ResourceChanges, func(r *tfjson.ResourceChange) bool { return r == nil || r.Change == nil }):
		return errors.New("a resource in it has no change; make it again with " + showCommand)
	}
	return nil
}
