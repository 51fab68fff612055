package count

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/op"
)

// requestMemory is how long a request id is kept.
const requestMemory = 24 * time.Hour

// The byte that says how a remembered request ended.
const (
	wasFound = 1 << iota
	wasChanged
	wasRefused
)

// requestName builds the name of an id's cell in s.name. It is filed under the
// key's text, not its incarnation, or a retry after a DEL would count again.
func (s *Step) requestName(o *op.Op) []byte {
	s.name = append(appendText(append(s.name[:0], byte(familyLapsing), lapsingRequest), o.Key), o.ID...)
	return s.name
}

// fingerprint tells a repeat of a request from another request with its id.
func (s *Step) fingerprint(o *op.Op) uint64 {
	text := append(s.value[:0], byte(o.Code), byte(o.Kind))
	for _, n := range [...]int64{int64(o.Flags &^ op.Joined), o.Amount, o.Min, o.Max, o.Expected, o.Expiry, o.At} {
		text = binary.AppendVarint(text, n)
	}
	s.value = append(text, o.Field...)
	return xxhash.Sum64(s.value)
}

// recall answers an op whose id has been seen, and reports whether it has.
func (s *Step) recall(o *op.Op) bool {
	memory, live := s.unlapsed(s.cells.Get(s.requestName(o)))
	if !live {
		return false
	}
	if binary.LittleEndian.Uint64(memory) != s.fingerprint(o) {
		o.Err = op.Errorf(op.IDReused, "the id %q was already used on %q for a different request", o.ID, o.Key)
		return true
	}
	memory = memory[8:]
	outcome := memory.byte()
	if outcome&wasRefused != 0 {
		o.Err = &op.Error{Reason: op.Reason(memory.text()), Detail: string(memory.text())}
		return true
	}
	o.Found, o.Changed = outcome&wasFound != 0, outcome&wasChanged != 0
	o.Value = memory.varint()
	o.Prior = o.Value - memory.varint()
	return true
}

// remember keeps an op's result under its id, unless a retry could end otherwise for want of room.
func (s *Step) remember(o *op.Op) {
	if o.Err != nil && o.Err == s.refusal {
		return
	}
	fingerprint := s.fingerprint(o)
	memory := binary.AppendVarint(s.value[:0], s.now+requestMemory.Milliseconds())
	memory = binary.LittleEndian.AppendUint64(memory, fingerprint)
	if o.Err != nil {
		memory = appendText(appendText(append(memory, wasRefused), []byte(o.Err.Reason)), []byte(o.Err.Detail))
	} else {
		var outcome byte
		if o.Found {
			outcome |= wasFound
		}
		if o.Changed {
			outcome |= wasChanged
		}
		memory = binary.AppendVarint(binary.AppendVarint(append(memory, outcome), o.Value), o.Value-o.Prior)
	}
	s.value = memory
	s.cells.Put(s.requestName(o), memory)
}
