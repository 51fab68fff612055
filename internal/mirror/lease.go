package mirror

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/reckon/reckon/internal/format"
)

const (
	// leaseTime is how long the other nodes wait for one that has died in the middle of a pass.
	leaseTime = 10 * time.Second
	// releaseTimeout is how long a stop waits to spare them that.
	releaseTimeout = time.Second
)

var errLeaseLost = errors.New("another node has taken over the sync")

// A head is a mirror's row in reckon_mirrors. Its times are the database's, in Unix milliseconds.
type head struct {
	version, heldUntil, syncedAt, now int64
}

func (d *database) head(ctx context.Context) (h head, err error) {
	var found int
	err = d.query(ctx, "SELECT format, version, held_until, synced_at, "+d.now+" FROM reckon_mirrors WHERE mirror = ?",
		list(d.mirror), list(&found, &h.version, &h.heldUntil, &h.syncedAt, &h.now), nil)
	if err == nil && h.version == 0 {
		err = errors.New("the mirror's row in reckon_mirrors is missing")
	} else if err == nil {
		err = format.MirrorTables.Check(found)
	}
	return h, err
}

// register makes the head. Its versions start from the clock, so they are new even if our tables have been dropped.
func (d *database) register(ctx context.Context) error {
	var prefix any // is NULL if the column does not hold the keys' numbers
	if !d.config.Visitors {
		prefix = append([]byte{}, d.config.Prefix...)
	}
	_, err := d.exec(ctx, "INSERT INTO reckon_mirrors VALUES (?, ?, ("+d.now+") * 1000, 0, 0, 0, ?, ?, ?)"+d.orUpdate("mirror", "name", "prefix", "field"),
		d.mirror, d.config.Name, prefix, append([]byte{}, d.config.Field...), format.MirrorTables.Version)
	return err
}

// A lease lets one node make a pass. Versions are dealt only under it, and only
// after their totals have been read, so a higher version never has older totals.
type lease struct {
	db     *database
	holder int64
	head
}

// claim returns nil if another node has been quicker since the head was read.
func (d *database) claim(ctx context.Context, seen head) (*lease, error) {
	l := &lease{db: d, holder: rand.Int64() | 1, head: seen}
	changed, err := d.exec(ctx, fmt.Sprintf(`UPDATE reckon_mirrors SET holder = ?, held_until = %s + %d
		WHERE mirror = ? AND version = ? AND held_until = ? AND synced_at = ?`, d.now, leaseTime.Milliseconds()),
		l.holder, d.mirror, seen.version, seen.heldUntil, seen.syncedAt)
	if changed == 0 {
		return nil, err
	}
	return l, nil
}

// renew extends the lease, and moves the last version dealt.
func (l *lease) renew(ctx context.Context, version int64) error {
	// MySQL counts only the rows that change, so the time always does.
	changed, err := l.db.exec(ctx, fmt.Sprintf(`UPDATE reckon_mirrors SET version = ?, held_until = GREATEST(held_until + 1, %s + %d)
		WHERE mirror = ? AND holder = ? AND version = ?`, l.db.now, leaseTime.Milliseconds()), version, l.db.mirror, l.holder, l.version)
	if err == nil && changed == 0 {
		return errLeaseLost
	}
	l.version = version
	return err
}

// check fails if the lease has passed to another.
func (l *lease) check(ctx context.Context) error {
	var holder int64
	err := l.db.query(ctx, "SELECT holder FROM reckon_mirrors WHERE mirror = ?", list(l.db.mirror), list(&holder), nil)
	if err == nil && holder != l.holder {
		return errLeaseLost
	}
	return err
}

// release ends the lease. If it fails, time does.
func (l *lease) release(ctx context.Context, synced bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if synced {
		l.syncedAt = l.now
	}
	_, err := l.db.exec(ctx, "UPDATE reckon_mirrors SET holder = 0, held_until = 0, synced_at = ? WHERE mirror = ? AND holder = ?",
		l.syncedAt, l.db.mirror, l.holder)
	return err
}
