package load

import (
	"bytes"
	"fmt"
	"strconv"
)

// Request is Work for an HTTP/1.1 server. Any status but 2xx is a refusal.
type Request struct {
	Method string
	// Target is the path and query. It is sent as it is, with no escaping.
	Target string
	// Body, if not empty, is sent as JSON.
	Body string
}

func (q Request) compile(t *template, o *Options) (protocol, error) {
	if err := t.addText(q.Method + " " + q.Target); err != nil {
		return nil, err
	}
	t.addLiteral(" HTTP/1.1\r\nHost: " + o.Addr + "\r\n")
	if o.Token != "" {
		t.addLiteral("Authorization: Bearer " + o.Token + "\r\n")
	}
	if q.Body == "" {
		t.addLiteral("\r\n")
		return http1{}, nil
	}
	t.addLiteral("Content-Type: application/json\r\nContent-Length: ")
	return http1{}, t.addSized("\r\n\r\n", q.Body)
}

// http1 reads just enough of a response to find its status and its end.
type http1 struct{}

const maxRefusalBytes = 300

func (http1) greet(*connection) error { return nil }

func (http1) readOp(r *reader) (refusal string, err error) {
	line, err := r.line()
	if err != nil {
		return "", err
	}
	status, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 "))
	if !ok {
		return "", notHTTP(line)
	}
	if bytes.HasPrefix(status, []byte("2")) {
		return "", skipMessage(r, nil)
	}
	said := fmt.Appendf(make([]byte, 0, maxRefusalBytes), "%s: ", status)
	err = skipMessage(r, &said)
	return string(said), err
}

// skipMessage passes over the headers and the body. It treats keep as reader.skip does.
func skipMessage(r *reader, keep *[]byte) error {
	length, chunked := 0, false
	for {
		line, err := r.line()
		switch {
		case err != nil:
			return err
		case len(line) == 0 && chunked:
			return skipChunks(r, keep)
		case len(line) == 0:
			return r.skip(length, keep)
		}
		if digits, ok := cutHeader(line, "Content-Length:"); ok {
			if length, ok = parseLength(digits); !ok {
				return notHTTP(line)
			}
		} else if _, ok := cutHeader(line, "Transfer-Encoding:"); ok {
			chunked = true
		}
	}
}

func skipChunks(r *reader, keep *[]byte) error {
	for {
		line, err := r.line()
		if err != nil {
			return err
		}
		size, err := strconv.ParseUint(string(line), 16, 30)
		if err != nil {
			return notHTTP(line)
		}
		if err := r.skip(int(size), keep); err != nil {
			return err
		}
		if _, err := r.line(); err != nil || size == 0 {
			return err
		}
	}
}

func cutHeader(line []byte, name string) (value []byte, ok bool) {
	if len(line) < len(name) || !bytes.EqualFold(line[:len(name)], []byte(name)) {
		return nil, false
	}
	return bytes.TrimSpace(line[len(name):]), true
}

func notHTTP(line []byte) error { return fmt.Errorf("the reply %.60q is not HTTP/1.1", line) }
