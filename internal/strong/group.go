package strong

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// A transaction may take baseTimeout, which outlasts the lock of a frozen node, and opTimeout for each op.
	baseTimeout = 10 * time.Second
	opTimeout   = time.Millisecond
	// settleTimeout is how long the database is asked whether a commit happened.
	settleTimeout = 5 * time.Second
	maxAttempts   = 3
	// maxCatchUpCells is where the expiry of holds is committed by itself, before any request runs.
	maxCatchUpCells = 10_000
)

var (
	// errNeedsLock is a snapshot's answer when only a transaction can give the true one.
	errNeedsLock = errors.New("a snapshot will not do")
	// errCaughtUp ends a transaction that only expired holds.
	errCaughtUp = errors.New("holds were expired first")
	// errWrongGuess ends a transaction that took a repeated id for new.
	errWrongGuess   = errors.New("an id was not new")
	errNotCommitted = errors.New("the connection was lost, and the transaction with it")
)

// A runner runs one group at a time.
type runner struct {
	options Options
	draft   *draft.Draft
	// fallback, if set, makes the runner use snapshots, and takes what they cannot serve.
	fallback *lane

	// known is nil unless the last transaction ended well.
	known *known
	// guessAfter is when ids may be taken for new again.
	guessAfter time.Time
}

// serve runs the next group to its end.
func (r *runner) serve(ctx context.Context, take func() []*request) (err error) {
	group := take()
	if len(group) == 0 {
		return nil
	}
	var units [][]op.Op
	timeout := baseTimeout
	for _, request := range group {
		timeout += time.Duration(len(request.ops)) * opTimeout
		for rest := request.ops; len(rest) > 0; rest = rest[len(units[len(units)-1]):] {
			units = append(units, op.Unit(rest))
		}
	}
	for attempts := 0; attempts < maxAttempts; {
		err = r.attempt(ctx, units, timeout)
		if errors.Is(err, errCaughtUp) {
			continue
		}
		if errors.Is(err, errWrongGuess) {
			r.guessAfter = time.Now().Add(waryFor)
			continue
		}
		if attempts++; errors.Is(err, sql.ErrUnknown) || !sql.Retryable(err) && !errors.Is(err, errNotCommitted) {
			break
		}
	}

	for _, request := range group {
		switch {
		case err == nil:
			close(request.done)
		case errors.Is(err, errNeedsLock):
			r.fallback.add(request)
		case errors.Is(err, sql.ErrUnknown):
			for i := range request.ops {
				request.ops[i].Withhold(err)
			}
			close(request.done)
		default:
			request.refuse(op.Outage(fmt.Errorf("the database: %w", err)))
		}
	}
	if errors.Is(err, errNeedsLock) {
		return nil
	}
	return err
}

func (r *runner) attempt(ctx context.Context, units [][]op.Op, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	begin := r.options.DB.Lock
	if r.fallback != nil {
		begin = r.options.DB.Snapshot
	}
	tx, err := begin(ctx, r.options.Space)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if tx.Head.Rules != r.options.Rules {
		return sql.ErrOtherRules
	}

	k := r.known.at(tx.Head.Commit)
	if r.known = nil; r.fallback == nil && time.Now().After(r.guessAfter) {
		k.guess(units)
	}
	// The database's clock is the one that all nodes share.
	sheet, now := &draft.Sheet{Base: &k.Base}, max(tx.Now, tx.Head.Time)
	for {
		var wants draft.Wants
		units, err = r.run(sheet, &wants, units, now)
		query := wants.Query()
		if err != nil || query.Empty() {
			break
		}
		answer, err := tx.Read(ctx, query)
		if err != nil {
			return err
		}
		k.add(query, answer)
	}
	if errors.Is(err, errNeedsLock) {
		return err
	}
	if failure := r.store(ctx, tx, k, sheet.Changes(), now); failure != nil {
		return failure
	}
	r.known = k
	return err
}

// store commits a group's changes, if it has any, once all that it has guessed is proven.
func (r *runner) store(ctx context.Context, tx *sql.Tx, k *known, changes cell.Sorted, now int64) error {
	if names := k.unproven(changes); names != nil {
		found, err := tx.Read(ctx, cell.Query{Names: names})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(found.Values, func(value []byte) bool { return len(value) > 0 }) {
			return errWrongGuess
		}
	}
	if changes.Len() == 0 {
		return nil
	}
	next := tx.Head
	next.Time, next.Commit = now, rand.Uint64()
	err := tx.WriteKnowing(ctx, changes, k.isAbsent)
	if err == nil {
		err = r.commit(ctx, tx, next)
	}
	if k.guessed != nil && sql.NotNew(err) && !errors.Is(err, sql.ErrUnknown) {
		return errWrongGuess
	}
	k.advance(next.Commit, changes)
	return err
}

// run runs units on a sheet until one lacks cells, and returns them from that one on.
func (r *runner) run(sheet *draft.Sheet, wants *draft.Wants, units [][]op.Op, now int64) (rest [][]op.Op, err error) {
	whole := true
	for again := true; again && whole; {
		if again, whole = r.draft.TryCatchUp(sheet, wants, now); again && whole {
			if r.fallback != nil {
				return nil, errNeedsLock
			}
			if r.draft.Keep(); sheet.Changed() > maxCatchUpCells {
				return nil, errCaughtUp
			}
		}
	}
	for ; whole && len(units) > 0 && r.draft.Try(sheet, wants, units[0], now); units = units[1:] {
		// A transaction that began before a key's expiry may be about to put it off.
		if r.draft.Keep(); r.fallback != nil && (sheet.Changed() > 0 || r.draft.MetExpired()) {
			return nil, errNeedsLock
		}
	}
	if len(units) > 0 {
		// The later units run too, for nothing, so that one trip to the database serves them all.
		rehearsal := sheet.Fork()
		for _, unit := range units {
			r.draft.Try(rehearsal, wants, unit, now)
			r.draft.Keep()
		}
	}
	return units, nil
}

func (r *runner) commit(ctx context.Context, tx *sql.Tx, next sql.Head) error {
	if r.options.Space != sql.Strong {
		return tx.Commit(ctx, next) // its position is the log's
	}
	next.Position.Offset++
	tx.Record(next.Position.Offset, next.Commit)
	if err := tx.Commit(ctx, next); !errors.Is(err, sql.ErrUnknown) {
		return err
	}
	return r.settle(ctx, next)
}

// settle finds out whether a commit whose reply was lost has happened.
func (r *runner) settle(ctx context.Context, head sql.Head) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	for {
		switch committed, err := r.options.DB.Settle(ctx, head.Position.Offset, head.Commit); {
		case err == nil && committed:
			return nil
		case err == nil:
			return errNotCommitted
		case !upkeep.Sleep(ctx, 100*time.Millisecond):
			return fmt.Errorf("%w: %w", sql.ErrUnknown, err)
		}
	}
}
