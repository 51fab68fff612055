package sql

import (
	"context"
	"runtime"
	"sync"

	"github.com/reckon/reckon/internal/cell"
)

// A shared read has no more names in all than one trip takes.
const (
	maxSharedNames = 100
	maxSharers     = maxTripStatements * maxStatementCells / maxSharedNames
)

// A sharedRead is one transaction that answers the small queries of several callers.
type sharedRead struct {
	selects []statement
	heads   heads
	done    chan struct{}
	err     error
}

// sharing holds the read that can still be joined, if any.
type sharing struct {
	mu   sync.Mutex
	open *sharedRead
}

// ReadShared is Read, but small queries that come at one moment share a transaction. A page of
// keys asks each partition for a few cells, and a round trip costs both ends far more than
// those do. The query's names must never change, since a caller that gives up leaves them in use.
func (db *DB) ReadShared(ctx context.Context, space Space, query cell.Query) (Head, cell.Answer, error) {
	if len(query.Spans) > 0 || len(query.Names) == 0 || len(query.Names) > maxSharedNames {
		return db.Read(ctx, space, query)
	}
	values := make(map[string][]byte, len(query.Names))
	read, first := db.sharing.join(db.dialect.selectNames(space, query.Names, values))
	if first {
		runtime.Gosched() // lets in those who are ready to run, and waits for no others
		db.sharing.shut(read)
		read.err = db.view(ctx, db.reads, append(read.selects, read.heads.selectWhere("TRUE"))...)
		close(read.done)
	}
	select {
	case <-read.done:
	case <-ctx.Done():
		return Head{}, cell.Answer{}, ctx.Err()
	}
	switch {
	case read.err != nil && len(read.selects) > 1:
		return db.Read(ctx, space, query) // the cause may be another's damaged cell, or its deadline
	case read.err != nil:
		return Head{}, cell.Answer{}, read.err
	}
	answer := cell.Answer{Values: make([][]byte, len(query.Names))}
	for i, name := range query.Names {
		answer.Values[i] = values[string(name)]
	}
	head, err := read.heads.of(space)
	return head, answer, err
}

// join adds a statement to the open read. Whoever is first must shut that, and run it.
func (s *sharing) join(selectNames statement) (read *sharedRead, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first = s.open == nil || len(s.open.selects) == maxSharers; first {
		s.open = &sharedRead{heads: heads{}, done: make(chan struct{})}
	}
	s.open.selects = append(s.open.selects, selectNames)
	return s.open, first
}

func (s *sharing) shut(read *sharedRead) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == read {
		s.open = nil
	}
}
