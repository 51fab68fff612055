package main

import "github.com/spf13/cobra"

func newMembersCommand() *cobra.Command {
	operands, flags := []string{"key", "member"}, []string{"id", "at"}
	return family("members", "Add to and remove from an exact set, such as likes",
		writeCommand(form{path: "/v1/members/add", operands: operands, flags: flags}, &cobra.Command{
			Use:     "add KEY MEMBER",
			Short:   "Add a member, and print whether the set changed and its size",
			Example: "  reckon members add likes:42 u7",
			Args:    cobra.ExactArgs(2),
		}),
		writeCommand(form{path: "/v1/members/remove", operands: operands, flags: flags}, &cobra.Command{
			Use:     "remove KEY MEMBER",
			Short:   "Remove a member, and print whether the set changed and its size",
			Example: "  reckon members remove likes:42 u7",
			Args:    cobra.ExactArgs(2),
		}),
	)
}

func newSketchCommand() *cobra.Command {
	f := form{path: "/v1/sketches/add", operands: []string{"key", "member"}, flags: []string{"id"}}
	return family("sketch", "Add to an approximate set",
		writeCommand(f, &cobra.Command{
			Use:     "add KEY MEMBER",
			Short:   "Add a member; get prints the sketch's count",
			Example: "  reckon sketch add searches:today shoes",
			Args:    cobra.ExactArgs(2),
		}),
	)
}
