package resp

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// maxLabelBytes bounds what a client may have remembered about itself.
const maxLabelBytes = 1024

// setLabel stores text that CLIENT INFO will show as one word.
func setLabel(label *string, what string, text []byte) error {
	if len(text) > maxLabelBytes {
		return op.Errorf(op.TooLarge, "%s cannot be over %d bytes long", what, maxLabelBytes)
	}
	if slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' }) {
		return redisError("ERR " + what + " cannot contain spaces, newlines or special characters.")
	}
	*label = string(text)
	return nil
}

func clientID(c *conn, _ [][]byte) error {
	c.out.integer(c.id)
	return nil
}

func clientGetName(c *conn, _ [][]byte) error {
	if c.name == "" {
		c.out.null()
	} else {
		c.out.text(c.name)
	}
	return nil
}

func clientSetName(c *conn, args [][]byte) error {
	err := setLabel(&c.name, "Client names", args[2])
	if err == nil {
		c.publishLabels()
		c.out.status("OK")
	}
	return err
}

func clientSetInfo(c *conn, args [][]byte) (err error) {
	switch attribute := args[2]; {
	case is(attribute, "lib-name"):
		err = setLabel(&c.library, string(attribute), args[3])
	case is(attribute, "lib-ver"):
		err = setLabel(&c.libraryVersion, string(attribute), args[3])
	default:
		err = redisError(fmt.Sprintf("ERR Unrecognized option '%s'", clip(attribute)))
	}
	if err == nil {
		c.publishLabels()
		c.out.status("OK")
	}
	return err
}

func clientInfo(c *conn, _ [][]byte) error {
	c.out.verbatim(c.describe())
	return nil
}

func clientList(c *conn, _ [][]byte) error {
	var list strings.Builder
	for _, other := range c.server.openConns() {
		if other == c || c.grant.SeesAll() {
			list.WriteString(other.describe())
		}
	}
	c.out.verbatim(list.String())
	return nil
}

// publishLabels must follow each change to what it shows.
func (c *conn) publishLabels() {
	c.labels.Store(new(fmt.Sprintf("user=%s name=%s resp=%d lib-name=%s lib-ver=%s", c.user(), c.name, c.protocol(), c.library, c.libraryVersion)))
}

// describe may be called from any goroutine.
func (c *conn) describe() string {
	return fmt.Sprintf("id=%d addr=%s laddr=%s age=%d flags=N db=0 %s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), time.Since(c.opened)/time.Second, *c.labels.Load())
}
