package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/version"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print this program's version", Args: cobra.NoArgs}
	r := newReporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		facts := map[string]any{"version": version.String(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH}
		return r.report(cmd.OutOrStdout(), facts, "reckon %s (%s %s/%s)", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	}
	return cmd
}
