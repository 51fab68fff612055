// Package pebble keeps a single node's store and journal, or an edge's unsent
// batches, in a data directory.
//
// The store and the journal are two Pebble databases, so that a checkpoint's
// compactions can never stall the journal, which every durable write waits for.
package pebble

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/ledger"
)

// What a data directory may hold.
const (
	lockName    = "LOCK"
	labelName   = "LABEL"
	journalName = "journal"
	storeName   = "store"
	outboxName  = "outbox"
)

// A Dir is a single node's open data directory.
type Dir struct {
	Store   *Store
	Journal *Journal

	*home
}

// Open opens or creates a data directory. One that it refuses is left as it
// was. The store may cache up to cacheBytes, once its GrowCache has been called.
func Open(fs vfs.FS, path string, cacheBytes int64, logger *slog.Logger) (_ *Dir, err error) {
	if exists(fs, fs.PathJoin(path, outboxName)) {
		return nil, fmt.Errorf("%s is an edge's data directory; start it with --upstream, or use another", path)
	}
	d := &Dir{}
	if d.home, err = openHome(fs, path, logger); err != nil {
		return nil, err
	}
	if err := d.open(cacheBytes); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) open(cacheBytes int64) error {
	id, last, err := d.inspect()
	if err != nil {
		return err
	}
	id = cmp.Or(id, rand.Text())
	log, err := d.openLog(journalName, id, uint64(last))
	if err != nil {
		return err
	}
	d.Journal = &Journal{log}
	d.Store, err = d.openStore(id, cacheBytes)
	return err
}

// inspect makes sure that the store and the journal belong together and lack
// nothing. It returns their id, and the journal's last position.
func (d *Dir) inspect() (id string, last ledger.Position, _ error) {
	var stored ledger.Position
	store, err := d.look(storeName, storeOptions(), func(db *pebble.DB) (err error) {
		stored, err = positionIn(db)
		return err
	})
	if err != nil {
		return "", 0, err
	}
	var first ledger.Position
	journal, err := d.look(journalName, logOptions(), func(db *pebble.DB) (err error) {
		first, last, err = extentOf(db)
		return err
	})
	switch {
	case err != nil:
	case !journal.found && exists(d.fs, d.join(storeName)):
		// The journal is made first. The store cannot tell: until its first checkpoint it looks like a new one.
		err = damagedf("%s is missing", d.join(journalName))
	case store.id != "" && store.id != journal.id:
		err = damagedf("%s and %s are not of one node", d.join(storeName), d.join(journalName))
	case first > max(stored, 1) || last < stored:
		err = damagedf("in %s, the store ends at record %d and the journal has records %d to %d", d.path, stored, first, last)
	default:
		err = d.label.check(uint64(last))
	}
	return journal.id, last, err
}

// Close closes both databases and unlocks the directory.
func (d *Dir) Close() (err error) {
	if d.Journal != nil {
		err = d.Journal.close()
	}
	if d.Store != nil {
		err = errors.Join(err, d.Store.close())
	}
	return errors.Join(err, d.close())
}
