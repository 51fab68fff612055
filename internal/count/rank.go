package count

import (
	"encoding/binary"
	"math"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// A rank is a cell whose name puts a key in its place on a board: the list, from
// the largest down, of one prefix's keys, or one field of them, for a date or
// for all time. It is true while its owner has that value. Deleting a key does
// not wait for all its ranks to go, so whoever reads one checks it.

// appendBoard appends what the names of a board's ranks start with.
func appendBoard(dst []byte, prefix string, at spot, date config.Date) []byte {
	dst = append(binary.AppendUvarint(append(dst, byte(familyRank)), uint64(len(prefix))), prefix...)
	if dst = append(dst, format.Bits(at.isField())); at.isField() {
		dst = cell.AppendText(dst, at.name)
	}
	return binary.BigEndian.AppendUint32(dst, uint32(date))
}

// descending maps numbers to words that sort the other way round. It is its own inverse.
func descending(n int64) int64 { return n ^ math.MaxInt64 }

// readRank returns the value in a rank's name, and its key without the board's prefix.
func readRank(board, name []byte) (value int64, rest []byte) {
	name = name[len(board):]
	return descending(int64(binary.BigEndian.Uint64(name))), name[8:]
}

// putRank writes, or with an empty cell deletes, an owner's rank on each of its boards.
func (s *Step) putRank(rule *config.Rule, of owner, date config.Date, value int64, cell []byte) {
	for _, prefix := range rule.Rankings {
		s.name = binary.BigEndian.AppendUint64(appendBoard(s.name[:0], prefix, of.spot, date), uint64(descending(value)))
		s.name = append(s.name, of.key[len(prefix):]...)
		s.cells.Put(s.name, cell)
	}
}

// moveRank follows a change. A day's board leaves out those whose total is 0.
func (s *Step) moveRank(rule *config.Rule, of owner, date config.Date, c change) {
	if c.existed && c.before == c.after {
		return
	}
	if c.existed {
		s.putRank(rule, of, date, c.before, nil)
	}
	if c.after != 0 || date == allTime {
		s.putRank(rule, of, date, c.after, present)
	}
}

// noteExpiring says that the ranks of a key may outlast it.
func (s *Step) noteExpiring(k *key) {
	for _, prefix := range k.rule.Rankings {
		if name := s.expiringName(prefix); len(s.cells.Get(name)) == 0 {
			s.cells.Put(name, present)
		}
	}
}

func (s *Step) expiringName(prefix string) []byte {
	s.name = append(s.metaName(expiringPrefix), prefix...)
	return s.name
}

// mayBeStale reports whether a board's ranks have to be checked. A counter's or
// a set's for all time goes with its header, so only an expiry can leave it behind.
func (s *Step) mayBeStale(prefix string, at spot, date config.Date) bool {
	return at.isField() || date != allTime || len(s.cells.Get(s.expiringName(prefix))) > 0
}

// ranked returns the value with which a spot of a key belongs on a board, if it does.
func (s *Step) ranked(k *key, at spot, date config.Date) (value int64, belongs bool) {
	switch {
	case date != allTime:
		value = s.dayTotal(s.subject(k, at), date)
		return value, value != 0
	case !at.isField():
		return k.number, k.kind == op.Counter || k.kind == op.MemberSet
	case k.kind == op.Hash:
		return s.entry(k, at.name)
	}
	return 0, false
}

// unrankIfStale deletes a rank, unless its owner has been made anew with the same value.
func (s *Step) unrankIfStale(rule *config.Rule, of owner, date config.Date, value int64) {
	if len(rule.Rankings) == 0 {
		return
	}
	if now, belongs := s.ranked(s.open(of.key, rule, false), of.spot, date); !belongs || now != value {
		s.putRank(rule, of, date, value, nil)
	}
}

// unrankKey deletes the ranks that follow from a header alone. The sweep of its other cells does the rest.
func (s *Step) unrankKey(k *key) {
	switch {
	case len(k.rule.Rankings) == 0:
	case k.kind == op.Hash:
		for e := range k.inlineEntries() {
			s.putRank(k.rule, owner{k.text(), spot{op.Hash, e.name}}, allTime, e.value, nil)
		}
	default:
		s.putRank(k.rule, owner{key: k.text()}, allTime, k.number, nil)
	}
}

// rankKey writes all of a key's ranks.
func (s *Step) rankKey(k *key) {
	rank := func(at spot, value int64) {
		of := owner{k.text(), at}
		s.putRank(k.rule, of, allTime, value, present)
		s.eachDated(s.subject(k, at), childDay, 0, math.MaxUint32, func(c cell.Cell) {
			s.putRank(k.rule, of, config.Date(dateIn(c.Name)), numberIn(c.Value), present)
		})
	}
	if k.expiresAt != 0 {
		s.noteExpiring(k)
	}
	switch {
	case len(k.rule.Rankings) == 0 || k.kind == op.Sketch:
	case k.kind == op.Hash:
		for _, field := range s.entriesFrom(k, nil, math.MaxInt).Entries {
			rank(spot{op.Hash, field.Name}, field.Value)
		}
	default:
		rank(spot{}, k.number)
	}
}
