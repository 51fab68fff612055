package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/clustered"
)

// clusterFlags are those that make a server part of a cluster.
type clusterFlags struct{ clustered.Options }

func (c *clusterFlags) declareServers(flags *pflag.FlagSet) {
	flags.StringVar(&c.Kafka, "kafka", "", "a cluster's `brokers`: HOST:PORT,… or a kafka:// URL")
	flags.StringVar(&c.Redis, "redis", "", "a cluster's cache: a redis:// or rediss:// `URL`")
	flags.StringVar(&c.SQL, "sql", "", "a cluster's database: a mysql:// or postgres:// `URL`")
	allowEnvironment(flags, "kafka", "redis", "sql")
}

func (c *clusterFlags) declare(flags *pflag.FlagSet) {
	c.declareServers(flags)
	flags.StringVar((*string)(&c.Role), "role", string(clustered.RoleAll), "in a cluster: node serves requests, worker applies the log, all does both")
	flags.IntVar(&c.Partitions, "partitions", clustered.DefaultPartitions, "of a new cluster's log; the most workers that can share it")
	allowEnvironment(flags, "role", "partitions")
}

func (c *clusterFlags) wanted() bool { return c.Kafka+c.Redis+c.SQL != "" }

// check refuses half a cluster, which would otherwise count apart from the rest.
func (c *clusterFlags) check(flags *pflag.FlagSet) error {
	if !c.wanted() && (c.Role != clustered.RoleAll || c.Partitions != clustered.DefaultPartitions) {
		return exitf(exitUsage, "--role and --partitions are for a cluster, which needs --kafka, --redis and --sql")
	}
	return c.checkPlace(flags)
}

// checkPlace wants the counts either on this disk or on all three servers.
func (c *clusterFlags) checkPlace(flags *pflag.FlagSet) error {
	switch {
	case !c.wanted():
		return nil
	case flags.Changed("data"):
		return exitf(exitUsage, "--data is for a single node; with --kafka, --redis and --sql nothing is kept on this disk")
	}
	return c.checkServers()
}

func (c *clusterFlags) checkServers() error {
	if err := c.CheckServers(); err != nil {
		return exitError{err, exitUsage}
	}
	return nil
}

func newReplaceLogCommand() *cobra.Command {
	var c clusterFlags
	cmd := &cobra.Command{
		Use:   "replace-log",
		Short: "Give a stopped cluster a new topic, after its own was lost",
		Long: `Give a stopped cluster a new topic, after its own was deleted or has lost records.

The cluster goes on from the counts in SQL. Writes that were only in the old log,
normally its last 5 seconds, are given up. Name a topic that does not exist yet,
and afterwards start every process with it.`,
		Example: "  reckon replace-log --kafka kafka://broker:9092/reckon-2 --redis redis://cache --sql postgres://db/reckon",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.checkServers(); err != nil {
				return err
			}
			c.Logger = newLogger(cmd, slog.LevelInfo)
			if err := clustered.ReplaceLog(cmd.Context(), c.Options); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "The cluster has a new log. Start its processes with this --kafka.")
			return nil
		},
	}
	c.declareServers(cmd.Flags())
	return cmd
}
