package main

import "github.com/spf13/cobra"

func newAddCommand() *cobra.Command {
	f := form{path: "/v1/add", operands: []string{"key", "delta"}, flags: []string{"id", "field", "min", "max", "at"}}
	return writeCommand(f, &cobra.Command{
		Use:     "add KEY [DELTA]",
		Short:   "Add to a count, 1 by default, and print the result",
		Example: "  reckon add video:42\n  reckon add stock:7 -1 --min 0 --id order-81",
		Args:    cobra.RangeArgs(1, 2),
	})
}
