package count

import (
	"encoding/binary"
	"math"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// noIncarnation is that of a change whose key did not come with its hold. No key has it, so the hold's end leaves them all alone.
const noIncarnation = math.MaxUint64

func (s *Step) loadMemory(o *op.Op) *op.Error {
	if !o.Code.IsWrite() {
		defer s.cells.Discard()
	} else if s.refusal != nil {
		return s.refusal
	}
	s.dependOnHolds()
	f, err := FactOf(o)
	switch {
	case err != nil:
		return err
	case len(o.Key) > 0:
		return unknownCode(o)
	case f.Sort == HoldFact:
		return s.loadHold(o, &f)
	}
	s.loadReply(o, &f)
	return nil
}

// loadReply never replaces a reply that this server has given.
func (s *Step) loadReply(o *op.Op, f *Fact) {
	request := op.Op{Key: o.Key, ID: f.Name}
	if f.Sort == RefusedHoldFact {
		request.Code = op.Hold
	}
	if _, live := s.unlapsed(s.cells.Get(s.memoryName(&request))); live || f.Value <= s.now {
		return
	}
	s.record = append(binary.AppendVarint(s.record[:0], f.Value), f.Bytes...)
	s.cells.Put(s.memoryName(&request), s.record)
	o.Changed = true
}

// loadHold comes after the numbers, from which the hold's decrements have been taken already.
func (s *Step) loadHold(o *op.Op, f *Fact) (err *op.Error) {
	h, _ := DecodeHold(f.Bytes)
	if known := s.readHold(f.Name); known.state != 0 || len(known.body) > 0 || f.Value <= s.now && h.State != op.Held {
		return nil
	}
	deadline := f.Value
	if h.State == op.Held {
		deadline = h.ExpiresAt + holdMemory.Milliseconds()
	}
	record := h.append(binary.AppendVarint(nil, deadline), func(c *DumpedChange) (incarnation uint64) {
		if incarnation = noIncarnation; c.Open && err == nil {
			incarnation, err = s.reserveAgain(o, c)
		}
		return incarnation
	})
	if err != nil {
		s.cells.Discard()
		return err
	}
	s.cells.Put(s.holdName(f.Name), record)
	if h.State == op.Held {
		s.fileOpenHold(h.ExpiresAt, f.Name)
	}
	o.Changed = true
	return nil
}

func (s *Step) reserveAgain(load *op.Op, c *DumpedChange) (incarnation uint64, err *op.Error) {
	k, at := s.open(c.Key, s.config.Rule(c.Key), true), spot{c.Kind, c.Field}
	if k.rule.Class != config.Strong {
		return 0, op.Errorf(op.NeedsStrong, "%q comes with an open hold, and the rule for %q makes it %s", c.Key, k.rule.Prefix, k.rule.Class)
	}
	if err := k.expect(c.Kind); err != nil {
		return 0, err
	}
	value, found := s.read(k, at)
	if !found || s.spares(k, load) {
		return noIncarnation, nil
	}
	reserved, fits := sum(s.reserved(k, at), magnitude(c.Delta))
	if _, roomy := sum(value, reserved); !fits || !roomy {
		reserve := c.reserve()
		return 0, op.Errorf(op.Overflow, "the sum of the holds on %s would overflow", target(&reserve))
	}
	incarnation = s.incarnate(k)
	k.holds++
	s.putNumber(s.reservedName(k, at), reserved)
	s.save(k)
	return incarnation, nil
}
