// Package transfer moves counts in and out. An import reads a source at the
// command's end, checks all of it, and only then has the server apply it in
// batches. An export is made at the server's end. Both touch counts only by ops.
package transfer

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

// A Node runs ops.
type Node interface {
	Do(ctx context.Context, ops []op.Op)
}

// A Row is one thing to import: a baseline, or a fact.
type Row struct {
	// Line is where in its source the row is, from 1, or 0 if the source has no order.
	Line int64
	Kind op.Kind
	// Key is empty for a hold, and for the id of an atomic batch.
	Key []byte
	// Name is a field, a member or an id.
	Name []byte
	// Value is the baseline, unless there is a Fact.
	Value int64
	// Fact is what count.Fact.Append makes.
	Fact []byte
	// ExpiresAt is in Unix milliseconds, or 0 to leave the key's expiry alone.
	ExpiresAt int64
}

// NumberRow returns the baseline of a counter or, unless field is nil, of a field.
func NumberRow(line int64, key, field []byte, value int64) Row {
	if field == nil {
		return Row{Line: line, Kind: op.Counter, Key: key, Value: value}
	}
	return Row{Line: line, Kind: op.Hash, Key: key, Name: field, Value: value}
}

func (r *Row) op() op.Op {
	o := op.Op{Code: op.Baseline, Kind: r.Kind, Key: r.Key, Field: r.Name, Amount: r.Value, Visitor: r.Fact}
	switch {
	case len(r.Fact) > 0 && len(r.Key) == 0 && r.Kind == op.Any:
		o.Code = op.LoadMemory
	case len(r.Fact) > 0:
		o.Code = op.Load
	}
	if r.ExpiresAt != 0 {
		o.Flags, o.Expiry = op.ExpiresAt, r.ExpiresAt
	}
	return o
}

// checkOp refuses what no server would take. It keeps a bad row out of a cluster's log, too.
func checkOp(o *op.Op) *op.Error {
	if err := o.Check(); err != nil {
		return err
	}
	if o.Code != op.Baseline {
		_, err := count.FactOf(o)
		return err
	}
	if o.Kind != op.Hash && (o.Kind != op.Counter || len(o.Field) > 0) {
		return op.Errorf(op.Invalid, "only a counter or a field has a baseline")
	}
	return nil
}

// appendRow writes a row's line, and then its op as an entry of the log. An entry must have a key's code.
func appendRow(dst []byte, line int64, o *op.Op) []byte {
	if o.Code == op.LoadMemory {
		o.Code = op.Load
	}
	return wire.AppendEntry(binary.AppendUvarint(dst, uint64(line)), o, false)
}

var errDamagedRow = errors.New("a row is damaged")

// nextRow takes from an entry only what a row has, whatever else it was given.
func nextRow(rows []byte) (_ Row, rest []byte, _ error) {
	line, width := binary.Uvarint(rows)
	if width <= 0 {
		return Row{}, nil, errDamagedRow
	}
	var o op.Op
	_, rest, err := wire.NextEntry(rows[width:], &o)
	if err != nil || o.Code != op.Baseline && o.Code != op.Load {
		return Row{}, nil, errDamagedRow
	}
	return Row{Line: int64(line), Kind: o.Kind, Key: o.Key, Name: o.Field, Value: o.Amount, Fact: o.Visitor, ExpiresAt: o.Expiry}, rest, nil
}

// isPassing reports whether an error may be gone at the next try.
func isPassing(err error) bool {
	return errors.Is(err, op.Unavailable) || errors.Is(err, op.Full) || errors.Is(err, op.Pending)
}

// persist repeats something that is harmless to repeat, for as long as a cluster takes to replace a worker.
func persist(ctx context.Context, try func() error) error {
	const patience = 30 * time.Second
	err := try()
	for pause, began := 50*time.Millisecond, time.Now(); isPassing(err) && time.Since(began) < patience; pause = min(2*pause, 2*time.Second) {
		if !upkeep.Sleep(ctx, pause) {
			break
		}
		err = try()
	}
	return err
}
