package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/mirror"
	"github.com/reckon/reckon/internal/transfer"
)

func (s *importSource) openMirror(cmd *cobra.Command) (transfer.Source, error) {
	if s.config == "" {
		return nil, exitf(exitUsage, "--mirror needs --config, with the file that describes the mirror")
	}
	rules, err := config.Load(s.config)
	if err != nil {
		return nil, exitError{err, exitUsage}
	}
	table := rules.Mirror(s.mirror)
	if table == nil {
		return nil, exitf(exitUsage, "%s has no mirror named %q", s.config, s.mirror)
	}
	return func(ctx context.Context, in *transfer.Intake) error {
		in.RefuseRepeats()
		skipped, err := mirror.Rows(ctx, table, func(key, field []byte, value int64) error {
			return in.Add(transfer.NumberRow(0, key, field, value))
		})
		in.SkipMany(skipped, countOf(skipped, "row"), fmt.Sprintf("the mirror %q has written reckon's own totals there", s.mirror))
		return err
	}, onlyFlags(cmd, "a mirror")
}

// querySource leaves out what any mirror has written to the database.
func querySource(url, query string) transfer.Source {
	return func(ctx context.Context, in *transfer.Intake) error {
		written, err := mirror.OpenWritten(ctx, url)
		if err != nil {
			return err
		}
		defer written.Close()
		return transfer.SQL(url, query, written.Has)(ctx, in)
	}
}
