package receive

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// SetAsidePage is how many notes are read at once, and so the most that a status counts.
const SetAsidePage = 1000

// SetAsideSpan asks for the first page of the notes.
func SetAsideSpan() cell.Span {
	prefix := count.NoteName(wire.UnappliedPrefix())
	return cell.Span{From: prefix, To: cell.PrefixEnd(prefix), Limit: SetAsidePage}
}

// ListSetAside calls each for the writes in some notes, and returns the tick that clears them.
func ListSetAside(partition int, notes []cell.Cell, each func(node.SetAside) error) (*wire.Batch, error) {
	ids := make([][]byte, len(notes))
	for i, note := range notes {
		w, writes := readSetAside(partition, count.NoteIn(note.Value))
		for _, w.Write = range writes {
			if err := each(w); err != nil {
				return nil, err
			}
		}
		ids[i] = note.Name[len(count.NoteName(nil)):]
	}
	return wire.Clearing(ids), nil
}

// SummariseSetAside puts a note in one line.
func SummariseSetAside(partition int, note []byte) node.SetAside {
	w, writes := readSetAside(partition, note)
	if w.Write = writes[0]; len(writes) > 1 {
		w.Write += fmt.Sprintf(", and %d more", len(writes)-1)
	}
	return w
}

// readSetAside returns a note with no Write, and its writes in words: one, or all those of a batch.
func readSetAside(partition int, note []byte) (w node.SetAside, writes []string) {
	u := wire.UnappliedIn(note)
	w = node.SetAside{Partition: partition, Time: time.UnixMilli(u.Time).UTC(), Reason: u.Reason}
	entries := u.Entry
	if batch, err := wire.DecodeBatch(u.Entry); err == nil {
		entries = batch.Entries
	}
	for {
		var o op.Op
		var err error
		if _, entries, err = wire.NextEntry(entries, &o); err != nil {
			return w, []string{fmt.Sprintf("a record of %d bytes that cannot be read", len(u.Entry))}
		}
		if writes = append(writes, describe(&o)); len(entries) == 0 {
			return w, writes
		}
	}
}

func describe(o *op.Op) string {
	target := fmt.Sprintf("%q", o.Key)
	if o.Kind == op.Hash {
		target = fmt.Sprintf("field %q of %q", o.Field, o.Key)
	}
	switch o.Code {
	case op.Add:
		return fmt.Sprintf("add %d to %s", o.Amount, target)
	case op.View:
		return "view " + target
	case op.Insert:
		return "add a member to " + target
	default: // which waits for its result, and so was never acknowledged
		return "another write to " + target
	}
}
