package main

import (
	"bytes"
	"errors"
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

// get makes one plain request of the first server. The commands that count use count instead.
func (c *client) get(cmd *cobra.Command, call call) error {
	request, err := c.request(call)
	if err != nil {
		return err
	}
	status, body, err := c.send(request.WithContext(cmd.Context()))
	if mismatch := c.tlsMismatch(err); mismatch != nil {
		return mismatch
	}
	if err != nil {
		return c.unreachable(err)
	}
	if string(body) == plainToTLS {
		return c.needsTLS()
	}
	return c.show(cmd, call, status, body)
}

// show prints a reply, and returns a problem as an error.
func (c *client) show(cmd *cobra.Command, call call, status int, body []byte) (err error) {
	var refusal problem
	if status == http.StatusOK {
		err = json.Unmarshal(body, call.reply)
	} else {
		err = json.Unmarshal(body, &refusal)
	}
	if err != nil || status != http.StatusOK && refusal.Code == "" {
		return exitf(exitFailed, "%s answered with status %d, but not as reckon does", c.server, status)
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

func (c *client) request(call call) (*http.Request, error) {
	server, err := c.firstServer()
	if err != nil {
		return nil, err
	}
	if err := checkToken(c.token); err != nil {
		return nil, err
	}
	if _, err := c.transport(); err != nil {
		return nil, err
	}
	target := url.URL{Path: call.path, RawQuery: call.query.Encode()}
	request, err := http.NewRequest(http.MethodGet, server+target.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return request, nil
}

func (c *client) send(request *http.Request) (status int, body []byte, err error) {
	transport, _ := c.transport() // making the request has checked it
	// Following a redirect could turn a POST into a GET that seems to succeed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Transport: transport, Timeout: clientTimeout, CheckRedirect: stay}).Do(request)
	if err != nil {
		return 0, nil, errors.Unwrap(err) // without the URL, which the caller names
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

const mayHaveCounted = "the write may have been applied, so repeat it only if it had an id"

type problem struct {
	Status  int    `json:"status"`
	Index   *int   `json:"index"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
	Outcome string `json:"outcome"`
}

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
