package count

import (
	"bytes"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A subject is the incarnation under which a counter's, a field's or a set's
// visitors and history are filed. A key uses its own. A field has one to itself,
// so that deleting the field ends them just as deleting a key does.

// An owner is the key, and the spot in it, that an incarnation or a rank belongs to.
type owner struct {
	key []byte
	spot
}

func (o owner) append(dst []byte) []byte {
	return cell.AppendText(append(cell.AppendText(dst, o.key), byte(o.kind)), o.name)
}

func (r *reader) owner() owner { return owner{r.text(), spot{op.Kind(r.byte()), r.text()}} }

// subject returns a spot's subject, or 0 if it has none.
func (s *Step) subject(k *key, at spot) uint64 {
	switch {
	case at.isField() && k.kind == op.Hash && k.incarnation != 0:
		return uint64(numberIn(s.cells.Get(s.childName(k.incarnation, childSubject, at.name))))
	case !at.isField() && k.isSubject:
		return k.incarnation
	}
	return 0
}

// ensureSubject is subject for a key that exists, making one if need be. It saves the key if it changes it.
func (s *Step) ensureSubject(k *key, at spot) uint64 {
	subject := s.subject(k, at)
	if subject != 0 {
		return subject
	}
	if subject = s.incarnate(k); at.isField() {
		subject = s.newIncarnation()
		s.putNumber(s.childName(k.incarnation, childSubject, at.name), int64(subject))
	} else {
		k.isSubject, at = true, spot{}
	}
	s.save(k)
	s.fileChore(s.now+config.Day.Milliseconds(), choreAge, subject, owner{k.text(), at}, nil)
	return subject
}

// forgetField ends the rank, the baseline, the visitors and the history of a field that is being deleted.
func (s *Step) forgetField(k *key, at spot, value int64) {
	s.putRank(k.rule, owner{k.text(), at}, allTime, value, nil)
	if k.incarnation != 0 && len(s.cells.Get(s.childName(k.incarnation, childBaseline, at.name))) > 0 {
		s.cells.Put(s.childName(k.incarnation, childBaseline, at.name), nil)
	}
	if subject := s.subject(k, at); subject != 0 {
		s.cells.Put(s.childName(k.incarnation, childSubject, at.name), nil)
		s.fileOrphans(subject, owner{k.text(), at})
	}
}

// age deletes the days that a subject's rule no longer keeps, and files its
// own next visit. A subject that has ended is left to its choreOrphans.
func (s *Step) age(subject uint64, of owner) (deleted int) {
	rule := s.config.Rule(of.key)
	if s.subject(s.open(of.key, rule, false), of.spot) != subject {
		return 0
	}
	today, due := s.today(), s.now+config.Day.Milliseconds()
	for _, old := range [...]struct {
		sort   childSort
		before uint32
	}{
		{childDaySketch, uint32(oldestKept(today, rule.KeepVisitors))},
		{childGaps, uint32(oldestKept(today, rule.KeepVisitors))},
		{childDay, uint32(oldestKept(today, rule.KeepHistory))},
		{childHour, minuteOf(s.config.Calendar.Start(oldestKept(today, rule.KeepHours())))},
		{childLoadedDay, uint32(oldestKept(today, rule.KeepHistory))},
		{childLoadedHour, minuteOf(s.config.Calendar.Start(oldestKept(today, rule.KeepHours())))},
	} {
		next := bytes.Clone(s.datedName(subject, old.sort, uint32(allTime)+1))
		end := bytes.Clone(s.datedName(subject, old.sort, old.before))
		// Until the next checkpoint, what earlier visits deleted reads as empty stretches.
		count := 0
		for count == 0 && next != nil {
			count, next = s.dropChildren(subject, of, next, end)
		}
		if deleted += count; next != nil {
			due = s.now + 1
		}
	}
	s.fileChore(due, choreAge, subject, of, nil)
	return deleted
}
