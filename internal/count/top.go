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
	if o.From == 0 {
		o.Listing = &op.Listing{Entries: s.topOfBoard(rule, spotOf(o), int(o.Amount))}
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
	o.Listing = &op.Listing{Entries: s.topOfDays(rule, spotOf(o), from, min(to, s.lastDate()), int(o.Amount))}
	return s.countListed(o, o.Amount)
}

// readRank returns the value in a rank's name, and appends its key to dst.
func readRank(dst []byte, prefix string, board, name []byte) (key []byte, value int64) {
	name = name[len(board):]
	return append(append(dst, prefix...), name[8:]...), descending(int64(binary.BigEndian.Uint64(name)))
}

// topOfBoard returns the first true ranks of the board for all time.
func (s *Step) topOfBoard(rule *config.Rule, at spot, limit int) []op.Entry {
	s.name = appendBoard(binary.AppendUvarint(append(s.name[:0], byte(memoTop)), uint64(limit)), rule.Prefix, at, allTime)
	leaders, ok := s.memos().Recall(s.name)
	if !ok {
		var until int64
		leaders, until = s.findLeaders(rule, at, limit)
		s.memos().Remember(leaders, until)
	}
	entries := make([]op.Entry, 0, min(limit, len(leaders)/8))
	for rest := reader(bytes.Clone(leaders)); len(rest) > 0; {
		entries = append(entries, op.Entry{Name: rest.text(), Value: int64(rest.uint64())})
	}
	return entries
}

// findLeaders packs those ranks' keys and values, and says when the first of them expires.
func (s *Step) findLeaders(rule *config.Rule, at spot, limit int) (leaders []byte, until int64) {
	board := appendBoard(nil, rule.Prefix, at, allTime)
	leaders, until = make([]byte, 0, 24*min(limit, 128)), forever
	var text []byte
	s.each(board, cell.PrefixEnd(board), limit, func(c cell.Cell) bool {
		var value int64
		text, value = readRank(text[:0], rule.Prefix, board, c.Name)
		k := s.open(text, rule, false)
		if now, belongs := s.ranked(k, at, allTime); belongs && now == value {
			leaders = binary.LittleEndian.AppendUint64(cell.AppendText(leaders, text), uint64(value))
			until = min(until, cmp.Or(k.expiresAt, forever))
			limit--
		}
		return limit > 0
	})
	return leaders, until
}

// topOfDays ranks sums over days by Fagin's threshold algorithm. It reads down
// each day's board and sums the keys that it meets, until enough of them reach
// the most that a key further down on every board could have.
func (s *Step) topOfDays(rule *config.Rule, at spot, from, to config.Date, limit int) (entries []op.Entry) {
	var boards [][]byte
	for date := from; date <= to; date++ {
		boards = append(boards, appendBoard(nil, rule.Prefix, at, date))
	}
	cursors := slices.Clone(boards)
	met := map[string]bool{}
	for depth := limit; ; depth *= 2 {
		threshold, more := int64(0), false
		for i, board := range boards {
			if cursors[i] == nil {
				continue
			}
			var ranks []cell.Cell
			// Each pass starts at the top again. The place where the last one ended moves
			// with every write, so the store's answer for it would never be the one needed.
			ranks, cursors[i] = s.cells.Range(board, cell.PrefixEnd(board), depth)
			for _, c := range ranks {
				if text, _ := readRank(nil, rule.Prefix, board, c.Name); !met[string(text)] {
					met[string(text)] = true
					if total := s.sumOfDays(s.subject(s.open(text, rule, false), at), from, to); total != 0 {
						entries = append(entries, op.Entry{Name: text, Value: total})
					}
				}
			}
			if cursors[i] != nil {
				_, next := readRank(nil, rule.Prefix, board, cursors[i])
				threshold, _ = sum(threshold, max(next, 0)) // a key may be absent from the board
				more = true
			}
		}
		slices.SortFunc(entries, func(a, b op.Entry) int {
			return cmp.Or(cmp.Compare(b.Value, a.Value), bytes.Compare(a.Name, b.Name))
		})
		entries = entries[:min(limit, len(entries))]
		if !more || s.cells.Missing() || len(entries) == limit && entries[limit-1].Value >= threshold {
			return entries
		}
	}
}

func (s *Step) sumOfDays(subject uint64, from, to config.Date) (total int64) {
	for date := from; date <= to; date++ {
		total, _ = sum(total, s.dayTotal(subject, date))
	}
	return total
}
