package main

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/front/httpapi"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/remote"
)

// countingPatience is how long a command waits out an outage that begins after a server has answered it.
const countingPatience = 10 * time.Second

// count runs a call of the HTTP API in this process, on top of the Go client's
// way to a server. So a command takes and prints just what the API does, and
// is repeated, at any of the servers, without counting twice.
func (c *client) count(cmd *cobra.Command, call call, body map[string]any) error {
	options, err := c.dialOptions()
	if err != nil {
		return err
	}
	request, err := localRequest(cmd.Context(), call, body)
	if err != nil {
		return err
	}
	far := &farNode{options: options}
	status, reply := httpapi.Answer(far, request)
	if far.unreached != nil {
		if mismatch := c.tlsMismatch(far.unreached); mismatch != nil {
			return mismatch
		}
	}
	return c.show(cmd, call, status, reply)
}

func (c *client) dialOptions() (options remote.Options, err error) {
	if _, err := c.firstServer(); err != nil {
		return options, err
	}
	if err := checkToken(c.token); err != nil {
		return options, err
	}
	settings, err := trusting("ca", c.ca)
	return remote.Options{URLs: c.server, Token: c.token, TLS: settings, Patience: countingPatience}, err
}

// localRequest is a POST if there is a body.
func localRequest(ctx context.Context, call call, body map[string]any) (*http.Request, error) {
	if body == nil {
		return http.NewRequestWithContext(ctx, http.MethodGet, call.target(), http.NoBody)
	}
	text, err := json.Marshal(body)
	if err != nil {
		return nil, exitf(exitUsage, "keys, fields, members and ids must be UTF-8: %w", err)
	}
	return http.NewRequestWithContext(ctx, http.MethodPost, call.target(), bytes.NewReader(text))
}

// A farNode connects only once it has ops, so that a mistake is reported as one even with no server.
type farNode struct {
	options   remote.Options
	unreached *op.Error
}

func (n *farNode) Do(ctx context.Context, ops []op.Op) {
	var runner *remote.Runner
	if runner, n.unreached = remote.Connect(ctx, n.options); n.unreached != nil {
		op.Refuse(ops, n.unreached)
		return
	}
	defer runner.Close()
	runner.Do(ctx, ops)
}
