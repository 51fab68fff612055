package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

type count struct {
	Key    string           `json:"key"`
	Value  int64            `json:"value"`
	Fields map[string]int64 `json:"fields"`
}

func newGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get KEY...",
		Short:   "Print counts; an unknown key is 0",
		Example: "  reckon get video:42 video:43\n  reckon get article:9 --field likes",
		Args:    cobra.MinimumNArgs(1),
	}
	server := newClient(cmd)
	cmd.Flags().String("field", "", "read this `field` of each hash")

	cmd.RunE = func(cmd *cobra.Command, keys []string) error {
		body := givenFlags(cmd.Flags(), "field")
		body["key"] = keys
		var reply struct {
			Counts []count `json:"counts"`
		}
		return server.do(cmd, call{path: "/v1/counts", body: body, reply: &reply, print: func(out io.Writer) {
			printCounts(out, reply.Counts)
		}})
	}
	return cmd
}

// printCounts writes a line for each number: its key if there are several, its field if it has one, and its value.
func printCounts(out io.Writer, counts []count) {
	for _, c := range counts {
		label := ""
		if len(counts) > 1 {
			label = printable(c.Key) + "\t"
		}
		if len(c.Fields) == 0 {
			fmt.Fprintf(out, "%s%d\n", label, c.Value)
		}
		for _, field := range slices.Sorted(maps.Keys(c.Fields)) {
			fmt.Fprintf(out, "%s%s\t%d\n", label, printable(field), c.Fields[field])
		}
	}
}
