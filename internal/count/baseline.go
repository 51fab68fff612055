package count

import (
	"encoding/binary"
	"math/bits"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// An origin is the cell that says how much of a number was brought in rather
// than counted here. Bringing it in again replaces that part and leaves the rest.
type origin struct {
	// baseline came from another system, if imported.
	imported bool
	baseline int64
	// Another reckon had counted from loadedFrom, its own baseline, to loadedTo, if loaded.
	loaded               bool
	loadedFrom, loadedTo int64
}

func (s *Step) originName(k *key, at spot) []byte {
	if !at.isField() {
		at.name = nil
	}
	return s.childName(k.incarnation, childBaseline, at.name)
}

func (s *Step) origin(k *key, at spot) (from origin) {
	if k.incarnation == 0 {
		return from
	}
	r := reader(s.cells.Get(s.originName(k, at)))
	if len(r) == 0 {
		return from
	}
	if r.bits(&from.imported, &from.loaded); from.imported {
		from.baseline = r.varint()
	}
	if from.loaded {
		from.loadedFrom, from.loadedTo = r.varint(), r.varint()
	}
	return from
}

func (from origin) append(dst []byte) []byte {
	if dst = append(dst, format.Bits(from.imported, from.loaded)); from.imported {
		dst = binary.AppendVarint(dst, from.baseline)
	}
	if from.loaded {
		dst = binary.AppendVarint(binary.AppendVarint(dst, from.loadedFrom), from.loadedTo)
	}
	return dst
}

// putOrigin may give the key an incarnation. The caller must save it.
func (s *Step) putOrigin(k *key, at spot, from origin) {
	s.incarnate(k)
	s.value = from.append(s.value[:0])
	s.cells.Put(s.originName(k, at), s.value)
}

func (s *Step) setBaseline(k *key, o *op.Op) *op.Error {
	if o.Kind != op.Counter && o.Kind != op.Hash {
		return unknownCode(o)
	}
	was := s.origin(k, spotOf(o))
	wanted := was
	wanted.imported, wanted.baseline = true, o.Amount
	err := s.rebase(k, o, was, wanted, was.imported)
	o.Prior, o.Found = was.baseline, was.imported
	return err
}

// rebase gives a number another origin, unless that would lower what was
// brought in before. It gives Value and Changed.
func (s *Step) rebase(k *key, o *op.Op, was, wanted origin, again bool) *op.Error {
	at := spotOf(o)
	before, existed := s.read(k, at)
	if o.Prior, o.Value = before, before; wanted == was || s.comesTooLate(o) {
		return nil
	}
	after, fits := balance(
		[...]int64{before, wanted.baseline, wanted.loadedTo, was.loadedFrom},
		[...]int64{was.baseline, was.loadedTo, wanted.loadedFrom})
	if !fits {
		return op.Errorf(op.Overflow, "%s is %d, and would overflow with the imported number", target(o), before)
	}
	if again && after < before && !o.Flags.Has(op.Lower) {
		return nil
	}
	o.Value = after
	if err := boundsOf(o).checkMove(o, s.reserved(k, at)); err != nil {
		return err
	}
	if o.Changed = true; o.Code == op.TryBaseline && k.rule.MaxKeys == 0 && k.holds == 0 {
		return nil // nothing further could refuse it
	}
	if err := s.bringIn(k, o); err != nil {
		return err
	}
	s.putOrigin(k, at, wanted)
	s.store(k, at, change{before: before, after: after, existed: existed})
	if k.spilled {
		s.save(k) // which a change to an entry alone does not
	}
	return nil
}

// comesTooLate reports whether what an op brings in has expired on its way.
func (s *Step) comesTooLate(o *op.Op) bool { return o.Flags.Has(op.ExpiresAt) && o.Expiry <= s.now }

// bringIn makes the op's key exist, with the op's expiry if it has one. The caller must save it.
func (s *Step) bringIn(k *key, o *op.Op) *op.Error {
	if o.Flags.Has(op.ExpiresAt) && o.Expiry != k.expiresAt {
		if err := s.refuseIfHeld(k, spot{}); err != nil {
			return err
		}
		s.setExpiry(k, o.Expiry)
	}
	return s.ensure(k, o.Kind)
}

// balance sums in 128 bits, since only the result has to fit an int64.
func balance(plus [4]int64, minus [3]int64) (total int64, fits bool) {
	var high int64
	var low, carry uint64
	for _, n := range plus {
		low, carry = bits.Add64(low, uint64(n), 0)
		high += n>>63 + int64(carry)
	}
	for _, n := range minus {
		low, carry = bits.Sub64(low, uint64(n), 0)
		high -= n>>63 + int64(carry)
	}
	return int64(low), high == int64(low)>>63
}
