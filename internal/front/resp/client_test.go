package resp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/standalone"
)

const testTimeout = 30 * time.Second

const testConfig = `
[[rule]]
prefix = "stock:"
min = 0

[[rule]]
prefix = "seats:"
max = 2

[[rule]]
prefix = "video:"
class = "buffered"

[[rule]]
prefix = "post:"
history = true
top = true
repeat_window = "30m"
keep_visitors = "7d"

[[rule]]
prefix = "exact:"
visitors = "set"
`

// openNode returns a real node whose clock stands at 2030-01-01T00:00:00Z.
func openNode(t *testing.T) *node.Node {
	t.Helper()
	return openNodeWith(t, new(clock))
}

// A clock moves only when it is told to.
type clock struct{ elapsed atomic.Int64 }

func (c *clock) advance(by time.Duration) { c.elapsed.Add(int64(by)) }

func (c *clock) now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.elapsed.Load()))
}

func openNodeWith(t testing.TB, c *clock) *node.Node {
	t.Helper()
	rules, err := config.Parse("test.toml", []byte(testConfig))
	if err != nil {
		t.Fatal(err)
	}
	n, err := standalone.Open(standalone.Options{
		Dir:    t.TempDir(),
		Config: rules,
		Logger: slog.New(slog.DiscardHandler),
		Now:    c.now,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	return n
}

// serve serves until the test ends, and returns the address.
func serve(t testing.TB, s *Server) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
		defer cancel()
		if err := errors.Join(s.Shutdown(ctx), <-served); err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String()
}

func start(t *testing.T, options Options) string {
	t.Helper()
	return serve(t, NewServer(openNode(t), options))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

type client struct {
	t      *testing.T
	socket net.Conn
	reader *bufio.Reader
}

func dial(t *testing.T, address string) *client {
	t.Helper()
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(testTimeout))
	return &client{t: t, socket: socket, reader: bufio.NewReader(socket)}
}

// wire encodes a command as clients do.
func wire(args ...string) string {
	text := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		text = fmt.Appendf(text, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return string(text)
}

func (c *client) write(text string) {
	c.t.Helper()
	if _, err := io.WriteString(c.socket, text); err != nil {
		c.t.Fatal(err)
	}
}

// read returns a reply on one line: a string is quoted, an aggregate is its
// type and its elements in brackets, and anything else is as it was sent.
func (c *client) read() string {
	c.t.Helper()
	line, err := c.reader.ReadString('\n')
	if err != nil {
		c.t.Fatalf("read a reply: %v", err)
	}
	line = strings.TrimSuffix(line, "\r\n")
	n, _ := strconv.Atoi(line[1:])
	switch kind := line[:1]; {
	case n < 0:
	case kind == "$" || kind == "=":
		text := make([]byte, n+2)
		if _, err := io.ReadFull(c.reader, text); err != nil {
			c.t.Fatal(err)
		}
		return strings.TrimPrefix(kind, "$") + strconv.Quote(string(text[:n]))
	case kind == "*" || kind == "~" || kind == "%":
		if kind == "%" {
			n *= 2
		}
		elements := make([]string, n)
		for i := range elements {
			elements[i] = c.read()
		}
		return strings.TrimPrefix(kind, "*") + "[" + strings.Join(elements, " ") + "]"
	}
	return line
}

// expect reads replies. Three dots at the end of one stand for the rest of it.
func (c *client) expect(replies ...string) {
	c.t.Helper()
	for _, want := range replies {
		if got := c.read(); !replyMatches(got, want) {
			c.t.Fatalf("got %.300s, want %.300s", got, want)
		}
	}
}

func replyMatches(got, want string) bool {
	prefix, open := strings.CutSuffix(want, "...")
	return got == want || open && strings.HasPrefix(got, prefix)
}

// ask sends an inline command and checks its reply.
func (c *client) ask(command, want string) {
	c.t.Helper()
	c.write(command + "\r\n")
	c.expect(want)
}

func (c *client) expectClosed() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.reader); err != nil || len(rest) > 0 {
		c.t.Fatalf("want the end of the connection, got %.100q, %v", rest, err)
	}
}
