package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func newViewCommand() *cobra.Command {
	f := form{path: "/v1/view", operands: []string{"key"}, flags: []string{"id", "field", "visitor", "at"}}
	return writeCommand(f, &cobra.Command{
		Use:     "view KEY",
		Short:   "Count a view and its visitor",
		Example: "  reckon view video:42 --visitor u7",
		Args:    cobra.ExactArgs(1),
	})
}

func newVisitorsCommand() *cobra.Command {
	f := form{path: "/v1/visitors", operands: []string{"key"}, flags: []string{"field", "from", "to"}}
	return readCommand(f, &cobra.Command{
		Use:     "visitors KEY",
		Short:   "Print the number of distinct visitors, of all time or a range of days",
		Example: "  reckon visitors video:42\n  reckon visitors video:42 --from 2027-01-01 --to 2027-01-07",
		Args:    cobra.ExactArgs(1),
	}, func(out io.Writer, visitors *count) { fmt.Fprintln(out, visitors.Value) })
}
