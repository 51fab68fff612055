package standalone

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/receive"
)

// SetAside calls each for every write that a stopped node has set aside, and
// with forget deletes those that each has taken. It starts no upkeep, and so needs no rules.
func SetAside(ctx context.Context, options Options, forget bool, each func(node.SetAside) error) error {
	if _, err := os.Stat(options.Dir); err != nil {
		return err
	}
	e, err := openEngine(options)
	if err != nil {
		return err
	}
	// A range read sees notes only once they are stored.
	if err = e.ledger.Checkpoint(ctx); err == nil {
		err = eachSetAside(ctx, e.ledger, e.disk.Store, forget, each)
	}
	return errors.Join(err, e.Close())
}

func eachSetAside(ctx context.Context, l *ledger.Ledger, store ledger.Store, forget bool, each func(node.SetAside) error) error {
	for span := receive.SetAsideSpan(); ; {
		page, err := store.Range(span.From, span.To, span.Limit)
		if err != nil || len(page) == 0 {
			return err
		}
		notes := slices.Collect(page.All())
		clearing, err := receive.ListSetAside(0, notes, each)
		if err != nil {
			return err
		}
		if forget {
			deletions := clearing.Cleared()
			l.Apply(ctx, deletions)
			if refusal := deletions[len(deletions)-1].Err; refusal != nil {
				return refusal
			}
		}
		span.From = cell.After(notes[len(notes)-1].Name)
	}
}
