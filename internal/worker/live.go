package worker

import (
	"bytes"
	"sync"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/ledger"
)

// liveCellBytes is about what a live cell takes, beyond its name and value.
const liveCellBytes = 128

// live is the cells that have changed since the last checkpoint: what the live
// hash in Redis is to hold. It learns of them as the ledger's Journal, which
// need keep nothing, since the log does.
type live struct {
	store *store

	mu    sync.Mutex
	cells map[string]*liveCell
	bytes int64
	// checkpoint is the offset after which the cells have changed.
	checkpoint int64
	// The cells that have changed, and the names that have left, since the last
	// take. Neither is kept while there is no hash to bring up to date.
	following bool
	changed   []*liveCell
	trimmed   [][]byte
}

type liveCell struct {
	cell.Cell
	changedAt ledger.Position
	listed    bool // in changed
}

func newLive(s *store) *live {
	return &live{store: s, cells: map[string]*liveCell{}, checkpoint: s.head().Position.Offset}
}

func (l *live) Append(position ledger.Position, record []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for change := range ledger.RecordChanges(record) {
		c := l.cells[string(change.Name)]
		if c == nil {
			c = &liveCell{Cell: cell.Cell{Name: bytes.Clone(change.Name)}}
			l.cells[string(c.Name)] = c
			l.bytes += int64(2*len(c.Name) + liveCellBytes)
		}
		l.bytes += int64(len(change.Value) - len(c.Value))
		c.Value, c.changedAt = bytes.Clone(change.Value), position
		if l.following && !c.listed {
			c.listed, l.changed = true, append(l.changed, c)
		}
	}
	return nil
}

func (l *live) Read(ledger.Position, func(ledger.Position, []byte) error) error { return nil }

// Trim follows a checkpoint. It spares the cells that have changed since that was cut.
func (l *live) Trim(through ledger.Position) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checkpoint = l.store.head().Position.Offset
	for name, c := range l.cells {
		if c.changedAt > through {
			continue
		}
		delete(l.cells, name)
		l.bytes -= int64(2*len(c.Name) + len(c.Value) + liveCellBytes)
		if c.listed = false; l.following {
			l.trimmed = append(l.trimmed, c.Name)
		}
	}
	return nil
}

func (l *live) size() (cells int, bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.cells), l.bytes
}

// An update is what brings a live hash up to date.
type update struct {
	changed    []cell.Cell
	trimmed    [][]byte
	checkpoint int64
}

// take returns what has happened since the last take or, after forget, all the cells.
func (l *live) take() update {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := update{checkpoint: l.checkpoint}
	if !l.following {
		for _, c := range l.cells {
			c.listed, u.changed = false, append(u.changed, c.Cell)
		}
	}
	for _, c := range l.changed {
		if c.listed {
			c.listed, u.changed = false, append(u.changed, c.Cell)
		}
	}
	// A cell that has left and come back stays. Its cache key goes when it next leaves.
	for _, name := range l.trimmed {
		if l.cells[string(name)] == nil {
			u.trimmed = append(u.trimmed, name)
		}
	}
	l.following, l.changed, l.trimmed = true, nil, nil
	return u
}

// forget says that it is no longer known what the live hash holds.
func (l *live) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.following, l.changed, l.trimmed = false, nil, nil
}
