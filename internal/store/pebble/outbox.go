package pebble

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/relay"
)

const (
	// batchPrefix is followed by a partition and a sequence number.
	batchPrefix = 'b'
	greetingKey = "greeting"
	// tallyKey holds the number of writes so far, and the digest of the entries that they have left.
	tallyKey = "tally"
)

// An Outbox is an edge's data directory: a relay.Journal, and what the edge has learned of its centre.
type Outbox struct {
	*home
	log *log

	// Its keys come and go, so unlike a journal's they show no gap when a file's
	// worth is lost. The digest does: it is the sum of the hashes. log.writing guards all three.
	writes, digest uint64
	hashes         map[string]uint64
}

// OpenOutbox opens or creates an edge's data directory. One that it refuses is left as it was.
func OpenOutbox(fs vfs.FS, path string, logger *slog.Logger) (_ *Outbox, err error) {
	if exists(fs, fs.PathJoin(path, journalName)) {
		return nil, fmt.Errorf("%s holds a single node's counts, and an edge needs a data directory of its own", path)
	}
	o := &Outbox{hashes: map[string]uint64{}}
	if o.home, err = openHome(fs, path, logger); err != nil {
		return nil, err
	}
	seen, err := o.look(outboxName, logOptions(), o.inspect)
	if err == nil {
		err = o.label.check(o.writes)
	}
	if errors.Is(err, errDamaged) {
		err = fmt.Errorf("%w; or remove %s, to give up all its unsent writes", err, path)
	}
	if err == nil {
		o.log, err = o.openLog(outboxName, cmp.Or(seen.id, rand.Text()), o.writes)
	}
	if err != nil {
		return nil, errors.Join(err, o.close())
	}
	return o, nil
}

func (o *Outbox) inspect(db *pebble.DB) error {
	err := scan(db, []byte{batchPrefix}, []byte(tallyKey), func(key, value []byte) error {
		o.account(cell.Cell{Name: key, Value: value})
		return nil
	})
	if err != nil {
		return err
	}
	text, err := get(db, tallyKey)
	tally := format.Reader{Rest: []byte(text)}
	if o.writes = tally.Uint64(); err == nil && tally.Uint64() != o.digest {
		return damagedf("it lacks some of what was saved")
	}
	return err
}

// account takes a change into the digest.
func (o *Outbox) account(change cell.Cell) {
	o.digest -= o.hashes[string(change.Name)]
	delete(o.hashes, string(change.Name))
	if len(change.Value) > 0 {
		hash := xxhash.Sum64(change.Name) ^ xxhash.Sum64(change.Value)
		o.hashes[string(change.Name)], o.digest = hash, o.digest+hash
	}
}

// put sets keys durably, and deletes those with an empty value.
func (o *Outbox) put(changes ...cell.Cell) error {
	return o.log.write(func() error {
		o.writes++
		return o.log.advance(o.writes, func(batch *pebble.Batch) (err error) {
			for _, c := range changes {
				if o.account(c); len(c.Value) == 0 {
					err = errors.Join(err, batch.Delete(c.Name, nil))
				} else {
					err = errors.Join(err, batch.Set(c.Name, c.Value, nil))
				}
			}
			tally := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, o.writes), o.digest)
			return errors.Join(err, batch.Set([]byte(tallyKey), tally, nil))
		})
	})
}

// Save implements relay.Journal.
func (o *Outbox) Save(changes []relay.Saved) error {
	entries := make([]cell.Cell, len(changes))
	for i, c := range changes {
		key := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32([]byte{batchPrefix}, uint32(c.Partition)), uint64(c.Sequence))
		entries[i] = cell.Cell{Name: key, Value: c.Record}
	}
	return o.put(entries...)
}

// Each calls visit for the saved batches, in order, until it returns an error. It may keep them.
func (o *Outbox) Each(visit func(relay.Saved) error) error {
	return scan(o.log.db, []byte{batchPrefix}, []byte{batchPrefix + 1}, func(key, record []byte) error {
		partition, sequence := binary.BigEndian.Uint32(key[1:]), binary.BigEndian.Uint64(key[5:])
		return visit(relay.Saved{Partition: int(partition), Sequence: int64(sequence), Record: bytes.Clone(record)})
	})
}

// Greeting returns what was last given to SetGreeting, or nil.
func (o *Outbox) Greeting() ([]byte, error) {
	text, err := get(o.log.db, greetingKey)
	if text == "" {
		return nil, explain(err)
	}
	return []byte(text), err
}

// SetGreeting keeps a greeting durably.
func (o *Outbox) SetGreeting(text []byte) error {
	return o.put(cell.Cell{Name: []byte(greetingKey), Value: text})
}

// Bytes returns about how much of the disk the outbox takes.
func (o *Outbox) Bytes() int64 { return int64(o.log.db.Metrics().DiskSpaceUsage()) }

// Close closes the database and unlocks the directory.
func (o *Outbox) Close() error { return errors.Join(o.log.close(), o.close()) }
