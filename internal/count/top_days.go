package count

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// Sums over days are ranked by a threshold algorithm, after Fagin. The tops of
// the days' boards bound every key's sum from above. Only the keys with the
// highest bounds are really summed, and the boards are read further down only
// if a key that is on none of their tops could still belong on the list.

// A contender is a key, without the prefix, that is at the top of some board.
type contender struct {
	rest []byte
	// lead is the most by which its sum can pass the threshold. A rank that is no longer true only adds to it.
	lead int64
}

func (s *Step) topOfDays(rule *config.Rule, at spot, from, to config.Date, limit int) []op.Entry {
	// Each pass starts at the top again. The place where the last one ended moves
	// with every write, so the store's answer for it would never be the one needed.
	for depth := limit; ; depth *= 8 {
		tops := make([]boardTop, 0, max(to-from+1, 0))
		for date := from; date <= to; date++ {
			tops = append(tops, s.boardTop(appendBoard(nil, rule.Prefix, at, date), depth))
		}
		if s.cells.Missing() {
			return nil
		}
		threshold, whole := int64(0), true
		for _, top := range tops {
			threshold, _ = sum(threshold, top.floor)
			whole = whole && top.whole
		}

		// The first round sums the likeliest keys, and each later one as many again.
		var leaders []op.Entry
		for rest, round := contenders(tops), limit; ; round *= 2 {
			for _, c := range rest[:min(round, len(rest))] {
				text := append([]byte(rule.Prefix), c.rest...)
				if total := s.sumOfDays(s.subject(s.open(text, rule, false), at), from, to); total != 0 {
					leaders = append(leaders, op.Entry{Name: text, Value: total})
				}
			}
			rest, leaders = rest[min(round, len(rest)):], highest(leaders, limit)
			reach := func(value int64) bool { return len(leaders) == limit && leaders[limit-1].Value >= value }
			if !whole && !reach(threshold) {
				break
			}
			if len(rest) == 0 || s.cells.Missing() {
				return leaders
			}
			if bound, _ := sum(threshold, rest[0].lead); reach(bound) {
				return leaders
			}
		}
	}
}

// A boardTop is the first ranks of a board.
type boardTop struct {
	board []byte
	ranks []cell.Cell
	// floor is the most that any other key has on the board. One that is absent has 0.
	floor int64
	whole bool
}

func (s *Step) boardTop(board []byte, depth int) boardTop {
	ranks, next := s.cells.Range(board, cell.PrefixEnd(board), depth)
	if next == nil {
		return boardTop{board, ranks, 0, true}
	}
	value, _ := readRank(board, next)
	return boardTop{board, ranks, max(value, 0), false}
}

// contenders returns the keys at the tops of boards, from the greatest lead down.
func contenders(tops []boardTop) []contender {
	ranks := 0
	for _, top := range tops {
		ranks += len(top.ranks)
	}
	// A map by the text itself would copy each key.
	all, byHash := make([]contender, 0, ranks), make(map[uint64]int, ranks)
	for _, top := range tops {
		for _, rank := range top.ranks {
			value, rest := readRank(top.board, rank.Name)
			hash := xxhash.Sum64(rest)
			i, met := byHash[hash]
			for ; met && !bytes.Equal(all[i].rest, rest); i, met = byHash[hash] {
				hash++
			}
			if !met {
				i, byHash[hash], all = len(all), len(all), append(all, contender{rest: rest})
			}
			all[i].lead, _ = sum(all[i].lead, max(value, top.floor)-top.floor)
		}
	}
	slices.SortFunc(all, func(a, b contender) int { return cmp.Compare(b.lead, a.lead) })
	return all
}

func highest(entries []op.Entry, limit int) []op.Entry {
	slices.SortFunc(entries, func(a, b op.Entry) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), bytes.Compare(a.Name, b.Name))
	})
	return entries[:min(limit, len(entries))]
}

func (s *Step) sumOfDays(subject uint64, from, to config.Date) (total int64) {
	for date := from; date <= to; date++ {
		total, _ = sum(total, s.dayTotal(subject, date))
	}
	return total
}
