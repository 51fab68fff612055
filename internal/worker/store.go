package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

const (
	loadTimeout = 30 * time.Second
	// checkpointTimeout allows for the millions of cells that pile up in an outage.
	checkpointTimeout = 10 * time.Minute
)

var errOtherCheckpoint = errors.New("the stored checkpoint is not this worker's: another has stored one, or the database has gone back")

// store is a partition's space in SQL, as a ledger.Store. Memory holds only
// what has changed since one checkpoint, so it goes with no other: a load or
// a write that finds another one stored ends the tenure.
type store struct {
	ctx   context.Context //nolint:containedctx // a ledger.Store's calls take none; it is the tenure's
	end   context.CancelCauseFunc
	db    *sql.DB
	space sql.Space

	mu sync.Mutex
	// stored is the last checkpoint, and cut the one being made.
	stored, cut sql.Head
}

func (s *store) head() sql.Head {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored
}

func (s *store) cutAt(position wire.Position, now int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut = sql.Head{Position: position, Time: now, Commit: rand.Uint64(), Rules: s.stored.Rules}
}

// check ends the tenure unless found is its own checkpoint, as of now or of an earlier moment.
func (s *store) check(found, earlier sql.Head) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case found.Rules != s.stored.Rules:
		s.end(sql.ErrOtherRules)
	case found.Commit != earlier.Commit && found.Commit != s.stored.Commit && (found.Commit != s.cut.Commit || found.Commit == 0):
		s.end(errOtherCheckpoint)
	}
	return context.Cause(s.ctx)
}

// read waits out an outage, since the op that needs the cells cannot be refused.
func (s *store) read(query cell.Query) (cell.Answer, error) {
	for {
		earlier := s.head()
		ctx, cancel := context.WithTimeout(s.ctx, loadTimeout)
		found, answer, err := s.db.Read(ctx, s.space, query)
		if cancel(); err == nil {
			return answer, s.check(found, earlier)
		}
		if format.Unreadable(err) {
			s.end(err)
		}
		if !upkeep.Sleep(s.ctx, restartAfter) {
			return cell.Answer{}, context.Cause(s.ctx)
		}
	}
}

func (s *store) Load(names [][]byte) ([][]byte, error) {
	answer, err := s.read(cell.Query{Names: names})
	return answer.Values, err
}

func (s *store) Range(from, to []byte, limit int) (list cell.List, err error) {
	answer, err := s.read(cell.Query{Spans: []cell.Span{{From: from, To: to, Limit: limit}}})
	if err != nil {
		return nil, err
	}
	for _, c := range answer.Pages[0].Cells {
		list = list.Append(c.Name, c.Value)
	}
	return list, nil
}

// Write stores the cells, among them the marks, and their position in one transaction.
func (s *store) Write(cells cell.Sorted) error {
	ctx, cancel := context.WithTimeout(s.ctx, checkpointTimeout)
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	tx, err := s.db.Lock(ctx, s.space)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	s.mu.Lock()
	stored, cut := s.stored, s.cut
	s.mu.Unlock()
	if err := s.check(tx.Head, stored); err != nil {
		return err
	}
	if err := tx.Write(ctx, cells); err != nil {
		return err
	}
	if err = tx.Commit(ctx, cut); errors.Is(err, sql.ErrUnknown) {
		s.end(err)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = cut
	return nil
}

// The ledger's own positions start afresh with each tenure. The log's are what is stored.

func (s *store) Commit(ledger.Position) error { return nil }

func (s *store) Committed() (ledger.Position, error) { return 0, nil }
