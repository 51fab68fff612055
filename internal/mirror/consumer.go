package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/upkeep"
)

// retryPause separates attempts in an outage.
const retryPause = 500 * time.Millisecond

// Consume starts to write what arrives on the mirrors' queues. It needs no node.
func (set *Mirrors) Consume() error {
	var queues []string
	for _, m := range set.all {
		if m.queue == nil || slices.Contains(queues, m.Queue) {
			continue
		}
		queues = append(queues, m.Queue)
		set.crew.Every(0, "read the queue of the mirror "+m.Name, func(ctx context.Context) (time.Duration, error) {
			return retryPause, m.queue.Consume(ctx, set.commit)
		})
	}
	if queues == nil {
		return errors.New("no [[mirror]] has a queue; without one, reckon serve writes the table itself")
	}
	return nil
}

// commit holds on to a message through any outage of the database. It drops one
// that it can never write, since a server sends again whatever was not committed.
func (set *Mirrors) commit(ctx context.Context, text []byte) error {
	m, err := decodeMessage(text)
	at := slices.IndexFunc(set.all, func(to *mirror) bool { return to.Name == m.Mirror })
	if err == nil && at < 0 {
		err = fmt.Errorf("the config has no mirror %.64q", m.Mirror)
	}
	if err != nil {
		set.logger.Error("dropping a message", "error", err, "message", fmt.Sprintf("%.200s", text))
		return nil
	}
	to := set.all[at]
	for failing := false; ; failing = true {
		if err = to.db.checkFormat(ctx); err == nil {
			err = to.db.write(ctx, &m)
		}
		if err == nil {
			err = to.db.stopExpecting(ctx, m.Version)
		}
		switch {
		case err == nil && failing:
			to.logger.Info("can write the table again")
		case err != nil && !failing && ctx.Err() == nil:
			to.logger.Error("cannot write the table; will keep trying", "error", err)
		}
		if err == nil || !upkeep.Sleep(ctx, retryPause) {
			return err
		}
	}
}
