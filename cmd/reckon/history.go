package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
)

type history struct {
	Points []struct {
		Start time.Time `json:"start"`
		Value int64     `json:"value"`
	} `json:"points"`
}

func newHistoryCommand() *cobra.Command {
	f := form{path: "/v1/history", operands: []string{"key"}, flags: []string{"field", "from", "to", "step"}}
	return readCommand(f, &cobra.Command{
		Use:     "history KEY --from DATE",
		Short:   "Print what was added in each day or hour",
		Example: "  reckon history video:42 --from 2027-01-01\n  reckon history video:42 --from 2027-01-07 --to 2027-01-07 --step hour",
		Args:    cobra.ExactArgs(1),
	}, func(out io.Writer, reply *history) {
		for _, point := range reply.Points {
			fmt.Fprintf(out, "%s\t%d\n", point.Start.Format(time.RFC3339), point.Value)
		}
	})
}
