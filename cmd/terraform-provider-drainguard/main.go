// Command terraform-provider-drainguard is the provider for Terraform and OpenTofu. With "install", it copies itself into a local mirror.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	framework "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/drainguard/drainguard/internal/provider"
)

// version is set by the release build.
var version string

func main() {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	run := serve
	if len(os.Args) > 1 {
		run = install
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "terraform-provider-drainguard:", err)
		os.Exit(2)
	}
}

func serve() error {
	// A pipeline that is cancelled signals every process, and Terraform may die first. A run has to outlive both, for its undo.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stop, forget := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(stop, forget)
	newProvider := func() framework.Provider { return provider.New(stop, version) }
	options := providerserver.ServeOpts{Address: provider.Hosts[0] + "/" + provider.Source}
	return providerserver.Serve(context.Background(), newProvider, options)
}

func install() error {
	mirror := strings.Join(os.Args[2:], "")
	if os.Args[1] != "install" || len(os.Args) > 3 || strings.HasPrefix(mirror, "-") {
		return errors.New("this program is started by Terraform; its only command is: install [MIRROR_FOLDER]")
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	folder, installed, err := provider.Install(program, version, mirror)
	if err != nil {
		return fmt.Errorf("cannot install: %w; give a folder that you may write to", err)
	}
	fmt.Printf("Installed %s %s in %s. Next, run terraform init -upgrade.\n", provider.Source, installed, folder)
	return nil
}
