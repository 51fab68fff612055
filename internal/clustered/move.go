package clustered

import (
	"context"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
)

// moveCells is how many cells are looked at in one piece.
const moveCells = 5000

// moveKeys sends the keys that now belong in other spaces there, with all their cells, in one transaction.
func (e *engine) moveKeys(ctx context.Context, from sql.Space) error {
	mover := count.NewMover(from, func(key []byte) sql.Space {
		return sql.Space(wire.PartitionOf(key, e.options.Config.Rule(key), e.instance.Partitions))
	})
	return e.rewrite(ctx, from, func(tx *sql.Tx) error {
		for _, family := range count.MovingFamilies() {
			for next := []byte{byte(family)}; next != nil; {
				found, err := tx.Read(ctx, cell.Query{Spans: []cell.Span{{From: next, To: []byte{byte(family) + 1}, Limit: moveCells}}})
				if err != nil {
					return err
				}
				if err := movePage(ctx, tx, from, mover, found.Pages[0].Cells); err != nil {
					return err
				}
				next = found.Pages[0].Next
			}
		}
		for space, grown := range mover.Keys {
			_, found, err := e.db.Read(ctx, space, cell.Query{Names: [][]byte{count.KeyCountName()}})
			if err != nil {
				return err
			}
			if err := tx.WriteTo(ctx, space, cell.Sort(count.AfterMove(count.KeyCountIn(found.Values[0])+grown))); err != nil {
				return err
			}
		}
		return nil
	})
}

func movePage(ctx context.Context, tx *sql.Tx, from sql.Space, mover *count.Mover[sql.Space], cells []cell.Cell) error {
	writes := map[sql.Space]cell.List{}
	for _, c := range cells {
		home, err := mover.Home(c)
		if err != nil {
			return err
		}
		if home != from {
			writes[home], writes[from] = writes[home].Append(c.Name, c.Value), writes[from].Append(c.Name, nil)
		}
	}
	for space, list := range writes {
		if err := tx.WriteTo(ctx, space, cell.Sort(list)); err != nil {
			return err
		}
	}
	return nil
}
