package sql

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/wire"
)

// A Head is a space's one row, which says what its cells are as of.
type Head struct {
	Position wire.Position
	// Time is the ledger's, in Unix milliseconds.
	Time int64
	// Commit is the random id of the last write, or 0 before the first.
	Commit uint64
	// Rules is the version of the rules that the cells obey.
	Rules int64
	// WrittenAt is set by Commit, from the server's clock. It is zero before the first.
	WrittenAt time.Time
}

// Heads returns the head of every space.
func (db *DB) Heads(ctx context.Context) (map[Space]Head, error) {
	found := heads{}
	if err := db.view(ctx, db.reads, found.selectWhere("TRUE")); err != nil {
		return nil, err
	}
	return found, nil
}

// heads collects the rows of its statements.
type heads map[Space]Head

func (h heads) selectOne(space Space) statement { return h.selectWhere("space = ?", space) }

func (h heads) lock(space Space) statement { return h.selectWhere("space = ? FOR UPDATE", space) }

func (h heads) selectWhere(condition string, args ...any) statement {
	const text = "SELECT space, log_offset, log_epoch, ledger_ms, commit_id, rules_version, written_ms FROM reckon_heads WHERE "
	return command(text+condition, args...).forEach(func(r row) error {
		var space Space
		var head Head
		var commit, writtenMillis int64
		err := r.Scan(&space, &head.Position.Offset, &head.Position.Epoch, &head.Time, &commit, &head.Rules, &writtenMillis)
		if head.Commit = uint64(commit); writtenMillis != 0 {
			head.WrittenAt = time.UnixMilli(writtenMillis)
		}
		h[space] = head
		return err
	})
}

func (h heads) of(space Space) (Head, error) {
	head, ok := h[space]
	if !ok {
		return Head{}, fmt.Errorf("reckon_heads has no row for space %d: the database is not set up, or has been emptied", space)
	}
	return head, nil
}

func (d *dialect) storeHead(space Space, head Head) statement {
	return command(
		"UPDATE reckon_heads SET log_offset = ?, log_epoch = ?, ledger_ms = ?, commit_id = ?, rules_version = ?, written_ms = "+d.now+" WHERE space = ?",
		head.Position.Offset, head.Position.Epoch, head.Time, int64(head.Commit), head.Rules, space)
}
