package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

type count struct {
	Key       string           `json:"key"`
	Value     int64            `json:"value"`
	Fields    map[string]int64 `json:"fields"`
	HasMember *bool            `json:"has_member"`
}

type countList struct {
	Counts []count `json:"counts"`
}

func newGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get KEY...",
		Short:   "Print counts; an unknown key is 0",
		Example: "  reckon get video:42 video:43\n  reckon get article:9 --field likes\n  reckon get likes:42 likes:43 --member u7",
		Args:    cobra.MinimumNArgs(1),
	}
	f := form{path: "/v1/counts", flags: []string{"field", "member"}}
	server := f.declare(cmd)
	cmd.RunE = func(cmd *cobra.Command, keys []string) error {
		body := f.fill(cmd, nil)
		body["key"] = keys
		var reply countList
		return server.count(cmd, call{path: f.path, reply: &reply, print: func(out io.Writer) {
			printCounts(out, reply.Counts)
		}}, body)
	}
	return cmd
}

// printCounts writes a line for each number: its key if there are several, its field if it has one,
// its value and, if that was asked, whether it has the member.
func printCounts(out io.Writer, counts []count) {
	for _, c := range counts {
		label := ""
		if len(counts) > 1 {
			label = printable(c.Key) + "\t"
		}
		switch {
		case len(c.Fields) > 0:
			for _, field := range slices.Sorted(maps.Keys(c.Fields)) {
				fmt.Fprintf(out, "%s%s\t%d\n", label, printable(field), c.Fields[field])
			}
		case c.HasMember != nil:
			fmt.Fprintf(out, "%s%d\t%t\n", label, c.Value, *c.HasMember)
		default:
			fmt.Fprintf(out, "%s%d\n", label, c.Value)
		}
	}
}
