package main

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	holdsPath = "/v1/holds"
	// holdsPerPage is large because each page makes a connection of its own.
	holdsPerPage = "1000"
)

func newHoldCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hold ID TTL KEY DELTA [KEY DELTA]...",
		Short: "Reserve changes for a time, all or none",
		Long: "Reserve changes for a time, all or none. Confirm or cancel the hold by its ID; otherwise it expires.\n" +
			`A DELTA may go on with ",min=N", ",max=N" and ",field=NAME".`,
		Example: "  reckon hold order-82 15m stock:7 -1\n  reckon hold order-83 15m stock:7 -1,min=0 bought:7:u1 1,max=1",
		Args:    cobra.MinimumNArgs(4),
	}
	server := newClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var changes []map[string]string
		for pair := range slices.Chunk(args[2:], 2) {
			change, err := parseChange(pair)
			if err != nil {
				return err
			}
			changes = append(changes, change)
		}
		return server.write(cmd, holdsPath, map[string]any{"id": args[0], "ttl": args[1], "changes": changes})
	}
	return cmd
}

// parseChange reads a key and a delta such as "1,max=1".
func parseChange(pair []string) (map[string]string, error) {
	if len(pair) < 2 {
		return nil, exitf(exitUsage, "the key %q has no delta", pair[0])
	}
	parts := strings.Split(pair[1], ",")
	change := map[string]string{"key": pair[0], "delta": parts[0]}
	for _, option := range parts[1:] {
		name, value, ok := strings.Cut(option, "=")
		if _, repeated := change[name]; !ok || repeated || !slices.Contains([]string{"min", "max", "field"}, name) {
			return nil, exitf(exitUsage, "the delta %q may go on only with min=N, max=N and field=NAME, each once", pair[1])
		}
		change[name] = value
	}
	return change, nil
}

func newConfirmCommand() *cobra.Command {
	return writeCommand(form{path: holdsPath + "/confirm", operands: []string{"id"}},
		&cobra.Command{Use: "confirm ID", Short: "Make a hold final", Args: cobra.ExactArgs(1)})
}

func newCancelCommand() *cobra.Command {
	return writeCommand(form{path: holdsPath + "/cancel", operands: []string{"id"}},
		&cobra.Command{Use: "cancel ID", Short: "Undo a hold, even one that has yet to arrive", Args: cobra.ExactArgs(1)})
}

func newHoldsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "holds [ID]",
		Short: "List the open holds, soonest to expire first, or print one in any state",
		Args:  cobra.MaximumNArgs(1),
	}
	server := newClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if len(ids) == 0 {
			return listHolds(cmd, server)
		}
		var reply hold
		return server.count(cmd, call{path: holdsPath, query: url.Values{"id": ids}, reply: &reply, print: reply.print}, nil)
	}
	return cmd
}

func listHolds(cmd *cobra.Command, server *client) error {
	for query := (url.Values{"limit": {holdsPerPage}}); ; {
		var page struct {
			Holds  []hold `json:"holds"`
			Cursor string `json:"cursor"`
		}
		err := server.count(cmd, call{path: holdsPath, query: query, reply: &page, print: func(out io.Writer) {
			for _, h := range page.Holds {
				h.print(out)
			}
		}}, nil)
		if err != nil || page.Cursor == "" {
			return err
		}
		query.Set("cursor", page.Cursor)
	}
}

type hold struct {
	ID        string    `json:"id"`
	State     string    `json:"state"`
	ExpiresAt time.Time `json:"expires_at"`
	Changes   []struct {
		Key   string  `json:"key"`
		Field *string `json:"field"`
		Delta int64   `json:"delta"`
	} `json:"changes"`
}

// print writes one line, which ends with the changes as the hold command takes them.
func (h *hold) print(out io.Writer) {
	fmt.Fprintf(out, "%s\t%s", printable(h.ID), printable(h.State))
	if !h.ExpiresAt.IsZero() {
		fmt.Fprintf(out, "\t%s", h.ExpiresAt.Format(time.RFC3339))
	}
	for _, change := range h.Changes {
		fmt.Fprintf(out, "\t%s\t%d", printable(change.Key), change.Delta)
		if change.Field != nil {
			fmt.Fprintf(out, ",field=%s", printable(*change.Field))
		}
	}
	fmt.Fprintln(out)
}
