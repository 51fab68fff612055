package sql

import (
	"context"
	"time"

	"github.com/reckon/reckon/internal/cell"
)

const (
	snapshotPageCells = 2000
	// backupIdle allows for a visitor that waits for a slow reader.
	backupIdle = time.Hour
)

// EachCell visits all the cells of some spaces, in order, as of one moment. It takes no locks.
func (db *DB) EachCell(ctx context.Context, spaces []Space, visit func(Space, cell.Cell) error) error {
	s, err := db.beginReading(ctx, db.reads)
	if err != nil {
		return err
	}
	defer s.rollback()
	s.limitIdle(backupIdle)
	for _, space := range spaces {
		for from := []byte{byte(cell.First)}; from != nil; {
			var page cell.Page
			span := cell.Span{From: from, To: []byte{byte(cell.End)}, Limit: snapshotPageCells}
			err := s.send(ctx, s.dialect.selectSpan(space, span, &page))
			for i := 0; i < len(page.Cells) && err == nil; i++ {
				err = visit(space, page.Cells[i])
			}
			if from = page.Next; err != nil {
				return err
			}
		}
	}
	return nil
}
