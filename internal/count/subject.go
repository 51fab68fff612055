package count

import (
	"bytes"
	"fmt"
	"time"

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

// allTime stands where a date would, for what is not of one day.
const allTime config.Date = 0

func oldestKept(today config.Date, days int) config.Date { return today - config.Date(days) }

func minuteOf(t time.Time) uint32 { return uint32(max(t.Unix()/60, 0)) }

// An hour is a config.Hour in the units that ops use.
type hour struct {
	start, end int64
	date       config.Date
}

// hourOf asks the calendar only about once an hour, since nearly all times are now.
func (s *Step) hourOf(at int64) hour {
	if s.hour.start <= at && at < s.hour.end {
		return s.hour
	}
	found := s.config.Calendar.Hour(time.UnixMilli(at))
	h := hour{found.Start.UnixMilli(), found.End.UnixMilli(), found.Date}
	if at == s.now {
		s.hour = h
	}
	return h
}

func (s *Step) today() config.Date { return s.hourOf(s.now).date }

// dates returns the days that a read asks for, unless they reach back past the last keptDays.
func (s *Step) dates(o *op.Op, what string, keptDays int) (from, to config.Date, err *op.Error) {
	today := s.today()
	if oldest := oldestKept(today, keptDays); o.From < oldest {
		return 0, 0, op.Errorf(op.NotKept, "the oldest day of %s kept for %q is %s, and from is %s", what, o.Key, oldest, o.From)
	}
	if o.To == 0 {
		return o.From, max(today, o.From), nil
	}
	return o.From, o.To, nil
}

// lastDate is the last date on which anything can have been counted.
func (s *Step) lastDate() config.Date { return s.today() + config.Date(maxAhead/config.Day) + 1 }

// notKept refuses a read for which a rule needs a setting, and shows the rule to write.
func notKept(what string, prefix []byte, rule *config.Rule, setting string) *op.Error {
	lines := fmt.Sprintf("[[rule]] prefix = %q, %s = true", prefix, setting)
	if rule.Prefix == string(prefix) && rule.Prefix != "" {
		return op.Errorf(op.NotKept, "%s; add %s = true to its rule in the config file, and restart: %s", what, setting, lines)
	}
	// The longest prefix wins whole, so a new rule has to say the present one's settings again.
	for _, present := range rule.Settings() {
		if present != setting+" = true" {
			lines += ", " + present
		}
	}
	return op.Errorf(op.NotKept, "%s; add this rule to the config file, a setting a line, and restart: %s", what, lines)
}
