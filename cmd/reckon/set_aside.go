package main

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/clustered"
	"github.com/reckon/reckon/internal/node"
)

func newSetAsideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-aside",
		Short: "List the writes that a cluster acknowledged and could not apply",
		Long: `List the writes that a cluster acknowledged and could not apply, with their reasons.

Each is kept for 30 days. With --clear, those that are printed are forgotten within seconds.`,
		Example: "  reckon set-aside --clear --kafka broker:9092 --redis redis://cache --sql postgres://db/reckon > set-aside.txt",
		Args:    cobra.NoArgs,
	}
	var c clusterFlags
	c.declareServers(cmd.Flags())
	forget, r := cmd.Flags().Bool("clear", false, "forget the writes once they are printed"), newReporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := c.checkServers(); err != nil {
			return err
		}
		c.Logger = newLogger(cmd, slog.LevelInfo)
		return clustered.SetAside(cmd.Context(), c.Options, *forget, func(w node.SetAside) error {
			facts := map[string]any{"time": w.Time, "partition": w.Partition, "write": w.Write, "reason": w.Reason}
			return r.report(cmd.OutOrStdout(), facts, "%s\t%s\t%s", w.Time.Format(time.RFC3339), printable(w.Write), printable(w.Reason))
		})
	}
	return cmd
}
