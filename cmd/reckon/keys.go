package main

import "github.com/spf13/cobra"

func newSetCommand() *cobra.Command {
	f := form{path: "/v1/set", operands: []string{"key", "value"}, flags: []string{"id", "field", "ttl"}}
	return writeCommand(f, &cobra.Command{
		Use:     "set KEY VALUE",
		Short:   "Store a count",
		Example: "  reckon set stock:7 100\n  reckon set quota:u7 500 --ttl 1d",
		Args:    cobra.ExactArgs(2),
	})
}

func newDeleteCommand() *cobra.Command {
	f := form{path: "/v1/delete", operands: []string{"key"}, flags: []string{"id", "field"}}
	return writeCommand(f, &cobra.Command{
		Use:     "delete KEY",
		Short:   "Delete a key of any kind, or one field",
		Example: "  reckon delete video:42\n  reckon delete article:9 --field shares",
		Args:    cobra.ExactArgs(1),
	})
}

func newExpireCommand() *cobra.Command {
	f := form{path: "/v1/expire", operands: []string{"key", "ttl"}, flags: []string{"id"}}
	return writeCommand(f, &cobra.Command{
		Use:     "expire KEY TTL",
		Short:   "Set or remove a key's expiry",
		Example: "  reckon expire quota:u7 15m\n  reckon expire quota:u7 never",
		Args:    cobra.ExactArgs(2),
	})
}
