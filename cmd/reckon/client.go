package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/remote"
)

const clientTimeout = 30 * time.Second

// A client calls a server's HTTP API on behalf of a command.
type client struct {
	server, token, ca string
	// transport is made at the first call, once the flags have been read.
	transport func() (*http.Transport, error)
	// json makes the command print the server's reply as it came, a problem included.
	json bool
}

// clientAnnotation marks a command that calls a server.
const clientAnnotation = "client"

// newClient gives cmd the flags that reach a server.
func newClient(cmd *cobra.Command) *client {
	c := &client{}
	c.transport = sync.OnceValues(c.newTransport)
	cmd.Annotations = map[string]string{clientAnnotation: "true"}
	flags := cmd.Flags()
	flags.StringVar(&c.server, "server", "http://"+defaultHTTPAddress, "`URL` of the server's HTTP port, or several of a cluster's between commas")
	flags.StringVar(&c.token, "token", "", "the server's `secret`")
	flags.StringVar(&c.ca, "ca", "", "PEM `file` of the authorities to trust for https, in place of the system's")
	flags.BoolVar(&c.json, "json", false, "print the server's reply as JSON")
	allowEnvironment(flags, "server", "token", "ca")
	return c
}

// A call is one request.
type call struct {
	path  string
	query url.Values
	// reply takes the decoded reply, which print then shows to a person.
	reply any
	print func(io.Writer)
	// locate says, for a batch, where the op that a problem names came from.
	locate func(index int) string
}

func (c call) target() string { return (&url.URL{Path: c.path, RawQuery: c.query.Encode()}).String() }

// get makes one plain request of the first server. The commands that count use count instead.
func (c *client) get(cmd *cobra.Command, call call) error {
	status, body, err := c.fetch(cmd.Context(), call, nil)
	if err != nil {
		return err
	}
	return c.show(cmd, call, status, body)
}

// show prints a reply, and returns a problem as an error.
func (c *client) show(cmd *cobra.Command, call call, status int, body []byte) error {
	var refusal problem
	if status == http.StatusOK && json.Unmarshal(body, call.reply) != nil || status != http.StatusOK && !refusal.read(body) {
		return c.notReckon(status, body)
	}

	var out bytes.Buffer
	if c.json {
		out.Write(body)
	} else if status == http.StatusOK {
		call.print(&out)
	}
	if _, err := out.WriteTo(cmd.OutOrStdout()); err != nil || status == http.StatusOK {
		return err
	}
	if refusal.Index != nil && call.locate != nil {
		return fmt.Errorf("%s: %w", call.locate(*refusal.Index), c.exit(refusal, status))
	}
	return c.exit(refusal, status)
}

// firstServer checks all the URLs.
func (c *client) firstServer() (string, error) {
	servers, err := remote.ParseURLs(c.server)
	if err != nil {
		return "", exitf(exitUsage, "--server must be a URL such as http://%s, with no user or query, or several between commas", defaultHTTPAddress)
	}
	return servers[0], nil
}

// open makes a request of the first server: a POST if there is a body. It follows
// no redirect, which could turn a POST into a GET that seems to succeed.
func (c *client) open(ctx context.Context, call call, body []byte) (*http.Response, error) {
	server, err := c.firstServer()
	if err != nil {
		return nil, err
	}
	if err := checkToken(c.token); err != nil {
		return nil, err
	}
	transport, err := c.transport()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server+call.target(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, cmp.Or(c.tlsMismatch(err), c.unreachable(err))
	}
	return response, nil
}

// fetch is open for a reply that comes soon and fits in memory.
func (c *client) fetch(ctx context.Context, call call, body []byte) (status int, reply []byte, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, clientTimeout, fmt.Errorf("no reply in %v", clientTimeout))
	defer cancel()
	response, err := c.open(ctx, call, body)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); err != nil {
		return 0, nil, c.unreachable(err)
	}
	return response.StatusCode, reply, nil
}

// A passingError is an exit that an importer takes as a reason to try again.
type passingError struct{ exitError }

func (e passingError) Unwrap() []error { return []error{e.exitError, op.Unavailable} }

func (c *client) unreachable(cause error) error {
	return passingError{exitError{fmt.Errorf("cannot reach %s: %w; is reckon serving HTTP there?", c.server, cause), exitUnavailable}}
}

// notReckon explains a reply that is neither what was asked for nor a problem.
func (c *client) notReckon(status int, body []byte) error {
	if string(body) == plainToTLS {
		return exitf(exitUnavailable, "%s takes only TLS; use https://", c.server)
	}
	return exitf(exitFailed, "%s answered with status %d, but not as reckon does", c.server, status)
}

const mayHaveCounted = "the write may have been applied, so repeat it only if it had an id"

type problem struct {
	Status  int    `json:"status"`
	Index   *int   `json:"index"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
	Outcome string `json:"outcome"`
}

// read reports whether body is a problem.
func (p *problem) read(body []byte) bool { return json.Unmarshal(body, p) == nil && p.Code != "" }

func (c *client) exit(p problem, status int) exitError {
	err := fmt.Errorf("%s (%s)", printable(p.Detail), printable(p.Code))
	switch {
	case p.Outcome == "unknown":
		return exitError{fmt.Errorf("%w; %s", err, mayHaveCounted), exitOutcomeUnknown}
	case status == http.StatusAccepted: // durable, but it may yet be refused
		return exitError{err, exitOutcomeUnknown}
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge:
		return exitError{err, exitUsage}
	case status == http.StatusUnauthorized && c.token != "":
		return exitError{fmt.Errorf("the server does not know the token in --token or RECKON_TOKEN (%s)", printable(p.Code)), exitDenied}
	case status == http.StatusUnauthorized:
		return exitError{fmt.Errorf("the server needs a token in --token or RECKON_TOKEN (%s)", printable(p.Code)), exitDenied}
	case status == http.StatusForbidden:
		return exitError{err, exitDenied}
	case status == http.StatusConflict, status == http.StatusUnprocessableEntity:
		return exitError{err, exitRefused}
	case status == http.StatusServiceUnavailable:
		return exitError{err, exitUnavailable}
	default:
		return exitError{err, exitFailed}
	}
}

// printable quotes text that would otherwise steer the terminal or break a line or a column.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
