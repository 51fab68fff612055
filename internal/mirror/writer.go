package mirror

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// lockedPause is how long rows that were locked are given, before each is waited for by itself.
	lockedPause = 100 * time.Millisecond
	// lockedPatience bounds those waits for one message.
	lockedPatience = time.Second
)

// errNotAnID marks a refusal of the ids themselves, before any total was tried.
var errNotAnID = errors.New("no row can have this id")

// A writer puts one message in the table. It is the end of every route.
//
// It never waits for one of the user's rows while it holds another, so it
// cannot be part of a deadlock with the application.
type writer struct {
	db    *database
	table *table
	*message
}

// write returns nil once each of a message's totals is in its row, has been overtaken, or stands as a problem.
func (d *database) write(ctx context.Context, m *message) error {
	t, err := d.inspect(ctx)
	if err != nil {
		return err
	}
	w := writer{d, t, m}
	locked, err := w.split(ctx, m.Totals, " SKIP LOCKED")
	if err == nil && len(locked) > 0 && upkeep.Sleep(ctx, lockedPause) {
		locked, err = w.split(ctx, locked, " SKIP LOCKED")
	}
	if err != nil {
		return err
	}
	var stillLocked []problem
	deadline := time.Now().Add(lockedPatience)
	for i, t := range locked {
		if time.Now().Before(deadline) {
			if left, err := w.split(ctx, locked[i:i+1], ""); err == nil && left == nil {
				continue
			} else if err != nil && !isLockTimeout(err) {
				return err
			}
		}
		stillLocked = append(stillLocked, problem{id: t.ID, reason: Locked, detail: "another transaction holds the row"})
	}
	return d.putProblems(ctx, d.session, m.Version, stillLocked)
}

// split writes totals in one transaction or, if the database objects to some, in
// halves until it has found those. It returns the ones whose rows were locked.
func (w writer) split(ctx context.Context, totals []total, skipping string) (locked []total, err error) {
	err = w.db.transaction(ctx, func(ctx context.Context, s session) (err error) {
		locked, err = w.apply(ctx, s, totals, skipping)
		return err
	})
	switch {
	case !isAboutARow(err):
		return locked, err
	case len(totals) > 1:
		first, err := w.split(ctx, totals[:len(totals)/2], skipping)
		if err != nil {
			return nil, err
		}
		second, err := w.split(ctx, totals[len(totals)/2:], skipping)
		return append(first, second...), err
	case !errors.Is(err, errNotAnID):
		p := problem{id: totals[0].ID, reason: Refused, detail: fmt.Sprintf("the total is %d: %v", totals[0].Value, err)}
		return nil, w.db.putProblems(ctx, w.db.session, w.Version, []problem{p})
	case totals[0].Value == 0:
		return nil, w.db.dropProblems(ctx, w.db.session, w.Version, idsOf(totals))
	}
	return nil, w.db.putProblems(ctx, w.db.session, w.Version, []problem{{id: totals[0].ID, reason: NoRow, detail: err.Error()}})
}

// A plan is what one transaction is to write.
type plan struct {
	// changed go into the user's rows, and they and the unchanged into the records.
	changed, recorded []total
	problems          []problem
	solved            []string
}

func (w writer) apply(ctx context.Context, s session, totals []total, skipping string) (locked []total, err error) {
	ids := idsOf(totals)
	possible := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !w.table.couldHave(id) })
	rows, err := s.findRows(ctx, w.table, possible, s.forUpdate+skipping)
	if isAboutARow(err) {
		return nil, fmt.Errorf("%w: %w", errNotAnID, err)
	} else if err != nil {
		return nil, err
	}
	nearest := map[string]string{}
	if err := w.findNearest(ctx, s, slices.DeleteFunc(possible, func(id string) bool { _, ok := rows[id]; return ok }), nearest); err != nil {
		return nil, err
	}
	// A row's lock guards its record too.
	records, err := w.db.records(ctx, s, ids)
	if err != nil {
		return nil, err
	}
	earlier, err := w.db.problems(ctx, s, ids)
	if err != nil {
		return nil, err
	}

	var todo plan
	for _, t := range totals {
		var p *problem
		count, found := rows[t.ID]
		switch last := records[t.ID]; {
		case last != nil && last.version >= w.Version: // late or repeated
		case found:
			p = w.planRow(&todo, t, count, last, earlier[t.ID])
		case nearest[t.ID] == t.ID:
			locked = append(locked, t)
			continue
		case t.Value == 0: // there is nothing to show, and nowhere to show it
		case nearest[t.ID] != "":
			p = &problem{id: t.ID, reason: Merged, detail: fmt.Sprintf("the table takes %q for its id %q", t.ID, nearest[t.ID])}
		default:
			p = &problem{id: t.ID, reason: NoRow, detail: fmt.Sprintf("the total is %d, and no row has the id %q", t.Value, t.ID)}
		}
		if p != nil {
			todo.problems = append(todo.problems, *p)
		} else if earlier[t.ID] != nil {
			todo.solved = append(todo.solved, t.ID)
		}
	}
	return locked, w.carryOut(ctx, s, &todo)
}

// planRow adds a total to a plan, or returns why not.
func (w writer) planRow(todo *plan, t total, count sql.NullString, last *record, earlier *problem) *problem {
	if t.Misfit {
		return &problem{id: t.ID, reason: WrongKind, detail: "the key holds another kind of thing than the mirror takes"}
	}
	inRow, err := parseCount(count)
	if err != nil {
		return &problem{id: t.ID, reason: Refused, detail: err.Error()}
	}
	if p := judge(t, inRow, last, w.Lineage, earlier); p != nil {
		return p
	}
	// An unchanged total's version is recorded too, or a late message could undo a rise and a fall.
	if todo.recorded = append(todo.recorded, t); inRow != t.Value {
		todo.changed = append(todo.changed, t)
	}
	return nil
}

func (w writer) carryOut(ctx context.Context, s session, todo *plan) error {
	err := inPieces(todo.changed, func(totals []total) error {
		text, args := s.update(w.table, totals)
		_, err := s.exec(ctx, text, args...)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.db.putRecords(ctx, s, w.Version, todo.recorded); err != nil {
		return err
	}
	if err := w.db.putProblems(ctx, s, w.Version, todo.problems); err != nil {
		return err
	}
	return w.db.dropProblems(ctx, s, w.Version, todo.solved)
}

// findNearest notes, without a lock, the row's own id for each id that the table takes to name a row.
func (w writer) findNearest(ctx context.Context, s session, ids []string, nearest map[string]string) error {
	rows, err := s.findRows(ctx, w.table, ids, "")
	if err != nil || len(rows) == 0 {
		return err
	}
	var others []string
	for _, id := range ids {
		if _, exact := rows[id]; exact {
			nearest[id] = id
		} else {
			others = append(others, id)
		}
	}
	if len(ids) == 1 {
		for id := range rows {
			nearest[ids[0]] = id
		}
		return nil
	}
	half := len(others) / 2
	if err := w.findNearest(ctx, s, others[:half], nearest); err != nil {
		return err
	}
	return w.findNearest(ctx, s, others[half:], nearest)
}
