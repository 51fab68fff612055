package mirror

import (
	"context"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// pageKeys is how many keys are read in one step, during which no other op runs.
const pageKeys = 1000

// counts is reckon's side of one mirror.
type counts struct {
	node   Node
	source *config.Source
}

func (c counts) key(id string) []byte { return []byte(c.source.Prefix + id) }

func (c counts) do(ctx context.Context, ops []op.Op) error {
	c.node.Do(ctx, ops)
	for i := range ops {
		if ops[i].Err != nil {
			return fmt.Errorf("the counts: %w", ops[i].Err)
		}
	}
	return nil
}

// ask runs an op that names no one key. Its result is durable, whatever the classes of the keys that it saw.
func (c counts) ask(ctx context.Context, o op.Op) (op.Result, error) {
	ops := []op.Op{o}
	err := c.do(ctx, ops)
	return ops[0].Result, err
}

// A page is part of an outbox.
type page struct {
	*op.Listing
	// adoptions changes whenever a change of rules has emptied the outbox.
	adoptions int64
}

func (c counts) outbox(ctx context.Context, lane op.Code, from []byte, limit int64) (page, error) {
	result, err := c.ask(ctx, op.Op{Code: lane, Visitor: []byte(c.source.Name), Field: from, Amount: limit})
	return page{result.Listing, result.Value}, err
}

// delivered takes keys out of the outbox, but for those that have changed since they were read.
func (c counts) delivered(ctx context.Context, totals []op.Total) error {
	ops, name := make([]op.Op, len(totals)), []byte(c.source.Name)
	for i, t := range totals {
		ops[i] = op.Op{Code: op.Delivered, Flags: op.Accepted, Key: t.Key, Visitor: name, Amount: t.Value, Expected: t.Imported}
	}
	return c.do(ctx, ops)
}

// repost puts keys in the outbox, durably.
func (c counts) repost(ctx context.Context, ids []string) error {
	ops, name := make([]op.Op, 0, len(ids)), []byte(c.source.Name)
	for _, id := range ids {
		// An id that was written under another prefix may not fit under this one.
		if key := c.key(id); len(key) <= op.MaxKeyBytes {
			ops = append(ops, op.Op{Code: op.Repost, Key: key, Visitor: name})
		}
	}
	if len(ops) == 0 {
		return nil
	}
	if err := c.do(ctx, ops); err != nil {
		return err
	}
	return c.node.Flush(ctx)
}

// A note is what reckon stores of a mirror, with the counts. Backups have it, and exports do not.
type note struct {
	Lineage lineage `json:"lineage"`
	// Adoptions is the outbox's when every key was last put in it.
	Adoptions int64 `json:"adoptions"`
}

// noteID differs when the mirror takes other numbers, since it has then not written those that are in the table.
func (c counts) noteID(mirror int64) []byte {
	s := c.source
	return fmt.Appendf(nil, "table:%s:%x", s.Name, xxhash.Sum64(fmt.Appendf(nil, "%d %q %q %t", mirror, s.Prefix, s.Field, s.Visitors)))
}

func (c counts) readNote(ctx context.Context, mirror int64) (n note, err error) {
	result, err := c.ask(ctx, op.Op{Code: op.ReadNote, ID: c.noteID(mirror)})
	if err == nil && len(result.Listing.Bytes) > 0 {
		err = json.Unmarshal(result.Listing.Bytes, &n)
	}
	return n, err
}

func (c counts) writeNote(ctx context.Context, mirror int64, n note) error {
	text, err := json.Marshal(n)
	if err == nil {
		_, err = c.ask(ctx, op.Op{Code: op.Note, ID: c.noteID(mirror), Visitor: text, Expiry: math.MaxInt64})
	}
	return err
}
