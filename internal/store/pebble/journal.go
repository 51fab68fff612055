package pebble

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/ledger"
)

const (
	recordPrefix = 'j'
	// keptJournalBytes is how large the journal may be before it is trimmed at
	// all. A feed that falls a little behind can then still resume.
	keptJournalBytes = 64 << 20
)

// Journal is a ledger.Journal. Each record is one key, in position order, so
// Pebble never has to rewrite a file.
type Journal struct {
	db *pebble.DB

	// writing keeps a Trim from following a failed write, on which Pebble panics.
	writing sync.Mutex
	failure error
}

func openJournal(fs vfs.FS, path string, mustExist bool, logger *slog.Logger) (*Journal, error) {
	options := &pebble.Options{CacheSize: 1 << 20, MemTableSize: 4 << 20, MemTableStopWritesThreshold: 4, ErrorIfNotExists: mustExist}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.Levels[0].BlockSize = 64 << 10
	options.TargetFileSizes[0] = 16 << 20
	db, err := openDB(fs, path, options, logger)
	if err != nil {
		return nil, err
	}
	return &Journal{db: db}, nil
}

func recordKey(position ledger.Position) []byte {
	return binary.BigEndian.AppendUint64([]byte{recordPrefix}, uint64(position))
}

// Append implements ledger.Journal.
func (j *Journal) Append(position ledger.Position, record []byte) error {
	return j.write(func(batch *pebble.Batch) error { return batch.Set(recordKey(position), record, nil) })
}

// Trim implements ledger.Journal.
func (j *Journal) Trim(before ledger.Position) error {
	from, to := recordKey(0), recordKey(before)
	size, err := j.db.EstimateDiskUsage(from, to)
	if err != nil || size < keptJournalBytes {
		return err
	}
	if err := j.write(func(batch *pebble.Batch) error { return batch.DeleteRange(from, to, nil) }); err != nil {
		return err
	}
	// The files go only once the deletion has left the memtable.
	_, err = j.db.AsyncFlush()
	return err
}

func (j *Journal) write(fill func(*pebble.Batch) error) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.failure == nil {
		batch := j.db.NewBatch()
		if j.failure = fill(batch); j.failure == nil {
			j.failure = commitDurably(j.db, batch)
		}
	}
	return j.failure
}

// Read implements ledger.Journal.
func (j *Journal) Read(from ledger.Position, each func(ledger.Position, []byte) error) error {
	records, err := j.db.NewIter(&pebble.IterOptions{LowerBound: recordKey(from), UpperBound: []byte{recordPrefix + 1}})
	if err != nil {
		return err
	}
	for valid := records.First(); valid && err == nil; valid = records.Next() {
		var record []byte
		if record, err = records.ValueAndErr(); err == nil {
			err = each(ledger.Position(binary.BigEndian.Uint64(records.Key()[1:])), record)
		}
	}
	return errors.Join(err, records.Close())
}

func (j *Journal) close() error {
	if errors.As(j.failure, new(fatalError)) {
		return j.failure // Pebble's locks are in no known state.
	}
	return j.db.Close()
}
