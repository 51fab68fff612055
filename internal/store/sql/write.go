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
	names, values [][]byte
	numbers       []sql.NullInt64
	deleted       [][]byte
}

// Write stores cells, and deletes those whose values are empty. Their memory
// must not change before the transaction ends.
func (tx *Tx) Write(ctx context.Context, cells cell.Sorted) error {
	return tx.WriteTo(ctx, tx.space, cells)
}

// WriteTo is Write in another space, whose head it neither locks nor changes.
func (tx *Tx) WriteTo(ctx context.Context, space Space, cells cell.Sorted) error {
	s := tx.session
	for next := 0; next < cells.Len(); {
		// The last piece stays queued, and travels with the Commit.
		if err := s.send(ctx); err != nil {
			return err
		}
		p, err := tx.cut(cells, next)
		if err != nil {
			s.abort(err)
			return err
		}
		s.queue(s.dialect.write(space, p)...)
		next += len(p.names) + len(p.deleted)
	}
	return s.ended
}

// cut returns the piece that starts at an index.
func (tx *Tx) cut(cells cell.Sorted, start int) (p piece, err error) {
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
		p.names, p.values, p.numbers = append(p.names, c.Name), append(p.values, format.Cell.Sealed(c.Name, c.Value)), append(p.numbers, number)
	}
	return p, nil
}
