package sql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
)

const (
	maxNameBytes = 1024
	// maxPieceBytes is exceeded only by a piece of one cell.
	maxPieceBytes = 1 << 20
)

// A piece is the changes of one round trip.
type piece struct {
	// put may replace rows, and added must not.
	put, added cellRows
	deleted    [][]byte
}

type cellRows struct {
	names, values [][]byte
	numbers       []sql.NullInt64
}

// Write stores cells, and deletes those whose values are empty. Their memory
// must not change before the transaction ends.
func (tx *Tx) Write(ctx context.Context, cells cell.Sorted) error {
	return tx.WriteTo(ctx, tx.space, cells)
}

// WriteTo is Write in another space, whose head it neither locks nor changes.
func (tx *Tx) WriteTo(ctx context.Context, space Space, cells cell.Sorted) error {
	return tx.write(ctx, space, cells, func([]byte) bool { return false })
}

// WriteKnowing is Write for a caller who can tell which cells are new, which
// are cheaper to store. If it is wrong, the transaction fails with an error that is NotNew.
func (tx *Tx) WriteKnowing(ctx context.Context, cells cell.Sorted, isNew func(name []byte) bool) error {
	return tx.write(ctx, tx.space, cells, isNew)
}

func (tx *Tx) write(ctx context.Context, space Space, cells cell.Sorted, isNew func(name []byte) bool) error {
	s := tx.session
	for next := 0; next < cells.Len(); {
		// The last piece stays queued, and travels with the Commit.
		if err := s.send(ctx); err != nil {
			return err
		}
		p, err := tx.cut(cells, next, isNew)
		if err != nil {
			s.abort(err)
			return err
		}
		s.queue(s.dialect.write(space, p)...)
		next += len(p.put.names) + len(p.added.names) + len(p.deleted)
	}
	return s.ended
}

// cut returns the piece that starts at an index.
func (tx *Tx) cut(cells cell.Sorted, start int, isNew func(name []byte) bool) (p piece, err error) {
	for i, size := start, 0; i < min(cells.Len(), start+maxStatementCells); i++ {
		c := cells.At(i)
		if len(c.Name) > maxNameBytes {
			return p, fmt.Errorf("a cell's name has %d bytes, and the limit is %d", len(c.Name), maxNameBytes)
		}
		if size += len(c.Name) + len(c.Value); size > maxPieceBytes && i > start {
			break
		}
		if len(c.Value) == 0 {
			p.deleted = append(p.deleted, c.Name)
			continue
		}
		var number sql.NullInt64
		if tx.counter != nil {
			number.Int64, number.Valid = tx.counter(c)
		}
		r := &p.put
		if isNew(c.Name) {
			r = &p.added
		}
		r.names, r.values, r.numbers = append(r.names, c.Name), append(r.values, format.Cell.Sealed(c.Name, c.Value)), append(r.numbers, number)
	}
	return p, nil
}
