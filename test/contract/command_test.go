package contract

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/reckon/reckon/test/harness"
)

// commands gives the command for each call that is not named like it.
var commands = map[string]string{
	"tally": "add", "persist": "expire", "fields": "get", "counts": "get", "list": "get", "state": "holds",
	"members/add": "members add", "members/remove": "members remove", "sketches/add": "sketch add", "atomic": "batch --atomic",
}

// commandFront runs the reckon command, which with --json prints the HTTP API's reply.
func commandFront(base string) front {
	return func(_ context.Context, c call) (string, error) {
		cmd, err := harness.Command(commandLine(base, c)...)
		if err != nil {
			return "", err
		}
		if cmd.Stdin, err = batchFile(c); err != nil {
			return "", err
		}
		out, err := cmd.Output()
		var r reply
		if json.Unmarshal(out, &r) == nil && (err != nil) == r.refusesAny() {
			return r.render(c), nil
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			out = append(out, exit.Stderr...)
		}
		return "", fmt.Errorf("ended with %s, and printed %q", cmd.ProcessState, out)
	}
}

func (r reply) refusesAny() bool {
	return r.Code != "" || slices.ContainsFunc(r.Results, reply.refusesAny)
}

func commandLine(base string, c call) []string {
	args, positional := []string{c.name}, operands[c.name]
	if command, renamed := commands[c.name]; renamed {
		args = strings.Fields(command)
	}
	if c.name == "history" {
		positional = []string{"key"}
	}
	args = append(args, "--json", "--server", base)
	for name, text := range c.args {
		if !slices.Contains(positional, name) {
			args = append(args, "--"+name, text)
		}
	}
	args = append(append(args, "--"), c.keys...)
	for _, name := range positional {
		args = append(args, c.args[name])
	}
	switch c.name {
	case "persist":
		args = append(args, "never")
	case "batch", "atomic":
		args = append(args, "-")
	case "hold":
		args = append(args, slices.Concat(each(c.batch, changeOperands)...)...)
	}
	return args
}

func changeOperands(change call) []string {
	delta := change.args["delta"]
	for _, name := range []string{"min", "max", "field"} {
		if change.has(name) {
			delta += "," + name + "=" + change.args[name]
		}
	}
	return []string{change.args["key"], delta}
}

// batchFile has a line for each op of a batch, and is empty for any other call.
func batchFile(c call) (*bytes.Buffer, error) {
	file := new(bytes.Buffer)
	_, body := asWrite(c)
	ops, _ := body["ops"].([]any)
	for _, op := range ops {
		if err := json.NewEncoder(file).Encode(op); err != nil {
			return nil, err
		}
	}
	return file, nil
}
