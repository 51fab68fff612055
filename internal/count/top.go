package count

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

func (s *Step) top(o *op.Op) *op.Error {
	rule := s.config.Rule(o.Key)
	if !rule.Top || rule.Prefix != string(o.Key) {
		return notKept(fmt.Sprintf("no top list is kept for the prefix %q", o.Key), o.Key, rule, "top")
	}
	s.dependOnHolds()
	if o.From == 0 {
		o.Listing = &op.Listing{Entries: s.topOfBoard(rule, spotOf(o), allTime, int(o.Amount))}
		return s.countListed(o, o.Amount)
	}
	// The list is whole only for the days that all the rules under the prefix keep.
	keptDays := rule.KeepHistory
	for _, inner := range s.config.Rules() {
		if slices.Contains(inner.Rankings, rule.Prefix) {
			keptDays = min(keptDays, inner.KeepHistory)
		}
	}
	from, to, err := s.dates(o, "top lists", keptDays)
	if err != nil {
		return err
	}
	if from == to {
		o.Listing = &op.Listing{Entries: s.topOfBoard(rule, spotOf(o), from, int(o.Amount))}
	} else {
		o.Listing = &op.Listing{Entries: s.topOfDays(rule, spotOf(o), from, min(to, s.lastDate()), int(o.Amount))}
	}
	return s.countListed(o, o.Amount)
}

// topOfBoard returns the first true ranks of the board for one date, or for all time.
func (s *Step) topOfBoard(rule *config.Rule, at spot, date config.Date, limit int) []op.Entry {
	s.name = appendBoard(binary.AppendUvarint(append(s.name[:0], byte(memoTop)), uint64(limit)), rule.Prefix, at, date)
	leaders, ok := s.memos().Recall(s.name)
	if !ok {
		var until int64
		leaders, until = s.findLeaders(rule, at, date, limit)
		s.memos().Remember(leaders, until)
	}
	entries := make([]op.Entry, 0, min(limit, len(leaders)/8))
	for rest := reader(bytes.Clone(leaders)); len(rest) > 0; {
		entries = append(entries, op.Entry{Name: rest.text(), Value: int64(rest.uint64())})
	}
	return entries
}

// findLeaders packs those ranks' keys and values, and says when the first of them expires.
func (s *Step) findLeaders(rule *config.Rule, at spot, date config.Date, limit int) (leaders []byte, until int64) {
	board := appendBoard(nil, rule.Prefix, at, date)
	leaders, until = make([]byte, 0, 24*min(limit, 128)), forever
	mayBeStale := s.mayBeStale(rule.Prefix, at, date)
	var text []byte
	s.each(board, cell.PrefixEnd(board), limit, func(c cell.Cell) bool {
		value, rest := readRank(board, c.Name)
		if text = append(append(text[:0], rule.Prefix...), rest...); mayBeStale {
			k := s.open(text, rule, false)
			if now, belongs := s.ranked(k, at, date); !belongs || now != value {
				return true
			}
			until = min(until, cmp.Or(k.expiresAt, forever))
		}
		leaders = binary.LittleEndian.AppendUint64(cell.AppendText(leaders, text), uint64(value))
		limit--
		return limit > 0
	})
	return leaders, until
}
