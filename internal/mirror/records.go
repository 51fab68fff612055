package mirror

import (
	"context"
	"fmt"

	store "github.com/reckon/reckon/internal/store/sql"
)

// This file reads and writes what our tables say of each of the user's rows.

// selectOwn selects from one of our tables the rows with the ids.
func (d *database) selectOwn(ctx context.Context, s session, what string, ids []string, columns []any, each func()) error {
	return inPieces(ids, func(ids []string) error {
		condition, args := s.ownIDIn(ids)
		return s.query(ctx, "SELECT "+what+" WHERE "+condition+" AND mirror = ?", append(args, d.mirror), columns, each)
	})
}

func (d *database) records(ctx context.Context, s session, ids []string) (map[string]*record, error) {
	var id string
	var r record
	found := make(map[string]*record, len(ids))
	return found, d.selectOwn(ctx, s, "id, version, written FROM reckon_mirror_rows", ids, list(&id, &r.version, &r.written), func() {
		found[id] = new(r)
	})
}

func (d *database) putRecords(ctx context.Context, s session, version int64, totals []total) error {
	return inPieces(totals, func(totals []total) error {
		rows, args := s.putRecords(d.mirror, version, totals)
		_, err := s.exec(ctx, "INSERT INTO reckon_mirror_rows (mirror, version, id, written) "+rows+s.orUpdate("mirror, id", "version", "written"), args...)
		return err
	})
}

// idsAfter returns a page of the ids in reckon_mirror_rows or reckon_mirror_problems.
func (d *database) idsAfter(ctx context.Context, table, after string) (ids []string, err error) {
	var id string
	err = d.query(ctx, fmt.Sprintf("SELECT id FROM %s WHERE mirror = ? AND id > ? ORDER BY id LIMIT %d", table, pageKeys),
		list(d.mirror, append([]byte{}, after...)), list(&id), func() { ids = append(ids, id) })
	return ids, err
}

const problemColumns = "id, reason, detail, in_row, keep_both, keep_row"

func (p *problem) columns() []any {
	return list(&p.id, &p.reason, &p.detail, &p.inRow, &p.keepBoth, &p.keepRow)
}

func (d *database) problems(ctx context.Context, s session, ids []string) (map[string]*problem, error) {
	var some bool
	err := s.query(ctx, "SELECT TRUE FROM reckon_mirror_problems WHERE mirror = ? LIMIT 1", list(d.mirror), list(&some), nil)
	if !some {
		return nil, err
	}
	var p problem
	found := map[string]*problem{}
	return found, d.selectOwn(ctx, s, problemColumns+" FROM reckon_mirror_problems", ids, p.columns(), func() { found[p.id] = new(p) })
}

// putProblems never lowers a problem's version, so that a late message cannot take it for solved.
func (d *database) putProblems(ctx context.Context, s session, version int64, problems []problem) error {
	return inPieces(problems, func(problems []problem) error {
		var args []any
		for _, p := range problems {
			args = append(args, d.mirror, version, []byte(p.id), string(p.reason), []byte(p.detail), p.inRow, p.keepBoth, p.keepRow)
		}
		_, err := s.exec(ctx, "INSERT INTO reckon_mirror_problems (mirror, version, "+problemColumns+") VALUES "+
			store.Repeat("(?,?,?,?,?,?,?,?)", len(problems))+s.orUpdate("mirror, id", "reason", "detail", "in_row", "keep_both", "keep_row")+
			", version = GREATEST(reckon_mirror_problems.version, ?)", append(args, version)...)
		return err
	})
}

// dropProblems forgets those that are no newer than a version.
func (d *database) dropProblems(ctx context.Context, s session, version int64, ids []string) error {
	return inPieces(ids, func(ids []string) error {
		condition, args := s.ownIDIn(ids)
		_, err := s.exec(ctx, "DELETE FROM reckon_mirror_problems WHERE "+condition+" AND mirror = ? AND version <= ?", append(args, d.mirror, version)...)
		return err
	})
}
