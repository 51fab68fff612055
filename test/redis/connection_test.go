//go:build external

package redis

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A reply keeps every distinction that the protocol makes, which a client library would not.
type reply struct {
	// head is the first line, and body the content of a string.
	head, body string
	elements   []reply
}

func (r reply) String() string {
	if len(r.elements) > 0 {
		return fmt.Sprint(r.head, r.elements)
	}
	return strconv.Quote(r.head + " " + r.body)
}

type connection struct {
	t      *testing.T
	socket net.Conn
	reader *bufio.Reader
}

func connect(t *testing.T, address string) connection {
	t.Helper()
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return connection{t, socket, bufio.NewReader(socket)}
}

// pipeline sends the commands in one write, and returns their replies.
func (c connection) pipeline(commands ...[]string) []reply {
	var request []byte
	for _, args := range commands {
		request = fmt.Appendf(request, "*%d\r\n", len(args))
		for _, arg := range args {
			request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	_ = c.socket.SetDeadline(time.Now().Add(20 * time.Second))
	if _, err := c.socket.Write(request); err != nil {
		c.t.Fatal(err)
	}
	replies, err := c.read(len(commands))
	if err != nil {
		c.t.Fatalf("sent %q, got %v: %v", commands, replies, err)
	}
	return replies
}

func (c connection) read(count int) ([]reply, error) {
	replies := make([]reply, count)
	for i := range replies {
		line, err := c.reader.ReadString('\n')
		if err != nil {
			return replies[:i], err
		}
		r := &replies[i]
		r.head = strings.TrimSuffix(line, "\r\n")
		switch size, _ := strconv.Atoi(r.head[1:]); {
		case size < 0:
		case line[0] == '$' || line[0] == '=':
			body := make([]byte, size+2)
			_, err = io.ReadFull(c.reader, body)
			r.body = string(body)
		case line[0] == '*' || line[0] == '~':
			r.elements, err = c.read(size)
		case line[0] == '%':
			r.elements, err = c.read(2 * size)
		}
		if err != nil {
			return replies[:i+1], err
		}
	}
	return replies, nil
}
