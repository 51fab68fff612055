// Command reckon runs a counter server, and talks to one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/version"
)

// The exit codes, which docs/command-line.md lists for scripts.
const (
	exitFailed         = 1
	exitUsage          = 2
	exitRefused        = 3
	exitDenied         = 4
	exitUnavailable    = 5
	exitOutcomeUnknown = 6
	exitPartly         = 7
)

// An exitError is an error with an exit code. Any other error gives exitFailed.
type exitError struct {
	error
	code int
}

func exitf(code int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), code}
}

func newLogger(cmd *cobra.Command, least slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: least}))
}

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int) {
	understood := false
	root := &cobra.Command{
		Use:           "reckon",
		Short:         "Durable counters over the Redis protocol and HTTP",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := readEnvironment(cmd.Flags())
			understood = err == nil
			return err
		},
	}
	root.AddCommand(
		newServeCommand(), newDemoCommand(), newStatusCommand(), newBenchCommand(), newVersionCommand(), newReplaceLogCommand(), newSetAsideCommand(),
		newGetCommand(), newAddCommand(), newSetCommand(), newDeleteCommand(), newExpireCommand(), newBatchCommand(),
		newViewCommand(), newVisitorsCommand(), newMembersCommand(), newSketchCommand(), newHistoryCommand(), newTopCommand(),
		newHoldCommand(), newConfirmCommand(), newCancelCommand(), newHoldsCommand(),
		newImportCommand(), newExportCommand(), newBackupCommand(), newRestoreCommand(),
		newSyncCommand(), newMirrorCommand(),
	)
	if cmd, rest, err := root.Find(args); err == nil && cmd.Annotations[clientAnnotation] != "" {
		args = slices.Concat(strings.Fields(cmd.CommandPath())[1:], operandsLast(cmd.Flags(), rest))
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "reckon:", err)
	if !understood {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailed
}
