package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

const (
	// pageKeys is how many keys one op lists, and dumpsAtOnce how many large ones are read together.
	pageKeys    = 2048
	dumpsAtOnce = 128
	outputBytes = 64 << 10
)

// read runs reads until all of them succeed.
func read(ctx context.Context, node Node, ops []op.Op) error {
	return persist(ctx, func() error {
		node.Do(ctx, ops)
		for i := range ops {
			if ops[i].Err != nil {
				return ops[i].Err
			}
		}
		return nil
	})
}

// eachPage runs a read that lists, from where it says to its end.
func eachPage(ctx context.Context, node Node, list op.Op, visit func(*op.Listing) error) error {
	for ops := []op.Op{list}; ; ops[0].Field = ops[0].Listing.Next {
		if err := read(ctx, node, ops); err != nil || ops[0].Listing == nil {
			return err
		}
		if err := visit(ops[0].Listing); err != nil || ops[0].Listing.Next == nil {
			return err
		}
	}
}

// eachPageAhead is eachPage, but reads the next page while one is being written out.
func eachPageAhead(ctx context.Context, node Node, list op.Op, visit func(*op.Listing) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pages := make(chan *op.Listing, 1)
	var reading, visiting error
	go func() {
		defer close(pages)
		reading = eachPage(ctx, node, list, func(page *op.Listing) error {
			pages <- page
			return ctx.Err()
		})
	}()
	for page := range pages {
		if visiting == nil {
			visiting = visit(page)
		}
		if visiting != nil {
			cancel()
		}
	}
	return cmp.Or(visiting, reading)
}

type exporter struct {
	node Node
	out  *bufio.Writer
	line line
	fact count.Fact
	text bytes.Buffer
	seal seal
	// heldAt is when each key that had open holds was read.
	heldAt map[string]int64
}

// ExportJSONL writes all that is kept of the keys with a prefix. The node must
// just have checkpointed, or the newest holds, ids and repeat windows are left out.
func ExportJSONL(ctx context.Context, node Node, out io.Writer, prefix string) error {
	head, err := newExportHead(ctx, node, prefix)
	if err != nil {
		return err
	}
	e := exporter{node: node, out: bufio.NewWriterSize(out, outputBytes), heldAt: map[string]int64{}}
	if err := e.write(head); err != nil {
		return err
	}
	e.seal = sealOfHead(e.text.Bytes())
	keys := op.Op{Code: op.DumpKeys, Key: []byte(prefix), Amount: pageKeys}
	if err := eachPageAhead(ctx, node, keys, func(page *op.Listing) error { return e.writeKeys(ctx, page.Cells) }); err != nil {
		return err
	}
	if err := eachPage(ctx, node, op.Op{Code: op.DumpMemories, Key: []byte(prefix), Amount: pageKeys}, e.writeMemories); err != nil {
		return err
	}
	if err := e.write(line{Type: tailType, Lines: &e.seal.lines, Checksum: &e.seal.checksum}); err != nil {
		return err
	}
	return e.out.Flush()
}

func (e *exporter) write(value any) error {
	e.text.Reset()
	if err := json.MarshalWrite(&e.text, value); err != nil {
		return err
	}
	_, _ = e.out.Write(e.text.Bytes()) // a bufio.Writer gives its error again
	return e.out.WriteByte('\n')
}

func (e *exporter) writeLine() error {
	err := e.write(&e.line)
	e.seal.add(e.text.Bytes())
	return err
}

func (e *exporter) writeKeys(ctx context.Context, keys []cell.Cell) error {
	for some := range slices.Chunk(keys, dumpsAtOnce) {
		var dumps []op.Op
		for _, c := range some {
			if count.Piece(c.Value).NeedsDump() {
				dumps = append(dumps, op.Op{Code: op.Dump, Key: c.Name})
			}
		}
		if len(dumps) > 0 {
			if err := read(ctx, e.node, dumps); err != nil {
				return err
			}
		}
		for _, c := range some {
			first := op.Listing{Bytes: c.Value}
			if count.Piece(c.Value).NeedsDump() {
				first, dumps = *dumps[0].Listing, dumps[1:]
			}
			if err := e.writeKey(ctx, c.Name, first.Bytes, first.Next); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *exporter) writeKey(ctx context.Context, key []byte, first count.Piece, next []byte) error {
	if err := e.writePiece(key, first); err != nil || next == nil {
		return err
	}
	return eachPage(ctx, e.node, op.Op{Code: op.Dump, Key: key, Field: next}, func(page *op.Listing) error {
		if count.Piece(page.Bytes).Head().Kind != first.Head().Kind {
			page.Next = nil // the key has been deleted meanwhile
			return nil
		}
		return e.writePiece(key, page.Bytes)
	})
}

func (e *exporter) writePiece(key []byte, piece count.Piece) error {
	head := piece.Head()
	if head.HeldAt != 0 {
		e.heldAt[string(key)] = head.HeldAt
	}
	for e.fact = range piece.Facts() {
		e.line.describe(key, head, &e.fact)
		if err := e.writeLine(); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) writeMemories(page *op.Listing) error {
	for _, c := range page.Cells {
		key, f := count.MemoryIn(c)
		if e.line.describe(key, count.Head{}, &f); f.Sort == count.HoldFact {
			hold, _ := count.DecodeHold(f.Bytes)
			e.fitToKeys(&hold)
			e.line.Data, e.line.Hold = nil, describeHold(&hold)
		}
		if err := e.writeLine(); err != nil {
			return err
		}
	}
	return nil
}

// fitToKeys makes a hold agree with its counters as they were exported. Holds
// expire even when no one writes, and one that did so after its counter was
// read must give its stock back on the other server, exactly once.
func (e *exporter) fitToKeys(hold *count.DumpedHold) {
	ended := hold.State
	for i := range hold.Changes {
		c := &hold.Changes[i]
		readAt, held := e.heldAt[string(c.Key)]
		if c.Open = held && (c.Open || ended == op.Expired && hold.ExpiresAt > readAt); c.Open {
			hold.State = op.Held
		}
	}
}
