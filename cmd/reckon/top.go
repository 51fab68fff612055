package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func newTopCommand() *cobra.Command {
	f := form{path: "/v1/top", operands: []string{"prefix"}, flags: []string{"field", "from", "to", "limit"}}
	return readCommand(f, &cobra.Command{
		Use:     "top PREFIX",
		Short:   "Print the largest counts under a prefix, of all time or a range of days",
		Example: "  reckon top video:\n  reckon top article: --field likes --from 2027-01-01 --limit 3",
		Args:    cobra.ExactArgs(1),
	}, func(out io.Writer, reply *countList) {
		for _, c := range reply.Counts {
			fmt.Fprintf(out, "%s\t%d\n", printable(c.Key), c.Value)
		}
	})
}
