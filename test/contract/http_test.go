package contract

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"slices"

	"github.com/reckon/reckon/test/harness"
)

// A reply holds any reply of the HTTP API, or a problem.
type reply struct {
	Code    string           `json:"code"`
	Key     string           `json:"key"`
	Value   *int64           `json:"value"`
	Changed *bool            `json:"changed"`
	Fields  map[string]int64 `json:"fields"`
	Counts  []reply          `json:"counts"`
	Results []reply          `json:"results"`
}

func (r reply) render(c call) string {
	var parts []string
	switch {
	case r.Code != "":
		return "!" + r.Code
	case c.name == "batch":
		for i, result := range r.Results {
			parts = append(parts, result.render(c.batch[i]))
		}
		return renderBatch(parts)
	case r.Counts != nil:
		for i, count := range r.Counts {
			if count.Key != keysOf(c)[i] {
				return fmt.Sprintf("!the count of %q in place %d", count.Key, i)
			}
			parts = append(parts, count.render(c))
		}
		return renderList(parts)
	case c.name == "fields":
		return renderFields(r.Fields)
	case c.name == "set", c.name == "tally":
		return done
	case r.Changed != nil:
		return fmt.Sprint(*r.Changed)
	case r.Value != nil:
		return fmt.Sprint(*r.Value)
	}
	return "!an empty reply"
}

func isRead(c call) bool { return slices.Contains([]string{"get", "fields", "counts"}, c.name) }

func keysOf(c call) []string {
	if key, ok := c.args["key"]; ok {
		return []string{key}
	}
	return c.keys
}

// asWrite returns the name and the body of a write.
func asWrite(c call) (name string, body map[string]any) {
	body = map[string]any{}
	for name, text := range c.args {
		if body[name] = text; slices.Contains([]string{"delta", "value", "min", "max"}, name) {
			body[name] = json.Number(text)
		}
	}
	switch c.name {
	case "tally":
		return "add", body
	case "persist":
		body["ttl"] = "never"
		return "expire", body
	case "batch":
		var ops []any
		for _, inner := range c.batch {
			name, op := asWrite(inner)
			op["op"], ops = name, append(ops, op)
		}
		body["ops"] = ops
	}
	return c.name, body
}

func newRequest(ctx context.Context, base string, c call) (*http.Request, error) {
	if isRead(c) {
		query := url.Values{"key": c.keys}
		for name, text := range c.args {
			query.Set(name, text)
		}
		return http.NewRequestWithContext(ctx, http.MethodGet, base+"/v1/counts?"+query.Encode(), nil)
	}
	name, body := asWrite(c)
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, http.MethodPost, base+"/v1/"+name, bytes.NewReader(text))
}

// statuses gives the status that goes with each code, and with none.
var statuses = map[string]int{
	"": 200, "invalid": 400, "needs_strong": 400, "too_large": 413, "id_reused": 422,
	"wrong_kind": 409, "overflow": 409, "out_of_bounds": 409, "too_many_keys": 409,
}

func httpFront(base string) front {
	return func(ctx context.Context, c call) (string, error) {
		request, err := newRequest(ctx, base, c)
		if err != nil {
			return "", err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Close = true // a spare connection would hold up the server's next stop
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		var r reply
		if err := json.NewDecoder(response.Body).Decode(&r); err != nil {
			return "", err
		}
		if response.StatusCode != statuses[r.Code] {
			return "", fmt.Errorf("status %d with the code %q", response.StatusCode, r.Code)
		}
		return r.render(c), nil
	}
}

// commandFront runs the reckon command, which with --json prints the HTTP API's reply.
func commandFront(base string) front {
	return func(_ context.Context, c call) (string, error) {
		command, _ := asWrite(c)
		if isRead(c) {
			command = "get"
		}
		args := []string{command, "--json", "--server", base}
		for name, text := range c.args {
			if !slices.Contains(operands[c.name], name) {
				args = append(args, "--"+name, text)
			}
		}
		args = append(append(args, "--"), c.keys...)
		for _, name := range operands[c.name] {
			args = append(args, c.args[name])
		}
		cmd, err := harness.Command(args...)
		if err != nil {
			return "", err
		}
		out, err := cmd.Output()
		var r reply
		if json.Unmarshal(out, &r) == nil && (err != nil) == (r.Code != "") {
			return r.render(c), nil
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			out = append(out, exit.Stderr...)
		}
		return "", fmt.Errorf("ended with %s, and printed %q", cmd.ProcessState, out)
	}
}
