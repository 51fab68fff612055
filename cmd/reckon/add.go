package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func newAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add KEY [DELTA]",
		Short:   "Add to a count, 1 by default, and print the result",
		Example: "  reckon add video:42\n  reckon add stock:7 -1 --min 0 --id order-81",
		Args:    cobra.RangeArgs(1, 2),
	}
	server := newClient(cmd)
	flags := cmd.Flags()
	flags.String("id", "", "request `id`, which makes the add safe to repeat for 24 hours")
	flags.String("field", "", "add to this `field` of a hash")
	flags.String("min", "", "refuse a result below this `integer`")
	flags.String("max", "", "refuse a result above this `integer`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// Numbers travel as they were typed, and the server checks them.
		body := givenFlags(flags, "id", "field", "min", "max")
		body["key"] = args[0]
		if len(args) > 1 {
			body["delta"] = args[1]
		}
		var reply struct {
			Value int64 `json:"value"`
		}
		return server.do(cmd, call{path: "/v1/add", body: body, write: true, reply: &reply, print: func(out io.Writer) {
			fmt.Fprintln(out, reply.Value)
		}})
	}
	return cmd
}
