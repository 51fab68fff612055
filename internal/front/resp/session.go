package resp

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// redisVersion is the Redis whose replies ours equal. Clients choose commands by it.
const redisVersion = "8.8.0"

// A session is what a client has told the server about itself.
type session struct {
	// grant is nil for a guest, which has yet to give a token.
	grant          *access.Grant
	guestSince     time.Time
	name           string
	library        string
	libraryVersion string
}

func (s *session) authenticated() bool { return s.grant != nil }

func (s *session) user() string {
	if s.grant == nil {
		return config.DefaultTokenName
	}
	return s.grant.Name()
}

func (c *conn) resetSession() {
	c.tx, c.name, c.out.resp3 = transaction{}, "", false
	c.setGrant(c.server.gate.Open())
}

// setGrant makes the connection a token's or, with nil, a guest's.
func (c *conn) setGrant(grant *access.Grant) {
	// A guest's RESET must not buy it more time.
	if grant == nil && (c.authenticated() || c.guestSince.IsZero()) {
		c.guestSince = time.Now()
	}
	if c.grant = grant; grant == nil {
		c.tx, c.parser.limits = transaction{}, guestLimits(c.server.gate.LongestSecret())
	} else {
		c.parser.limits = fullLimits()
	}
	c.publishLabels()
}

// renewGrant gives a connection whose token has been altered its new rights, and one whose token is gone none.
func (c *conn) renewGrant() {
	if c.grant != nil && c.grant.IsWithdrawn() {
		c.setGrant(c.server.gate.Renew(c.grant))
	}
}

// logIn takes as the user either the token's name, or the one that clients send when they have none.
func (c *conn) logIn(user, password []byte) error {
	grant := cmp.Or(c.server.gate.Open(), c.server.gate.Identify(password))
	if grant == nil || string(user) != config.DefaultTokenName && string(user) != grant.Name() {
		return errWrongPass
	}
	c.setGrant(grant)
	return nil
}

func (c *conn) protocol() int64 {
	if c.out.resp3 {
		return 3
	}
	return 2
}

func auth(c *conn, args [][]byte) error {
	user := []byte(config.DefaultTokenName)
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		user = args[1]
	case c.server.gate.Open() != nil:
		return redisError("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if err := c.logIn(user, args[len(args)-1]); err != nil {
		return err
	}
	c.out.status("OK")
	return nil
}

type helloOptions struct {
	protocol    int64
	name        string
	credentials [][]byte
}

// parse replaces the options that args give.
func (h *helloOptions) parse(args [][]byte) (err error) {
	if len(args) == 0 {
		return nil
	}
	var ok bool
	if h.protocol, ok = parseInt(args[0]); !ok {
		return redisError("ERR Protocol version is not an integer or out of range")
	}
	if h.protocol != 2 && h.protocol != 3 {
		return redisError("NOPROTO unsupported protocol version")
	}
	for args = args[1:]; len(args) > 0 && err == nil; {
		switch {
		case is(args[0], "auth") && len(args) >= 3:
			h.credentials, args = args[1:3], args[3:]
		case is(args[0], "setname") && len(args) >= 2:
			err, args = setLabel(&h.name, "Client names", args[1]), args[2:]
		default:
			err = redisError(fmt.Sprintf("ERR Syntax error in HELLO option '%s'", clip(args[0])))
		}
	}
	return err
}

func hello(c *conn, args [][]byte) error {
	options := helloOptions{protocol: c.protocol(), name: c.name}
	if err := options.parse(args[1:]); err != nil {
		return err
	}
	if options.credentials != nil {
		if err := c.logIn(options.credentials[0], options.credentials[1]); err != nil {
			return err
		}
	}
	if !c.authenticated() {
		return redisError("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the " +
			"RESP protocol version at the same time")
	}
	c.name, c.out.resp3 = options.name, options.protocol == 3
	c.publishLabels()

	c.out.pairs(7)
	for _, word := range []string{"server", "redis", "version", redisVersion, "proto"} {
		c.out.text(word)
	}
	c.out.integer(options.protocol)
	c.out.text("id")
	c.out.integer(c.id)
	for _, word := range []string{"mode", "standalone", "role", "master", "modules"} {
		c.out.text(word)
	}
	c.out.array(0)
	return nil
}

func reset(c *conn, _ [][]byte) error {
	c.resetSession()
	c.out.status("RESET")
	return nil
}

func quit(c *conn, _ [][]byte) error {
	c.done = true
	c.out.status("OK")
	return nil
}

func ping(c *conn, args [][]byte) (reply, error) {
	switch len(args) {
	case 1:
		return func(c *conn, _ []op.Op) { c.out.status("PONG") }, nil
	case 2:
		return echo(c, args)
	}
	return nil, wrongArity("ping")
}

func echo(_ *conn, args [][]byte) (reply, error) {
	message := args[1]
	return func(c *conn, _ []op.Op) { c.out.bulk(message) }, nil
}

func selectDB(_ *conn, args [][]byte) (reply, error) {
	switch index, ok := parseInt(args[1]); {
	case !ok:
		return nil, errNotInteger
	case index < math.MinInt32 || index > math.MaxInt32:
		return nil, redisError("ERR value is out of range, value must between -2147483648 and 2147483647")
	case index != 0:
		return nil, redisError("ERR DB index is out of range")
	}
	return replyOK, nil
}
