package ledger

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// A span is the arguments of a range read.
type span struct {
	from, to string
	limit    int
}

// wants is what the apply step asked for and memory could not answer.
type wants struct {
	cells cell.List
	spans []span
}

func (w *wants) cell(name []byte) { w.cells = w.cells.Append(name, nil) }

func (w *wants) span(s span) { w.spans = append(w.spans, s) }

// loads is what one group has read from the store. It stays true for as long
// as the group counts among the ledger's loaders: see awaitLoaders.
type loads struct {
	cells []cell.Cell
	spans map[span][]cell.Cell
}

func (f *loads) span(s span) (cells []cell.Cell, ok bool) {
	if f != nil {
		cells, ok = f.spans[s]
	}
	return cells, ok
}

// runRest runs the ops that run has left, going to the store for as many rounds
// as they need. It is called with the lock held, and lets go of it meanwhile.
func (l *Ledger) runRest(ops []op.Op, full *op.Error) (seen Position) {
	refusal := l.persevere(func() bool {
		var reached Position
		ops, reached = l.run(ops, full)
		seen = max(seen, reached)
		return len(ops) == 0
	})
	if refusal != nil {
		op.Refuse(ops, refusal)
	}
	return seen
}

func (l *Ledger) fetch(wanted wants, into *loads) error {
	var names [][]byte
	for c := range wanted.cells.All() {
		names = append(names, c.Name)
	}
	if len(names) > 0 {
		slices.SortFunc(names, bytes.Compare)
		names = slices.CompactFunc(names, bytes.Equal)
		values, err := l.options.Store.Load(names)
		if err != nil {
			return fmt.Errorf("load %d cells: %w", len(names), err)
		}
		for i, name := range names {
			into.cells = append(into.cells, cell.Cell{Name: name, Value: values[i]})
		}
	}
	for _, s := range wanted.spans {
		if _, ok := into.spans[s]; ok {
			continue
		}
		list, err := l.options.Store.Range([]byte(s.from), []byte(s.to), s.limit)
		if err != nil {
			return fmt.Errorf("read a range: %w", err)
		}
		into.spans[s] = slices.AppendSeq(make([]cell.Cell, 0, list.Len()), list.All())
		l.sortBirths(cell.Family(s.from[0]))
	}
	return nil
}

// awaitLoaders waits for everyone who may have read the store before now.
//
// A loader's answer goes stale only if the cell is then changed, checkpointed
// and dropped from memory, for while it is in memory the table wins. So a
// checkpoint calls this between writing cells and letting them be dropped.
// Loaders that start later do not wait, and no cell needs a pin.
func (l *Ledger) awaitLoaders() {
	l.mu.Lock()
	earlier := l.loaders
	l.loaders = new(sync.WaitGroup)
	l.mu.Unlock()
	earlier.Wait()
}
