package strong

import (
	"bytes"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
)

// Two short cuts spare a busy node its reads. It keeps the cells of its last
// groups, which are right for as long as the head shows no other commit. And it
// takes a large group's ids for new, which nearly all are: inserting their rows
// proves that, and if it fails the group runs again, with lookups.

const (
	// maxKnownBytes is where the cells of earlier groups are dropped.
	maxKnownBytes = 1 << 20
	// minGuessed is the fewest ids whose lookup costs enough to be worth a wrong guess.
	minGuessed = 32
	// waryFor is how long ids are looked up after a wrong guess, since repeats come in bursts.
	waryFor = 10 * time.Second
)

// known is some of a space's cells, as of one commit.
type known struct {
	draft.Base
	commit uint64
	bytes  int
	// paged says that the base has pages, which are not kept up with changes.
	paged bool
	// guessed are the cells that the running group has taken to be absent.
	guessed [][]byte
}

// at returns what is known as of a commit, which may be nothing. k may be nil.
func (k *known) at(commit uint64) *known {
	if k == nil || k.commit != commit || k.paged || k.bytes > maxKnownBytes {
		return &known{commit: commit}
	}
	k.guessed = nil
	return k
}

func (k *known) add(query cell.Query, answer cell.Answer) {
	k.bytes += k.Add(query, answer)
	k.paged = k.paged || len(query.Spans) > 0
}

// guess takes the units' ids for new.
func (k *known) guess(units [][]op.Op) {
	var names [][]byte
	for _, unit := range units {
		for i := range unit {
			if name := count.NewMemoryName(&unit[i]); name != nil {
				if _, ok := k.Cell(name); !ok {
					names = append(names, name)
				}
			}
		}
	}
	if len(names) >= minGuessed {
		k.guessed = names
		k.add(cell.Query{Names: names}, cell.Answer{Values: make([][]byte, len(names))})
	}
}

func (k *known) isAbsent(name []byte) bool {
	value, ok := k.Cell(name)
	return ok && len(value) == 0
}

// unproven returns the guessed cells that some changes will not insert.
func (k *known) unproven(changes cell.Sorted) (names [][]byte) {
	for _, name := range k.guessed {
		at := changes.Search(name)
		if at == changes.Len() || !bytes.Equal(changes.At(at).Name, name) || len(changes.At(at).Value) == 0 {
			names = append(names, name)
		}
	}
	return names
}

// advance moves on to a commit of the node's own.
func (k *known) advance(commit uint64, changes cell.Sorted) {
	names, values := make([][]byte, changes.Len()), make([][]byte, changes.Len())
	for i := range names {
		c := changes.At(i)
		names[i], values[i] = c.Name, c.Value
	}
	k.add(cell.Query{Names: names}, cell.Answer{Values: values})
	k.commit = commit
}
