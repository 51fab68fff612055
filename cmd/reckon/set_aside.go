package main

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/clustered"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/standalone"
)

func newSetAsideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-aside",
		Short: "List the writes that were acknowledged and could not be applied",
		Long: `List the writes that were acknowledged and could not be applied, with their reasons.
Each is kept until --clear has printed it.

A cluster may be running. A single node, which --data names, must be stopped.`,
		Example: "  reckon set-aside --clear --kafka broker:9092 --redis redis://cache --sql postgres://db/reckon > set-aside.txt",
		Args:    cobra.NoArgs,
	}
	var c clusterFlags
	c.declareServers(cmd.Flags())
	data := cmd.Flags().String("data", "./reckon-data", "a single node's data `directory`")
	allowEnvironment(cmd.Flags(), "data")
	forget, r := cmd.Flags().Bool("clear", false, "forget the writes once they are printed"), newReporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c.Logger = newLogger(cmd, slog.LevelInfo)
		show := func(w node.SetAside) error {
			facts := map[string]any{"time": w.Time, "partition": w.Partition, "write": w.Write, "reason": w.Reason}
			return r.report(cmd.OutOrStdout(), facts, "%s\t%s\t%s", w.Time.Format(time.RFC3339), printable(w.Write), printable(w.Reason))
		}
		if err := c.checkPlace(cmd.Flags()); err != nil {
			return err
		}
		if c.wanted() {
			return clustered.SetAside(cmd.Context(), c.Options, *forget, show)
		}
		return standalone.SetAside(cmd.Context(), standalone.Options{Dir: *data, Logger: c.Logger}, *forget, show)
	}
	return cmd
}
