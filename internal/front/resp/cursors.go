package resp

import (
	"bytes"
	"container/list"
	"math/rand/v2"
	"sync"
)

// maxCursors is how many unused cursors a server remembers, and as many used ones.
const maxCursors = 16 << 10

// cursorSpace keeps cursors exact in clients whose numbers are doubles.
const cursorSpace = 1 << 53

// A cursorTable stands numbers, which clients expect, for the positions in key
// order that scans have reached. It is shared, since a pooled client may go on
// from another connection. The numbers are random, so that a cursor from before
// a restart is unknown rather than mistaken for another.
type cursorTable struct {
	limit int

	mu   sync.Mutex
	byID map[uint64]*cursor
	// A used cursor is kept only for a retry. It ages apart from the unused
	// ones, or one fast scan would push out the cursor of a slow one.
	unused, used list.List
}

type cursor struct {
	id       uint64
	position []byte
	queue    *list.List
	place    *list.Element
}

func newCursorTable(limit int) *cursorTable {
	return &cursorTable{limit: limit, byID: make(map[uint64]*cursor)}
}

// issue returns a new cursor for a position.
func (t *cursorTable) issue(position []byte) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		if id := rand.Int64N(cursorSpace); id != 0 && t.byID[uint64(id)] == nil {
			issued := &cursor{id: uint64(id), position: bytes.Clone(position)}
			t.byID[issued.id] = issued
			t.push(&t.unused, issued)
			return id
		}
	}
}

// position returns where a cursor stands. Cursor 0 is the start.
func (t *cursorTable) position(id uint64) (position []byte, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.byID[id]
	if found == nil {
		return nil, id == 0
	}
	found.queue.Remove(found.place)
	t.push(&t.used, found)
	return found.position, true
}

func (t *cursorTable) push(queue *list.List, c *cursor) {
	c.queue, c.place = queue, queue.PushBack(c.id)
	if queue.Len() > t.limit {
		oldest, _ := queue.Remove(queue.Front()).(uint64)
		delete(t.byID, oldest)
	}
}
