package main

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// A form says how a command line fills in one HTTP call. Operands and flags are
// named as the call's parameters. They travel as typed, and the HTTP front checks them.
type form struct {
	path            string
	operands, flags []string
}

var flagUsage = map[string]string{
	"id":      "request `id`, which makes the write safe to repeat for 24 hours",
	"field":   "use this `field` of a hash",
	"member":  "also say whether each set holds this `member`",
	"visitor": "who is viewing: a user's `id` or address",
	"min":     "refuse a result below this `integer`",
	"max":     "refuse a result above this `integer`",
	"at":      "when it happened, as a `time` such as 2027-01-31T09:30:00Z; now by default",
	"ttl":     "expire the key after this `duration`, such as 15m or 7d, or never",
	"from":    "the first `date`, such as 2027-01-31, in the server's time zone",
	"to":      "the last `date`, included; today by default",
	"step":    "a point for each `day` (the default) or hour",
	"limit":   "the `number` of keys; 10 by default",
}

// declare gives cmd the form's flags, and those that reach a server.
func (f form) declare(cmd *cobra.Command) *client {
	for _, name := range f.flags {
		cmd.Flags().String(name, "", flagUsage[name])
	}
	return newClient(cmd)
}

func (f form) fill(cmd *cobra.Command, operands []string) map[string]any {
	values := givenFlags(cmd.Flags(), f.flags...)
	for i, operand := range operands {
		values[f.operands[i]] = operand
	}
	return values
}

// writeCommand makes cmd post the form and print the result.
func writeCommand(f form, cmd *cobra.Command) *cobra.Command {
	server := f.declare(cmd)
	cmd.RunE = func(cmd *cobra.Command, operands []string) error {
		return server.write(cmd, f.path, f.fill(cmd, operands))
	}
	return cmd
}

// readCommand makes cmd send the form as a query and print the reply.
func readCommand[Reply any](f form, cmd *cobra.Command, show func(io.Writer, *Reply)) *cobra.Command {
	server := f.declare(cmd)
	cmd.RunE = func(cmd *cobra.Command, operands []string) error {
		query := url.Values{}
		for name, value := range f.fill(cmd, operands) {
			query.Set(name, fmt.Sprint(value))
		}
		var reply Reply
		return server.count(cmd, call{path: f.path, query: query, reply: &reply, print: func(out io.Writer) { show(out, &reply) }}, nil)
	}
	return cmd
}

// family makes a command that only holds others.
func family(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		// Left to itself, cobra would answer a mistyped command with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return exitf(exitUsage, "%s needs a command; '%s --help' lists them", name, cmd.CommandPath())
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// A result is the reply to any write. Each kind of write gives only some of its parts.
type result struct {
	State   string  `json:"state"`
	Changed *bool   `json:"changed"`
	Counted *bool   `json:"counted"`
	Value   *int64  `json:"value"`
	Values  []int64 `json:"values"`
}

// String gives a word for what happened, if the write has one, and then its numbers.
func (r *result) String() string {
	var columns []string
	switch {
	case r.State != "":
		columns = append(columns, printable(r.State))
	case r.Changed != nil && *r.Changed:
		columns = append(columns, "changed")
	case r.Changed != nil:
		columns = append(columns, "unchanged")
	case r.Counted != nil && *r.Counted:
		columns = append(columns, "counted")
	case r.Counted != nil:
		columns = append(columns, "repeat")
	}
	numbers := r.Values
	if r.Value != nil {
		numbers = []int64{*r.Value}
	}
	for _, n := range numbers {
		columns = append(columns, strconv.FormatInt(n, 10))
	}
	return strings.Join(columns, "\t")
}

func (c *client) write(cmd *cobra.Command, path string, body map[string]any) error {
	var reply result
	return c.count(cmd, call{path: path, reply: &reply, print: func(out io.Writer) { fmt.Fprintln(out, &reply) }}, body)
}
