package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/mirror"
	"github.com/reckon/reckon/internal/version"
)

func newSyncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync --config FILE",
		Short: "Write the totals that arrive on the mirrors' queues into their tables",
		Args:  cobra.NoArgs,
	}
	file := newMirrorFile(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		rules, err := file.load()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		logger := newLogger(cmd, slog.LevelInfo)
		mirrors, err := mirror.Open(ctx, rules.Mirrors(), logger)
		if err != nil {
			return exitError{err, exitUsage}
		}
		defer mirrors.Close()
		if err := mirrors.Consume(); err != nil {
			return exitError{err, exitUsage}
		}
		logger.Info("ready", "version", version.String())
		<-ctx.Done()
		logger.Info("stopping")
		return nil
	}
	return cmd
}
