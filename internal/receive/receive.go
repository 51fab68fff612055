// Package receive applies relays' batches to a ledger, each once. It keeps the
// writers' marks, answers with the decisions that they asked for, and sets
// aside what was acknowledged and cannot be applied.
package receive

import (
	"fmt"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// A Record is an encoded batch, and its place among all that a ledger receives.
type Record struct {
	Value []byte
	// Offset tells it from all the others. Time is the ledger's, in Unix milliseconds.
	Offset, Time int64
}

// SetAside returns the note that keeps one entry of a record, or all of it.
func (r Record) SetAside(index int, reason error, entry []byte) op.Op {
	return wire.Unapplied{Time: r.Time, Reason: reason.Error(), Entry: entry}.Keep(r.Offset, index)
}

// A Receiver serves one ledger. It is not safe for concurrent use.
type Receiver struct {
	Config *config.Config
	// Keeps, if set, reports whether an op's key is in this ledger.
	Keeps func(*op.Op) bool

	ops    []op.Op
	decide []bool
}

var (
	errTooOld    = fmt.Errorf("the batch took over %v to arrive, so it may be a repeat", wire.MaxBatchAge)
	errElsewhere = op.Errorf(op.Unavailable, "the write was taken under older rules, by which its key was kept elsewhere")
)

// Apply calls run for a batch's ops, unless it is a repeat. The caller must
// write the notes that it returns, and store them atomically with the ops' changes.
func (r *Receiver) Apply(run func([]op.Op), batch *wire.Batch, record Record) (notes []op.Op, err error) {
	read := []op.Op{{Code: op.ReadNote, ID: wire.MarkID(batch.Writer), Rule: op.Unhurried}}
	if run(read); read[0].Err != nil {
		return nil, read[0].Err
	}
	mark := wire.MarkIn(read[0].Listing.Bytes)
	if notes = append(notes, batch.Mark(max(mark, batch.Sequence))); batch.Sequence <= mark {
		return notes, nil
	}
	if batch.TooOld(record.Time) {
		return append(notes, record.SetAside(0, errTooOld, record.Value)), nil
	}
	if err := r.decode(batch.Entries); err != nil {
		return append(notes, record.SetAside(0, err, record.Value)), nil
	}

	r.runKept(run)
	var decisions []byte
	for i := range r.ops {
		switch o := &r.ops[i]; {
		case r.decide[i]:
			decisions = wire.AppendResult(decisions, &o.Result)
		case o.Err != nil:
			notes = append(notes, record.SetAside(i, o.Err, wire.AppendEntry(nil, o, false)))
		}
	}
	if decisions != nil {
		notes = append(notes, wire.Decisions(batch, decisions))
	}
	return notes, nil
}

func (r *Receiver) decode(entries []byte) (err error) {
	for r.ops, r.decide = r.ops[:0], r.decide[:0]; len(entries) > 0; {
		r.ops, r.decide = append(r.ops, op.Op{}), append(r.decide, false)
		o := &r.ops[len(r.ops)-1]
		if r.decide[len(r.decide)-1], entries, err = wire.NextEntry(entries, o); err != nil {
			return err
		}
		o.Rule = r.Config.Rule(o.Key)
	}
	return nil
}

// runKept refuses only the ops whose keys have moved: the rest of an edge's backlog still counts.
func (r *Receiver) runKept(run func([]op.Op)) {
	start := 0
	for i := range r.ops {
		if r.Keeps != nil && !r.Keeps(&r.ops[i]) {
			run(r.ops[start:i])
			r.ops[i].Err, start = errElsewhere, i+1
		}
	}
	run(r.ops[start:])
}
