package ledger

import (
	"context"
	"errors"
	"iter"
)

// ErrFeedGap says that the journal no longer reaches back to a position. Who
// gets it takes the present position, reads what it follows by range, and
// resumes from that position.
var ErrFeedGap = errors.New("the changes after that position are no longer kept")

var errCaughtUp = errors.New("caught up")

// Changes calls each, in order, for every durable position after the given
// one, with its changes. It returns the last, from which a later
// call resumes, also after a restart. The changes are valid only during the call.
func (l *Ledger) Changes(ctx context.Context, after Position, each func(Position, iter.Seq[Change]) error) (Position, error) {
	// The journal shows a record before it is on disk.
	durable := Position(l.durable.Load())
	if after == durable {
		return after, nil
	}
	err := l.options.Journal.Read(after+1, func(position Position, record []byte) error {
		if position != after+1 || position > durable {
			return ErrFeedGap
		}
		if err := errors.Join(ctx.Err(), each(position, RecordChanges(record))); err != nil {
			return err
		}
		if after = position; after == durable {
			return errCaughtUp
		}
		return nil
	})
	switch {
	case errors.Is(err, errCaughtUp):
		return after, nil
	case err == nil:
		return after, ErrFeedGap
	}
	return after, err
}
