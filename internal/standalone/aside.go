package standalone

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/wire"
)

const (
	shownSetAside = 20
	// setAsideInterval is the pause between reads of the stored notes, which a range read sees only after a checkpoint.
	setAsideInterval = time.Minute
)

// setAside keeps, for the status, the latest writes that relays had acknowledged and the node could not apply.
type setAside struct {
	mu sync.Mutex
	// byName is by the name of the note's cell, which sorts by time.
	byName map[string]node.SetAside
}

// add takes a note, unless it is known. Of more than a page it keeps the latest.
func (s *setAside) add(name, note []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.byName[string(name)]; known {
		return
	}
	if s.byName == nil {
		s.byName = map[string]node.SetAside{}
	}
	s.byName[string(name)] = receive.SummariseSetAside(0, note)
	if len(s.byName) > 2*receive.SetAsidePage {
		for _, old := range slices.Sorted(maps.Keys(s.byName))[:receive.SetAsidePage] {
			delete(s.byName, old)
		}
	}
}

func (s *setAside) status() *node.SetAsideStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.Sorted(maps.Keys(s.byName))
	status := &node.SetAsideStatus{Writes: int64(min(len(names), receive.SetAsidePage)), Latest: []node.SetAside{}}
	for _, name := range names[max(len(names)-shownSetAside, 0):] {
		status.Latest = append(status.Latest, s.byName[name])
	}
	return status
}

// noteSetAside takes the notes that a batch has just left.
func (e *engine) noteSetAside(notes []op.Op) {
	notes = slices.DeleteFunc(notes, func(note op.Op) bool { return !bytes.HasPrefix(note.ID, wire.UnappliedPrefix()) })
	for _, note := range notes[max(len(notes)-receive.SetAsidePage, 0):] {
		e.setAside.add(count.NoteName(note.ID), note.Visitor)
	}
	if len(notes) > 0 {
		e.logger.Warn("set aside writes that a relay had acknowledged", "writes", len(notes), "first", wire.UnappliedIn(notes[0].Visitor).Reason)
	}
}

// readSetAside finds the notes from before the start.
func (e *engine) readSetAside(ctx context.Context) (time.Duration, error) {
	span := receive.SetAsideSpan()
	return setAsideInterval, e.ledger.Transact(ctx, false, func(cells ledger.Cells, _ int64, _ *op.Error) {
		notes, _ := cells.Range(span.From, span.To, span.Limit)
		for _, note := range notes {
			e.setAside.add(note.Name, count.NoteIn(note.Value))
		}
	})
}
