package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/node"
)

type serverStatus struct {
	Version          string    `json:"version"`
	Ready            bool      `json:"ready"`
	Problem          string    `json:"problem"`
	Started          time.Time `json:"started"`
	LastCheckpoint   time.Time `json:"last_checkpoint"`
	Keys             int64     `json:"keys"`
	Writes           int64     `json:"writes"`
	Reads            int64     `json:"reads"`
	Refused          int64     `json:"refused"`
	MemoryBytes      uint64    `json:"memory_bytes"`
	MemoryLimitBytes uint64    `json:"memory_limit_bytes"`
	JournalBytes     uint64    `json:"journal_bytes"`
	DiskFreeBytes    int64     `json:"disk_free_bytes"`
	HTTPConnections  int64     `json:"http_connections"`
	RESPConnections  int64     `json:"resp_connections"`
	node.Pipeline
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Describe a server, and fail if it refuses writes",
		Args:  cobra.NoArgs,
	}
	server := newClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var status serverStatus
		if err := server.get(cmd, call{path: "/v1/status", reply: &status, print: status.print}); err != nil {
			return err
		}
		if !status.Ready {
			return exitf(exitUnavailable, "the server refuses writes: %s", printable(status.Problem))
		}
		return nil
	}
	return cmd
}

func (s *serverStatus) print(out io.Writer) {
	row := rows{out}.row
	state, checkpoint := "ready", "no checkpoint since the start"
	if !s.Ready {
		state = "refusing writes"
	}
	if !s.LastCheckpoint.IsZero() {
		checkpoint = "last checkpoint " + humanize.Time(s.LastCheckpoint)
	}
	row("state", "%s", state)
	row("version", "%s", printable(s.Version))
	row("started", "%s (%s)", s.Started.Format(time.RFC3339), humanize.Time(s.Started))
	row("keys", "%s", humanize.Comma(s.Keys))
	row("ops", "%s writes, %s reads, %s refused", humanize.Comma(s.Writes), humanize.Comma(s.Reads), humanize.Comma(s.Refused))
	row("connections", "%d RESP, %d HTTP", s.RESPConnections, s.HTTPConnections)
	row("memory", "%s of %s", humanize.IBytes(s.MemoryBytes), humanize.IBytes(s.MemoryLimitBytes))
	if r := s.Relay; r != nil {
		row("buffer", "%s writes unsent, the oldest for %v", humanize.Comma(r.Unsent), time.Duration(r.OldestUnsentMillis)*time.Millisecond)
		if r.Outage != "" {
			row("upstream", "down: %s", printable(r.Outage))
		}
	}
	rows{out}.edges(s.Edges)
	rows{out}.mirrors(s.Mirrors)
	if s.Cluster != nil {
		rows{out}.cluster(s.Cluster)
		return
	}
	row("journal", "%s, %s", humanize.IBytes(s.JournalBytes), checkpoint)
	row("disk", "%s free", humanize.IBytes(uint64(s.DiskFreeBytes)))
	if s.SetAside != nil && s.SetAside.Writes > 0 {
		row("set aside", "%s", humanize.Comma(s.SetAside.Writes))
		rows{out}.setAside(s.SetAside.Latest)
	}
}

// rows prints a name and its text to a line.
type rows struct{ io.Writer }

func (r rows) row(name, format string, args ...any) {
	fmt.Fprintf(r, "%-12s %s\n", name, fmt.Sprintf(format, args...))
}

func (r rows) edges(all []node.EdgeStatus) {
	for _, e := range all {
		r.row("edge", "%s (token %s): heard %v ago, with %s writes unsent, the oldest for %v", printable(e.Name), printable(e.Token),
			(time.Duration(e.SilentMillis) * time.Millisecond).Round(time.Second),
			humanize.Comma(e.Unsent), time.Duration(e.OldestUnsentMillis)*time.Millisecond)
		if e.Problem != "" {
			r.row("", "refusing writes: %s", printable(e.Problem))
		}
	}
}

func (r rows) setAside(writes []node.SetAside) {
	if len(writes) > 0 {
		fmt.Fprintln(r, "\nThese writes were acknowledged, and could not be applied:")
	}
	for _, w := range writes {
		fmt.Fprintf(r, "%s  %s: %s\n", w.Time.Format(time.RFC3339), printable(w.Write), printable(w.Reason))
	}
}
