package main

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
)

// A reporter prints the result of a command that is not a client of the HTTP API.
type reporter struct{ json bool }

func newReporter(cmd *cobra.Command) *reporter {
	r := &reporter{}
	cmd.Flags().BoolVar(&r.json, "json", false, "print the result as JSON")
	return r
}

// report prints facts as a line of JSON, or else a formatted line for a person.
func (r *reporter) report(out io.Writer, facts map[string]any, format string, args ...any) error {
	text := fmt.Appendf(nil, format, args...)
	if r.json {
		var err error
		if text, err = json.Marshal(facts, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(out, "%s\n", text)
	return err
}
