package sql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
)

const (
	// maxStatementCells is below the 1000 at which MariaDB turns a list of names into a join.
	maxStatementCells = 900
	// maxTripStatements keeps a request of the longest names within 8 MB, however they are escaped.
	maxTripStatements = 4
)

// Read answers a query from one snapshot of a space, whose head it returns too.
// A few thousand names take one round trip.
func (db *DB) Read(ctx context.Context, space Space, query cell.Query) (Head, cell.Answer, error) {
	s, err := db.beginReading(ctx, db.reads)
	if err != nil {
		return Head{}, cell.Answer{}, err
	}
	found := heads{}
	s.queue(found.selectOne(space))
	answer, err := s.read(ctx, space, query, func() error { return s.end(ctx, "COMMIT") })
	if err != nil {
		return Head{}, cell.Answer{}, err
	}
	head, err := found.of(space)
	return head, answer, err
}

// read leaves it to lastTrip to send the last of its statements.
func (s *session) read(ctx context.Context, space Space, query cell.Query, lastTrip func() error) (cell.Answer, error) {
	values := make(map[string][]byte, len(query.Names))
	answer := cell.Answer{Values: make([][]byte, len(query.Names)), Pages: make([]cell.Page, len(query.Spans))}
	sofar := 0
	for names := range slices.Chunk(query.Names, maxStatementCells) {
		if sofar > 0 && sofar%maxTripStatements == 0 {
			if err := s.send(ctx); err != nil {
				return cell.Answer{}, err
			}
		}
		s.queue(s.dialect.selectNames(space, names, values))
		sofar++
	}
	for i, span := range query.Spans {
		if i > 0 && i%maxStatementCells == 0 {
			if err := s.send(ctx); err != nil {
				return cell.Answer{}, err
			}
		}
		s.queue(s.dialect.selectSpan(space, span, &answer.Pages[i]))
	}
	if err := lastTrip(); err != nil {
		return cell.Answer{}, err
	}
	for i, name := range query.Names {
		answer.Values[i] = values[string(name)]
	}
	return answer, nil
}

func (d *dialect) selectNames(space Space, names [][]byte, values map[string][]byte) statement {
	condition, args := d.nameIn(names)
	return command("SELECT name, value FROM "+d.cells+" WHERE "+condition+" AND space = ?", append(args, space)...).
		forEach(func(r row) error {
			c, err := scanCell(r, space)
			values[string(c.Name)] = c.Value
			return err
		})
}

// scanCell reads a name and a sealed value.
func scanCell(r row, space Space) (c cell.Cell, err error) {
	if err := r.Scan(&c.Name, &c.Value); err != nil {
		return c, err
	}
	if c.Value, err = format.Cell.Unseal(c.Name, c.Value); errors.Is(err, format.ErrDamaged) {
		err = fmt.Errorf("%w: restore its row from a backup of the database", err)
	}
	if err != nil {
		return c, fmt.Errorf("reckon_cells, space %d, name %x in hex: %w", space, c.Name, err)
	}
	return c, nil
}

// selectSpan reads one cell more than the limit, which is the page's Next.
func (d *dialect) selectSpan(space Space, span cell.Span, page *cell.Page) statement {
	return command("SELECT name, value FROM "+d.cells+" WHERE space = ? AND name >= ? AND name < ? ORDER BY name LIMIT ?",
		space, blob(span.From), blob(span.To), int64(min(span.Limit, math.MaxInt32))+1).
		forEach(func(r row) error {
			c, err := scanCell(r, space)
			if len(page.Cells) < span.Limit {
				page.Cells = append(page.Cells, c)
			} else {
				page.Next = c.Name
			}
			return err
		})
}
