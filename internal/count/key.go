package count

import (
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A key is a header being worked on.
type key struct {
	header
	name []byte // of the header's cell
	rule *config.Rule
}

func (k *key) text() []byte { return k.name[1:] }

// expect refuses a key that exists and is not of the given kind.
func (k *key) expect(kind op.Kind) *op.Error {
	if kind == op.Any || k.kind == kind || !k.exists() {
		return nil
	}
	return k.wrongKind(kind)
}

func (k *key) wrongKind(wanted op.Kind) *op.Error {
	err := op.Errorf(op.WrongKind, "%q holds a %s, not a %s", k.text(), k.kind, wanted)
	err.Holds = k.kind
	return err
}

// A spot is where in a key a number is: an entry of a collection, or with
// another kind the key itself.
type spot struct {
	kind op.Kind
	name []byte
}

func spotOf(o *op.Op) spot { return spot{o.Kind, o.Field} }

func (at spot) isField() bool { return at.kind == op.Hash }

// open reads a key's header. An expired key reads as absent; a write also
// removes it, but a read must work when nothing can be written. Every write
// starts here, so this is where mirrors learn of it.
func (s *Step) open(text []byte, rule *config.Rule, forWrite bool) *key {
	k := &s.key
	k.name, k.rule = AppendHeaderName(k.name[:0], text), rule
	if forWrite && len(rule.Sources) > 0 {
		s.post(k)
	}
	k.decode(s.cells.Get(k.name))
	if k.expired(s.now) {
		if s.metExpired = true; forWrite {
			s.remove(k)
		}
		k.header = header{}
	}
	return k
}

// ensure makes a key exist, empty, if it does not. The caller must save it.
func (s *Step) ensure(k *key, kind op.Kind) *op.Error {
	if k.exists() {
		return nil
	}
	if keys := s.countKey(k.rule, +1); keys > k.rule.MaxKeys {
		return op.Errorf(op.TooManyKeys, "%q would be one key too many: the rule for %q has max_keys = %d",
			k.text(), k.rule.Prefix, k.rule.MaxKeys)
	}
	s.bump(keyCountName, +1)
	k.kind = kind
	return nil
}

// countKey keeps the number of keys under a rule that caps it, and returns it; otherwise 0.
func (s *Step) countKey(rule *config.Rule, delta int64) int64 {
	if rule.MaxKeys == 0 {
		return 0
	}
	return s.bump(ruleKeysPrefix+rule.Prefix, delta)
}

func (s *Step) save(k *key) {
	s.value = k.append(s.value[:0])
	s.cells.Put(k.name, s.value)
}

// remove deletes a key that exists. Its other cells are swept later.
func (s *Step) remove(k *key) {
	if k.expired(s.now) {
		s.noteExpired(k)
	}
	s.setExpiry(k, 0)
	if k.incarnation != 0 {
		s.fileOrphans(k.incarnation, owner{k.text(), spot{kind: k.kind}})
	}
	s.unrankKey(k)
	s.countKey(k.rule, -1)
	s.bump(keyCountName, -1)
	s.cells.Put(k.name, nil)
	k.header = header{}
}

// incarnate returns the key's incarnation, giving it one if need be. The caller must save it.
func (s *Step) incarnate(k *key) uint64 {
	if k.incarnation == 0 {
		k.incarnation = s.newIncarnation()
	}
	return k.incarnation
}

func (s *Step) newIncarnation() uint64 { return uint64(s.bump(incarnationName, +1)) }

func (s *Step) delete(k *key, o *op.Op) *op.Error {
	at := spotOf(o)
	if err := s.refuseIfHeld(k, at); err != nil {
		return err
	}
	if o.Kind == op.Any {
		o.Found = k.exists()
	} else {
		o.Prior, o.Found = s.read(k, at)
	}
	if o.Found && o.Kind == op.MemberSet {
		s.noteWithdrawn(k, at.name)
	}
	switch o.Changed = o.Found; {
	case !o.Found:
	case !o.Kind.IsCollection() || k.number == 1: // as in Redis, the last entry takes the key with it
		s.remove(k)
	case at.isField():
		s.forgetField(k, at, o.Prior)
		s.deleteEntry(k, at.name)
	default:
		s.noteChange(k, at, change{before: k.number, after: k.number - 1, existed: true, at: s.timeOf(o)})
		s.deleteEntry(k, at.name)
	}
	o.Value = k.number
	return nil
}

func (s *Step) count(k *key, o *op.Op) *op.Error {
	o.Value, o.Found, o.Holds = k.number, k.exists(), k.kind
	switch k.kind {
	case op.Hash:
		return s.list(k, o)
	case op.Sketch:
		o.Value, o.Estimated = s.countSketchOf(k)
	case op.MemberSet:
		if o.Flags.Has(op.WithMember) {
			_, o.HasMember = s.entry(k, o.Field)
		}
	}
	return nil
}
