package load

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Commands is Work for a RESP server: commands that together make one op.
// Each is a list of words with spaces between them.
type Commands []string

// MGet returns an MGET of n keys, each drawn afresh.
func MGet(n int) Commands { return Commands{"MGET" + strings.Repeat(" {newkey}", n)} }

func (c Commands) compile(t *template, _ *Options) (protocol, error) {
	if len(c) == 0 {
		return nil, errors.New("there is no command to send")
	}
	for _, command := range c {
		words := strings.Fields(command)
		if len(words) == 0 {
			return nil, errors.New("a command is empty")
		}
		t.addLiteral(fmt.Sprintf("*%d\r\n", len(words)))
		for _, word := range words {
			t.addLiteral("$")
			if err := t.addSized("\r\n", word); err != nil {
				return nil, err
			}
			t.addLiteral("\r\n")
		}
	}
	return resp{repliesPerOp: len(c)}, nil
}

// resp speaks RESP2, which every server does until it is sent HELLO.
type resp struct{ repliesPerOp int }

func (resp) greet(c *connection) error {
	greeting := "*1\r\n$4\r\nPING\r\n"
	if c.Token != "" {
		greeting = fmt.Sprintf("*2\r\n$4\r\nAUTH\r\n$%d\r\n%s\r\n", len(c.Token), c.Token)
	}
	if _, err := c.conn.Write([]byte(greeting)); err != nil {
		return err
	}
	refusal, err := resp{repliesPerOp: 1}.readOp(&c.replies)
	if refusal == "" {
		return err
	}
	if c.Token != "" { // a server without AUTH quotes the arguments back
		refusal = strings.ReplaceAll(refusal, c.Token, "(token)")
	}
	return fmt.Errorf("the server said %q", refusal)
}

func (p resp) readOp(r *reader) (refusal string, err error) {
	for pending := p.repliesPerOp; pending > 0; pending-- {
		line, err := r.line()
		if err != nil {
			return "", err
		}
		if len(line) == 0 {
			return "", notRESP(line)
		}
		switch line[0] {
		case ':', '+':
		case '-':
			refusal = cmp.Or(refusal, string(line[1:]), "an empty error")
		case '$', '*':
			n, ok := parseLength(line[1:])
			switch {
			case !ok && string(line[1:]) == "-1": // null
			case !ok:
				return "", notRESP(line)
			case line[0] == '*':
				pending += n
			default:
				if err := r.skip(n+len("\r\n"), nil); err != nil {
					return "", err
				}
			}
		default:
			return "", notRESP(line)
		}
	}
	return refusal, nil
}

func notRESP(line []byte) error { return fmt.Errorf("the reply %.60q is not RESP2", line) }
