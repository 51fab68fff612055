package count

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// requestMemory is how long a request id is kept.
const requestMemory = 24 * time.Hour

const (
	// slotMemory is how long a slot keeps its latest request: far longer than a relay goes on repeating one.
	slotMemory = time.Hour
	// sequenceBytes end a slotted id.
	sequenceBytes = 8
	// lengthBits hold the number of ops in any request.
	lengthBits = 20
)

// The memory of a request is a lapsing cell: its deadline, the request's
// fingerprint, and a byte that says what follows. Other values of that byte
// are a hold's states.
const (
	memoryOfRefusal = 0
	memoryOfResults = 0xff
)

// hasRequestID reports whether an op's ID names the request, and not a hold.
func hasRequestID(o *op.Op) bool {
	return len(o.ID) > 0 && (o.Code.HasKey() || o.Code == op.Atomic)
}

// memoryName builds the name of an id's cell in s.name. It is filed under the
// key's text, not its incarnation, or a retry after a DEL would count again.
// An atomic batch has the empty key.
func (s *Step) memoryName(head *op.Op) []byte {
	if head.Code == op.Hold {
		return s.holdName(head.ID)
	}
	if head.Flags.Has(op.Slotted) {
		s.name = append(s.lapsingName(lapsingSlot), head.ID[:len(head.ID)-sequenceBytes]...)
		return s.name
	}
	s.name = cell.AppendText(s.lapsingName(lapsingRequest), head.Key)
	s.name = append(s.name, head.ID...)
	return s.name
}

// fingerprint tells a repeat of a request from another request with its id. In a
// slot, the sequence number does that, and a later request has a greater fingerprint.
func (s *Step) fingerprint(request []op.Op) uint64 {
	if head := &request[0]; head.Flags.Has(op.Slotted) {
		return binary.BigEndian.Uint64(head.ID[len(head.ID)-sequenceBytes:])<<lengthBits | uint64(len(request))
	}
	text := s.value[:0]
	for i := range request {
		o := &request[i]
		if !o.Flags.Has(op.Digested) && (o.Code == op.View || o.Kind == op.Sketch) {
			digested := *o // a retry may come through a relay, which sends only the digest
			Digest(&digested)
			o = &digested
		}
		text = append(text, byte(o.Code), byte(o.Kind))
		for _, n := range [...]int64{int64(o.Flags &^ (op.Joined | op.Lenient | op.Blind)), o.Amount, o.Min, o.Max, o.Expected, o.Expiry, o.At} {
			text = binary.AppendVarint(text, n)
		}
		text = cell.AppendText(cell.AppendText(cell.AppendText(text, o.Key), o.Field), o.ID)
		if o.Code != op.Merge { // whose sources may have grown by the time of a retry
			text = cell.AppendText(text, o.Visitor)
		}
	}
	s.value = text
	return xxhash.Sum64(text)
}

func (s *Step) forgetAt(head *op.Op) int64 {
	if head.Flags.Has(op.Slotted) {
		return s.now + slotMemory.Milliseconds()
	}
	return s.now + requestMemory.Milliseconds()
}

// startMemory begins the value of a memory in s.record.
func (s *Step) startMemory(deadline int64, fingerprint uint64, what byte) []byte {
	s.record = binary.LittleEndian.AppendUint64(binary.AppendVarint(s.record[:0], deadline), fingerprint)
	s.record = append(s.record, what)
	return s.record
}

// recall answers a request whose id has been seen, and reports whether it has.
func (s *Step) recall(request []op.Op) (refused refusal, repeat bool) {
	memory, live := s.unlapsed(s.cells.Get(s.memoryName(&request[0])))
	if !live {
		return refusal{}, false
	}
	switch seen, asked, slotted := memory.uint64(), s.fingerprint(request), request[0].Flags.Has(op.Slotted); {
	case slotted && seen < asked:
		return refusal{}, false
	case slotted && seen > asked:
		return refusal{err: op.Errorf(op.IDReused, "the request came after its sender had given it up")}, true
	case seen != asked:
		return idReused(&request[0]), true
	case memory.byte() == memoryOfRefusal:
		return memory.refusal(request), true
	}
	for i := range request {
		if len(memory) == 0 { // only an imported memory can fail to fit its fingerprint
			return idReused(&request[0]), true
		}
		o := &request[i]
		o.Result = op.Result{}
		memory.bits(&o.Found, &o.Changed)
		o.Value = memory.varint()
		o.Prior = o.Value - memory.varint()
	}
	return refusal{}, true
}

func idReused(head *op.Op) refusal {
	if head.Code.HasKey() {
		return refusal{err: op.Errorf(op.IDReused, "the id %q was already used on %q for a different request", head.ID, head.Key)}
	}
	return refusal{err: op.Errorf(op.IDReused, "the id %q was already used for a different request", head.ID)}
}

func (s *Step) remember(request []op.Op) {
	memory := s.startMemory(s.forgetAt(&request[0]), s.fingerprint(request), memoryOfResults)
	for i := range request {
		o := &request[i]
		memory = binary.AppendVarint(binary.AppendVarint(append(memory, format.Bits(o.Found, o.Changed)), o.Value), o.Value-o.Prior)
	}
	s.record = memory
	s.cells.Put(s.memoryName(&request[0]), memory)
}

// rememberRefusal keeps a refusal under its request's id, unless there was only no room for the request.
func (s *Step) rememberRefusal(request []op.Op, refused refusal) {
	head, err := &request[0], refused.err
	if !hasRequestID(head) && head.Code != op.Hold || err == s.refusal {
		return
	}
	memory := s.startMemory(s.forgetAt(&request[0]), s.fingerprint(request), memoryOfRefusal)
	memory = binary.AppendUvarint(memory, uint64(refused.index))
	if b := err.Breach; b != nil {
		memory = append(memory, format.Bits(true, b.IsMax))
		for _, n := range [...]int64{b.Bound, b.Value, b.Wanted, b.Reserved} {
			memory = binary.AppendVarint(memory, n)
		}
	} else {
		memory = cell.AppendText(cell.AppendText(append(memory, 0, byte(err.Holds)), []byte(err.Reason)), []byte(err.Detail))
	}
	s.record = memory
	s.cells.Put(s.memoryName(head), memory)
}

func (r *reader) refusal(request []op.Op) refusal {
	index := int(min(r.uvarint(), uint64(len(request)-1)))
	var isBreach, isMax bool
	if r.bits(&isBreach, &isMax); isBreach {
		b := op.Breach{IsMax: isMax, Bound: r.varint(), Value: r.varint(), Wanted: r.varint(), Reserved: r.varint()}
		return refusal{index, breachBy(&request[index], b)}
	}
	return refusal{index, &op.Error{Holds: op.Kind(r.byte()), Reason: op.Reason(r.text()), Detail: string(r.text())}}
}

// NewMemoryName returns the name of the cell that will remember a request or a
// hold, and is absent unless that is a repeat. It is nil for an op with no such cell.
func NewMemoryName(o *op.Op) []byte {
	if o.Code != op.Hold && !hasRequestID(o) || o.Flags.Has(op.Slotted) {
		return nil
	}
	s := Step{name: make([]byte, 0, 4+len(o.Key)+len(o.ID))}
	return s.memoryName(o)
}
