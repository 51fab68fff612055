package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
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
	flags.StringVar(&c.server, "server", "http://"+defaultHTTPAddress, "`URL` of the server's HTTP port")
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
	// body is sent as JSON in a POST. Without one the request is a GET.
	body map[string]any
	// write says that losing the reply leaves the outcome unknown.
	write bool
	// reply takes the decoded reply, which print then shows to a person.
	reply any
	print func(io.Writer)
	// locate says, for a batch, where the op that a problem names came from.
	locate func(index int) string
}

func (c *client) do(cmd *cobra.Command, call call) error {
	request, err := c.request(call)
	if err != nil {
		return err
	}
	status, body, err := c.send(request.WithContext(cmd.Context()))
	if err != nil {
		if mismatch := c.tlsMismatch(err); mismatch != nil {
			return mismatch
		}
		if dial, ok := errors.AsType[*net.OpError](err); call.write && (!ok || dial.Op != "dial") {
			return exitf(exitOutcomeUnknown, "no reply from %s: %w; %s", c.server, err, mayHaveCounted)
		}
		return exitf(exitUnavailable, "cannot reach %s: %w; is reckon serving HTTP there?", c.server, err)
	}
	if string(body) == plainToTLS {
		return c.needsTLS()
	}

	var refusal problem
	if status == http.StatusOK {
		err = json.Unmarshal(body, call.reply)
	} else {
		err = json.Unmarshal(body, &refusal)
	}
	if err != nil || status != http.StatusOK && refusal.Code == "" {
		code := exitFailed
		if call.write {
			code = exitOutcomeUnknown // a proxy may have passed the request on
		}
		return exitf(code, "%s answered with status %d, but not as reckon does", c.server, status)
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

func (c *client) request(call call) (*http.Request, error) {
	base, err := url.Parse(c.server)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "" {
		return nil, exitf(exitUsage, "--server must be a URL such as http://%s, with no user or query", defaultHTTPAddress)
	}
	if err := checkToken(c.token); err != nil {
		return nil, err
	}
	if _, err := c.transport(); err != nil {
		return nil, err
	}
	method, body := http.MethodGet, []byte(nil)
	if call.body != nil {
		method = http.MethodPost
		if body, err = json.Marshal(call.body); err != nil {
			return nil, exitf(exitUsage, "keys, fields, members and ids must be UTF-8: %w", err)
		}
	}
	base.RawQuery = call.query.Encode()
	request, err := http.NewRequest(method, base.JoinPath(call.path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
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
