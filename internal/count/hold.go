package count

import (
	"bytes"
	"encoding/binary"
	"iter"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// holdMemory is how long a hold is kept once it has ended.
const holdMemory = 30 * config.Day

// A hold is the memory of its request, with its state and then its body.
type hold struct {
	fingerprint uint64
	// state is 0 if there is no such hold. A refused one is none, with its refusal as the body.
	state op.HoldState
	// body is the expiry and the changes. It is empty if a cancel came first.
	body reader
}

// A heldChange is a change with its key's incarnation, and the value that the hold's reply gave.
type heldChange struct {
	op.Change
	incarnation uint64
	value       int64
}

func (h hold) expiresAt() int64 { return h.body.varint() }

func (h hold) changes() iter.Seq2[int, heldChange] {
	return func(yield func(int, heldChange) bool) {
		r := h.body
		r.varint()
		for i := 0; len(r) > 0; i++ {
			of := r.owner()
			if !yield(i, heldChange{op.Change{Kind: of.kind, Key: of.key, Field: of.name, Delta: r.varint()}, r.uvarint(), r.varint()}) {
				return
			}
		}
	}
}

func (s *Step) holdName(id []byte) []byte {
	s.name = append(s.lapsingName(lapsingHold), id...)
	return s.name
}

func (s *Step) readHold(id []byte) hold {
	r := reader(s.cells.Get(s.holdName(id)))
	if len(r) == 0 {
		return hold{}
	}
	// An open hold never lapses, however long the node was stopped.
	deadline := r.varint()
	if h := (hold{r.uint64(), op.HoldState(r.byte()), nil}); deadline > s.now || h.state == op.Held {
		h.body = r
		return h
	}
	return hold{}
}

// askedHold is readHold for an op that names the hold.
func (s *Step) askedHold(id []byte) hold {
	h := s.readHold(id)
	if h.state == op.Held && h.expiresAt() <= s.now {
		s.dependOnHolds()
	}
	return h
}

func (s *Step) hold(request []op.Op) (refused refusal, repeat bool) {
	head, changes := &request[0], request[1:]
	size := 0
	for i := range changes {
		size += len(changes[i].Key) + len(changes[i].Field)
	}
	if size > op.MaxHoldBytes {
		return refusal{err: op.Errorf(op.TooLarge, "the hold's keys and fields take %d bytes, and the limit is %d MiB", size, op.MaxHoldBytes>>20)}, true
	}
	h, fingerprint := s.askedHold(head.ID), s.fingerprint(request)
	switch {
	case h.state == 0 && len(h.body) == 0:
		return s.openHold(head, changes, fingerprint), false
	case len(h.body) == 0:
		return refusal{err: endedAs(head.ID, op.Cancelled)}, true
	case h.fingerprint != fingerprint:
		return idReused(head), true
	case h.state == 0:
		return h.body.refusal(request), true
	}
	head.State = h.state
	for i, c := range h.changes() {
		if i < len(changes) { // an imported hold may not fit its fingerprint
			changes[i].Result = op.Result{Value: c.value}
		}
	}
	return refusal{}, true
}

func (s *Step) openHold(head *op.Op, changes []op.Op, fingerprint uint64) refusal {
	expiresAt := s.now + head.Expiry
	s.record = binary.AppendVarint(s.startMemory(expiresAt+holdMemory.Milliseconds(), fingerprint, byte(op.Held)), expiresAt)
	for i := range changes {
		o := &changes[i]
		o.Result = op.Result{}
		incarnation, err := s.reserve(o, expiresAt)
		if err != nil {
			return refusal{1 + i, err}
		}
		s.record = binary.AppendVarint(owner{o.Key, spotOf(o)}.append(s.record), o.Amount)
		s.record = binary.AppendVarint(binary.AppendUvarint(s.record, incarnation), o.Value)
	}
	s.cells.Put(s.holdName(head.ID), s.record)
	s.fileOpenHold(expiresAt, head.ID)
	head.State, head.Changed = op.Held, true
	return refusal{}
}

// endHold confirms or cancels a hold.
func (s *Step) endHold(o *op.Op, wanted op.HoldState) *op.Error {
	switch h := s.askedHold(o.ID); {
	case h.state == op.Held:
		s.end(o.ID, h, wanted)
		o.Changed = true
	case h.state == 0 && wanted == op.Confirmed:
		return unknownHold(o.ID)
	case h.state == 0:
		// The hold may be on its way, and must fail when it arrives.
		s.putEnded(o.ID, hold{state: op.Cancelled}, s.now)
	case h.state == op.Expired && wanted == op.Cancelled:
		wanted = op.Expired // undone, as was asked
	case h.state != wanted:
		return endedAs(o.ID, h.state)
	}
	o.State = wanted
	return nil
}

// end takes an open hold to its last state.
func (s *Step) end(id []byte, h hold, state op.HoldState) {
	// An expiry happened when it was due, however much later the node gets to it.
	endedAt := min(s.now, h.expiresAt())
	for _, c := range h.changes() {
		s.release(c.Change, c.incarnation, state == op.Confirmed, endedAt)
	}
	s.cells.Put(s.openHoldName(h.expiresAt(), id), nil)
	h.state = state
	s.putEnded(id, h, endedAt)
}

func (s *Step) putEnded(id []byte, h hold, endedAt int64) {
	s.record = append(s.startMemory(endedAt+holdMemory.Milliseconds(), h.fingerprint, byte(h.state)), h.body...)
	s.cells.Put(s.holdName(id), s.record)
}

func unknownHold(id []byte) *op.Error { return op.Errorf(op.UnknownHold, "there is no hold %q", id) }

func endedAs(id []byte, state op.HoldState) *op.Error {
	err := op.Errorf(op.Reason(state.String()), "the hold %q is already %s", id, state)
	err.State = state
	return err
}

func (s *Step) recordOf(id []byte, h hold) op.HoldRecord {
	record := op.HoldRecord{ID: bytes.Clone(id), State: h.state}
	if len(h.body) > 0 {
		h.body = bytes.Clone(h.body)
		record.ExpiresAt = time.UnixMilli(h.expiresAt()).In(s.config.Calendar.Zone())
		for _, c := range h.changes() {
			record.Changes = append(record.Changes, c.Change)
		}
	}
	return record
}

func (s *Step) getHold(o *op.Op) *op.Error {
	h := s.askedHold(o.ID)
	if h.state == 0 {
		return unknownHold(o.ID)
	}
	o.State, o.Listing = h.state, &op.Listing{Holds: []op.HoldRecord{s.recordOf(o.ID, h)}}
	return nil
}

func (s *Step) openHolds(o *op.Op) {
	s.dependOnHolds()
	listing, changes := &op.Listing{}, 0
	from := append([]byte{byte(familyOpenHold)}, o.Field...)
	s.each(from, []byte{byte(familyOpenHold) + 1}, int(o.Amount)+1, func(c cell.Cell) bool {
		if len(listing.Holds) == int(o.Amount) || changes >= op.MaxRequestOps {
			listing.Next = bytes.Clone(c.Name[1:])
			return false
		}
		_, id := readOpenHoldName(c.Name)
		record := s.recordOf(id, s.readHold(id))
		record.Position = bytes.Clone(c.Name[1:])
		listing.Holds, changes = append(listing.Holds, record), changes+len(record.Changes)
		return true
	})
	o.Listing = listing
}
