package main

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/clustered"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/mirror"
	"github.com/reckon/reckon/internal/node"
)

func newMirrorCommand() *cobra.Command {
	return family("mirror", "List and settle the rows that a mirror has left as they are", newMirrorRowsCommand(), newMirrorSettleCommand())
}

func newMirrorRowsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rows NAME --config FILE",
		Short: "Print the key of each row that a mirror has left as it is, and why",
		Args:  cobra.ExactArgs(1),
	}
	file, r := newMirrorFile(cmd), newReporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := file.find(args[0])
		if err != nil {
			return err
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		err = mirror.Unwritten(cmd.Context(), m, func(key string, reason mirror.Reason, detail string) {
			facts := map[string]any{"key": key, "reason": reason, "detail": detail}
			_ = r.report(out, facts, "%s\t%s\t%s", printable(key), printable(string(reason)), printable(detail)) // Flush gives the error again
		})
		if failure := out.Flush(); err == nil {
			err = failure
		}
		return err
	}
	return cmd
}

func newMirrorSettleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settle NAME [KEY...] --keep both|row|total --config FILE",
		Short: "Decide what stands in rows that hold a count which reckon has neither imported nor written",
		Args:  cobra.MinimumNArgs(1),
	}
	keep := cmd.Flags().String("keep", "", "`what`: both adds the row's count to the total, row makes the total the row's, and total overwrites the row")
	file, r := newMirrorFile(cmd), newReporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verdict := mirror.Verdict(*keep)
		if !slices.Contains([]mirror.Verdict{mirror.KeepBoth, mirror.KeepRow, mirror.KeepTotal}, verdict) {
			return exitf(exitUsage, "--keep must be both, row or total")
		}
		m, err := file.find(args[0])
		if err != nil {
			return err
		}
		passed, left, err := mirror.Settle(cmd.Context(), m, verdict, args[1:])
		if err != nil {
			return err
		}
		err = r.report(cmd.OutOrStdout(), map[string]any{"settled": passed - left, "held": left}, "settled %d of %d held rows", passed-left, passed)
		if left > 0 {
			return exitf(exitPartly, "%d are still held, and the server's log says why; sets and sketches take only --keep total", left)
		}
		return err
	}
	return cmd
}

// A mirrorFile is the --config of a command that goes to a mirror's database, and not to a server.
type mirrorFile struct{ path string }

func newMirrorFile(cmd *cobra.Command) *mirrorFile {
	f := &mirrorFile{}
	cmd.Flags().StringVar(&f.path, "config", "", "the server's TOML `file`, with its [[mirror]] sections")
	allowEnvironment(cmd.Flags(), "config")
	return f
}

func (f *mirrorFile) load() (*config.Config, error) {
	if f.path == "" {
		return nil, exitf(exitUsage, "--config or RECKON_CONFIG must name the file with the [[mirror]]")
	}
	rules, err := config.Load(f.path)
	if err != nil {
		return nil, exitError{err, exitUsage}
	}
	return rules, nil
}

func (f *mirrorFile) find(name string) (*config.Mirror, error) {
	rules, err := f.load()
	if err != nil {
		return nil, err
	}
	if m := rules.Mirror(name); m != nil {
		return m, nil
	}
	return nil, exitf(exitUsage, "%s has no mirror named %q", f.path, name)
}

// openMirrors returns those that a server is to run. A worker can read no totals, and a nil config is no file.
func (o *serveOptions) openMirrors(ctx context.Context, rules *config.Config, logger *slog.Logger) (*mirror.Mirrors, error) {
	var configs []*config.Mirror
	if rules != nil && o.cluster.Role != clustered.RoleWorker {
		configs = rules.Mirrors()
	}
	mirrors, err := mirror.Open(ctx, configs, logger)
	if err != nil {
		return nil, exitError{err, exitUsage}
	}
	return mirrors, nil
}

func (r rows) mirrors(all []node.MirrorStatus) {
	for _, m := range all {
		state := "not synced yet"
		if !m.LastSync.IsZero() {
			state = "synced " + humanize.Time(m.LastSync)
		}
		if m.Queued > 0 {
			state += fmt.Sprintf(", %d messages queued", m.Queued)
		}
		if r.row("mirror", "%s: %s", printable(m.Name), state); m.Problem != "" {
			r.row("", "failing: %s", printable(m.Problem))
		}
		for _, u := range m.Unwritten {
			r.row("", "%s rows not written (%s), such as %s: %s", humanize.Comma(u.Rows), printable(u.Reason), printable(u.Key), printable(u.Detail))
			r.row("", "  %s", printable(u.Advice))
		}
	}
}
