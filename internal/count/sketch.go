package count

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// A sketch key's members are in a cell of their own, so that changing the
// key's expiry does not journal 12 KB.
func (s *Step) sketchOf(k *key) sketch.Sketch {
	if k.incarnation == 0 {
		return nil
	}
	return s.cells.Get(s.childName(k.incarnation, childSketch, nil))
}

func (s *Step) countSketchOf(k *key) (members int64, estimated bool) {
	if k.incarnation == 0 {
		return 0, false
	}
	return s.countSketch(s.childName(k.incarnation, childSketch, nil))
}

// countSketch counts the sketch in a cell. A large one seldom changes, and so is worth a memo.
func (s *Step) countSketch(name []byte) (members int64, estimated bool) {
	if small := sketch.Sketch(s.cells.Get(name)); len(small) < memoFromBytes {
		return small.Count()
	}
	s.value = append(append(s.value[:0], byte(memoSketch)), name...)
	if estimate, ok := s.memos().Recall(s.value); ok {
		return numberIn(estimate), true
	}
	members, estimated = sketch.Sketch(s.cells.Get(name)).Count() // read again, as the memo's source
	s.memos().Remember(binary.AppendVarint(nil, members), forever)
	return members, estimated
}

func (s *Step) runSketch(k *key, o *op.Op) *op.Error {
	err := k.expect(op.Sketch)
	switch {
	case err != nil && (o.Code == op.Insert || o.Code == op.Registers):
		return err
	case o.Code == op.Insert:
		return s.insertIntoSketch(k, o)
	case o.Code == op.Registers:
		o.Listing = &op.Listing{Bytes: bytes.Clone(s.sketchOf(k))}
		return nil
	case o.Code == op.Union && err == nil && s.gatherErr == nil && s.gathered.Empty() && len(o.Visitor) == 0:
		o.Value, o.Estimated = s.countSketchOf(k)
		return nil
	}
	if s.gatherErr = cmp.Or(s.gatherErr, err); s.gatherErr == nil {
		s.gathered.Add(s.sketchOf(k))
		s.gathered.Add(o.Visitor)
	}
	if o.Code == op.Gather {
		return err
	}
	defer s.endGathering()
	switch {
	case s.gatherErr != nil:
		return s.gatherErr
	case o.Code == op.Union:
		o.Value, o.Estimated = s.gathered.Count()
		return nil
	case o.Code == op.Merge:
		return s.merge(k, o)
	}
	return unknownCode(o)
}

func (s *Step) endGathering() {
	s.gathered.Reset()
	s.gatherErr = nil
}

func (s *Step) ensureSketch(k *key, o *op.Op) *op.Error {
	if o.Found = k.exists(); o.Found {
		return nil
	}
	if err := s.ensure(k, op.Sketch); err != nil {
		return err
	}
	s.incarnate(k)
	s.save(k)
	return nil
}

func (s *Step) insertIntoSketch(k *key, o *op.Op) *op.Error {
	if err := s.ensureSketch(k, o); err != nil {
		return err
	}
	o.Changed = s.addToSketch(s.childName(k.incarnation, childSketch, nil), sketchHash(o, o.Field))
	return nil
}

// addToSketch reports whether the sketch in a cell changed.
func (s *Step) addToSketch(name []byte, hash uint64) bool {
	edit := sketch.Sketch(s.cells.Get(name)).Add(hash, s.value)
	switch {
	case len(edit.Bytes) == 0:
		return false
	case edit.Offset == 0:
		s.cells.Put(name, edit.Bytes)
	default:
		s.cells.Patch(name, edit.Offset, edit.Bytes)
	}
	s.value = edit.Bytes
	return true
}

func (s *Step) merge(k *key, o *op.Op) *op.Error {
	if err := s.ensureSketch(k, o); err != nil {
		return err
	}
	merged, name := s.gathered.Sketch(), s.childName(k.incarnation, childSketch, nil)
	if !bytes.Equal(merged, s.cells.Get(name)) {
		s.cells.Put(name, merged)
		o.Changed = true
	}
	return nil
}
