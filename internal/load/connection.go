package load

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/reckon/reckon/internal/socket"
)

const (
	// patience is how long a server may stay silent before the run fails.
	patience = time.Minute
	// safeWriteBytes is what the sockets surely hold while neither side reads.
	safeWriteBytes = 64 << 10
)

// A connection sends one pipeline at a time.
type connection struct {
	*run
	conn    net.Conn
	replies reader
	random  rand.PCG

	request []byte
	values  []value
	sampled []uint32 // the pipeline's keys that are in the census

	succeeded, refused int64
	refusal            string
}

// connect opens a connection that closes when ctx ends.
func (r *run) connect(ctx context.Context) (*connection, error) {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", r.Addr)
	if err != nil {
		return nil, err
	}
	conn = socket.Quick(conn)
	context.AfterFunc(ctx, func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(patience))

	c := &connection{run: r, conn: conn, replies: newReader(conn), values: make([]value, len(r.template.sources))}
	c.random.Seed(rand.Uint64(), rand.Uint64())
	if err := r.protocol.greet(c); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", r.Addr, err)
	}
	if r.Replies != nil {
		c.replies.source = io.TeeReader(conn, r.Replies)
	}
	return c, nil
}

func (c *connection) work() error {
	var renewAt time.Duration
	for now := time.Since(c.started); ; {
		first, ops := c.claim(now)
		if ops <= 0 {
			return nil
		}
		if now >= renewAt { // moving a deadline costs more than encoding a request
			c.conn.SetDeadline(time.Now().Add(patience))
			renewAt = now + time.Second
		}
		c.encode(first, ops)
		c.Census.noteSent(c.sampled)

		sent, refusedBefore := time.Since(c.started), c.refused
		if err := c.exchange(ops); err != nil {
			return err
		}
		now = time.Since(c.started)
		c.latencies.record(now - sent)
		if c.refused == refusedBefore {
			c.Census.noteAcknowledged(c.sampled)
		}
	}
}

// encode fills c.request with the ops numbered from first.
func (c *connection) encode(first, ops int64) {
	c.request, c.sampled = c.request[:0], c.sampled[:0]
	for serial := uint64(first); serial < uint64(first+ops); serial++ {
		turn, key := serial*c.template.keysPerOp, uint64(0)
		for i, source := range c.template.sources {
			if source.drawsKey {
				key = c.picker.Pick(turn, &c.random)
				turn++
				if c.Census.includes(key) {
					c.sampled = append(c.sampled, uint32(key))
				}
			}
			switch v := &c.values[i]; source.form {
			case keyNumber:
				v.setDecimal(key)
			case keyUUID:
				v.setUUID(key)
			case keySlug:
				v.setSlug(key)
			case keyGroup:
				v.setDecimal(key % groups)
			case member:
				v.setDecimal(below(uint64(c.Members), &c.random))
			case serialNumber:
				v.setDecimal(c.FirstSerial + serial)
			case uniqueID:
				v.setHex(c.idBase + serial)
			}
		}
		c.request = c.template.appendTo(c.request, c.values)
	}
}

func (c *connection) exchange(ops int64) error {
	if len(c.request) <= safeWriteBytes {
		if _, err := c.conn.Write(c.request); err != nil {
			return err
		}
		return c.readReplies(ops)
	}
	// A server that bounds its output stops reading until we read.
	written := make(chan error, 1)
	go func() {
		_, err := c.conn.Write(c.request)
		written <- err
	}()
	if err := c.readReplies(ops); err != nil {
		return err
	}
	return <-written
}

func (c *connection) readReplies(ops int64) error {
	for range ops {
		refusal, err := c.protocol.readOp(&c.replies)
		switch {
		case err != nil:
			return err
		case refusal != "":
			c.refused++
			c.refusal = cmp.Or(c.refusal, refusal)
		default:
			c.succeeded++
		}
	}
	return nil
}
