package pebble

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/relay"
)

const (
	outboxName = "outbox"
	// batchPrefix is followed by a partition and a sequence number.
	batchPrefix = 'b'
	greetingKey = "greeting"
)

// An Outbox is an edge's data directory: a relay.Journal, and what the edge has learned of its centre.
type Outbox struct {
	dir     Dir
	journal *Journal
}

// OpenOutbox opens or creates an edge's data directory.
func OpenOutbox(fs vfs.FS, path string, logger *slog.Logger) (*Outbox, error) {
	if _, err := fs.Stat(fs.PathJoin(path, "journal")); err == nil {
		return nil, fmt.Errorf("%s holds a single node's counts, and an edge needs a data directory of its own", path)
	}
	dir, err := lockDir(fs, path)
	if err != nil {
		return nil, err
	}
	if dir.Journal, err = openJournal(fs, fs.PathJoin(path, outboxName), false, logger); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &Outbox{dir: *dir, journal: dir.Journal}, nil
}

// Save implements relay.Journal.
func (o *Outbox) Save(changes []relay.Saved) error {
	return o.journal.write(func(batch *pebble.Batch) (err error) {
		for _, c := range changes {
			key := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32([]byte{batchPrefix}, uint32(c.Partition)), uint64(c.Sequence))
			if len(c.Record) == 0 {
				err = errors.Join(err, batch.Delete(key, nil))
			} else {
				err = errors.Join(err, batch.Set(key, c.Record, nil))
			}
		}
		return err
	})
}

// Each calls visit for the saved batches, in order, until it returns an error. It may keep them.
func (o *Outbox) Each(visit func(relay.Saved) error) error {
	saved, err := o.journal.db.NewIter(&pebble.IterOptions{LowerBound: []byte{batchPrefix}, UpperBound: []byte{batchPrefix + 1}})
	if err != nil {
		return err
	}
	for valid := saved.First(); valid && err == nil; valid = saved.Next() {
		var record []byte
		if record, err = saved.ValueAndErr(); err == nil {
			partition, sequence := binary.BigEndian.Uint32(saved.Key()[1:]), binary.BigEndian.Uint64(saved.Key()[5:])
			err = visit(relay.Saved{Partition: int(partition), Sequence: int64(sequence), Record: bytes.Clone(record)})
		}
	}
	return errors.Join(err, saved.Close())
}

// Greeting returns what was last given to SetGreeting, or nil.
func (o *Outbox) Greeting() ([]byte, error) {
	text, err := get(o.journal.db, greetingKey)
	if text == "" {
		return nil, err
	}
	return []byte(text), err
}

// SetGreeting keeps a greeting durably.
func (o *Outbox) SetGreeting(text []byte) error {
	return o.journal.write(func(batch *pebble.Batch) error { return batch.Set([]byte(greetingKey), text, nil) })
}

// Space is Dir.Space.
func (o *Outbox) Space() (free, total int64, err error) { return o.dir.Space() }

// Bytes returns about how much of the disk the outbox takes.
func (o *Outbox) Bytes() int64 { return int64(o.journal.db.Metrics().DiskSpaceUsage()) }

// Close closes the database and unlocks the directory.
func (o *Outbox) Close() error { return o.dir.Close() }
