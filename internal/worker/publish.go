package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/redis"
)

// publish brings the live hash up to date.
func (t *tenure) publish(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	started := time.Now()
	err := t.publishChanges(ctx)
	if err != nil {
		t.published = redis.Head{}
		t.live.forget()
	}
	pause := publishInterval - time.Since(started)
	switch cells, _ := t.live.size(); {
	case errors.Is(err, redis.ErrAhead):
		return pause, nil // the replay has yet to get as far as the last worker did
	case errors.Is(err, redis.ErrDiverged):
		t.logger.Warn("Redis does not hold what was published; publishing all of it again")
		return pause / 4, nil
	case err != nil || cells >= checkpointCells:
		// Without Redis, reads are only as fresh as the checkpoint.
		t.wantCheckpoint.Raise()
	}
	return pause, err
}

func (t *tenure) publishChanges(ctx context.Context) error {
	cache, whole := t.options.Cache, t.published.Generation == 0
	if whole {
		// Asking first spares copying all the cells for a Redis that would not take them.
		found, err := cache.Read(ctx, t.partition, cell.Query{})
		if err != nil && !errors.Is(err, redis.ErrMissing) {
			return err
		}
		if err == nil && found.Head.Rules == t.options.Rules && found.Head.Position > t.offset() {
			return redis.ErrAhead
		}
	}

	t.between.Lock()
	// The tenure may have ended half way through a record.
	err := errors.Join(t.ledger.Sync().Wait(ctx), ctx.Err())
	u := t.live.take()
	next := redis.Head{Generation: t.published.Generation, Rules: t.options.Rules, Position: t.position.Offset, Checkpoint: u.checkpoint}
	t.between.Unlock()

	switch {
	case err != nil:
	case whole:
		// A new generation voids the cache keys, which may have missed any number of trims.
		next.Generation = rand.Uint64() | 1
		err = cache.Replace(ctx, t.partition, next, u.changed)
	default:
		err = cache.Publish(ctx, t.partition, t.published, next, u.changed, u.trimmed)
	}
	t.published = next
	return err
}

func (t *tenure) offset() int64 {
	t.between.Lock()
	defer t.between.Unlock()
	return t.position.Offset
}
