package pebble

import (
	"cmp"
	"context"
	"errors"

	"github.com/reckon/reckon/internal/backup"
)

// Backup copies what a crash at this moment would leave: the store, even in the
// middle of a checkpoint, and the journal from the last one on.
func (d *Dir) Backup(ctx context.Context, to *backup.Writer) error {
	for ctx.Err() == nil {
		if done, err := d.tryBackup(ctx, to); done || err != nil {
			return explain(err)
		}
	}
	return ctx.Err()
}

// tryBackup writes nothing if the journal was trimmed between its two looks.
func (d *Dir) tryBackup(ctx context.Context, to *backup.Writer) (done bool, err error) {
	// The store comes first, since it must hold nothing that is newer than the journal.
	store := d.Store.db.NewSnapshot()
	journal := d.Journal.db.NewSnapshot()
	defer func() { err = errors.Join(err, store.Close(), journal.Close()) }()
	stored, storeErr := positionIn(store)
	first, _, journalErr := extentOf(journal)
	if err := cmp.Or(storeErr, journalErr); err != nil || first > max(stored, 1) {
		return false, err
	}
	copyTo := func(part backup.Part) func(key, value []byte) error {
		return func(key, value []byte) error { return cmp.Or(ctx.Err(), to.Add(part, key, value)) }
	}
	// The keys before the position say whose database this is, which the restored one will say for itself.
	if err := scan(store, []byte(positionKey), nil, copyTo(backup.Store)); err != nil {
		return false, err
	}
	return true, scan(journal, recordKey(stored), recordsEnd, copyTo(backup.Journal))
}
