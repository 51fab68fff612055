package ledger

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/table"
)

// warmCells is how many stored cells are brought into memory in one hold of the lock.
const warmCells = 2048

// recover replays the journal over the store, and makes a start on warming
// memory. It returns where that is to go on from.
func (l *Ledger) recover() (warmFrom []byte, err error) {
	stored, err := l.options.Store.Committed()
	if err != nil {
		return nil, fmt.Errorf("read the store's position: %w", err)
	}
	// The record at the store's own position is read too. It holds the time,
	// and shows that this journal reaches as far as the store.
	next := max(stored, 1)
	l.open = newBatch(next, nil, new(recentChanges))
	err = l.options.Journal.Read(next, func(position Position, record []byte) error {
		if position != next {
			return missingRecord(next)
		}
		next++
		l.now, l.open.position = recordTime(record), next
		l.durable.Store(uint64(position))
		if position == stored {
			return nil
		}
		return l.replay(record)
	})
	if err == nil && next == stored {
		err = missingRecord(stored)
	}
	if err != nil {
		return nil, fmt.Errorf("replay the journal: %w", err)
	}
	if ahead := time.UnixMilli(l.now).Sub(l.options.Now()); ahead > time.Minute {
		l.options.Logger.Warn("the clock is behind the last write, and nothing expires until it catches up", "behind", ahead)
	}
	return l.warm([]byte{byte(cell.First)})
}

func missingRecord(position Position) error {
	return fmt.Errorf("record %d is missing, so counts would be wrong; restore the whole data directory from a copy", position)
}

func (l *Ledger) replay(record []byte) (err error) {
	l.stats.JournalBytes += int64(len(record))
	l.prefetched(RecordChanges(record), func(hash uint64, c *Change) {
		if c.Offset == 0 {
			l.put(hash, c.Name, c.Value, table.Place{})
		} else if err == nil {
			err = l.replayPatch(hash, c)
		}
	})
	if l.reclaim(); err == nil && l.memoryBytes() > l.options.MemoryBytes {
		return l.Checkpoint(context.Background())
	}
	return err
}

// replayPatch patches whatever the cell holds. The store may have it from a
// later time, in a shape that the patch makes no sense for; but then the
// change that gave it that shape is further on in the journal.
func (l *Ledger) replayPatch(hash uint64, c *Change) error {
	if _, _, known := l.table.Get(hash, c.Name); !known {
		values, err := l.options.Store.Load([][]byte{c.Name})
		if err != nil {
			return fmt.Errorf("read the store: %w", err)
		}
		l.table.Fill(hash, c.Name, values[0])
	}
	l.table.Patch(hash, c.Name, c.Offset, c.Value)
	return nil
}

// prefetched calls each for many changes, having fetched their places in the table ahead.
func (l *Ledger) prefetched(changes iter.Seq[Change], each func(hash uint64, c *Change)) {
	var waiting [64]Change
	var hashes [len(waiting)]uint64
	count := 0
	drain := func() {
		l.table.Prefetch(hashes[:count])
		for i := range waiting[:count] {
			each(hashes[i], &waiting[i])
		}
		count = 0
	}
	for c := range changes {
		waiting[count], hashes[count] = c, l.table.Hash(c.Name)
		if count++; count == len(waiting) {
			drain()
		}
	}
	drain()
}

// warmLoop brings the store into memory for as long as it fits. If all of it
// does, an op on a new key never has to ask the store.
func (l *Ledger) warmLoop(ctx context.Context, from []byte) {
	if from == nil {
		return
	}
	for from != nil && ctx.Err() == nil {
		var err error
		if from, err = l.warm(from); err != nil {
			l.options.Logger.Error("cannot read the store ahead of need", "error", err)
		}
	}
	l.settled()
}

// warm loads the next few stored cells, and returns where to go on from, or nil.
func (l *Ledger) warm(from []byte) (next []byte, err error) {
	l.mu.Lock()
	loaders := l.loaders
	loaders.Add(1)
	l.mu.Unlock()
	defer loaders.Done()

	cells, err := l.options.Store.Range(from, []byte{byte(cell.End)}, warmCells)
	if err != nil {
		return nil, fmt.Errorf("read the store: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.overflowed || l.memoryBytes() > l.options.MemoryBytes*7/8 {
		l.overflow()
		return nil, nil
	}
	count := 0
	l.prefetched(changesIn(cells), func(hash uint64, c *Change) {
		l.table.Fill(hash, c.Name, c.Value)
		count, next = count+1, c.Name
	})
	if count < warmCells {
		l.table.MarkComplete()
		return nil, nil
	}
	return cell.After(next), nil
}
