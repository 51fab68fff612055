package pebble

import (
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// A log is the database that durable writes wait for: a journal or an outbox.
type log struct {
	db    *pebble.DB
	label *label

	// writing keeps any write or flush from following a failed one, on which Pebble ends the process.
	writing sync.Mutex
	failure error
}

func logOptions() *pebble.Options {
	options := &pebble.Options{CacheSize: 1 << 20, MemTableSize: 4 << 20, MemTableStopWritesThreshold: 4}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.Levels[0].BlockSize = 64 << 10
	options.TargetFileSizes[0] = 16 << 20
	return options
}

// openLog takes a log that was seen to reach some record.
func (h *home) openLog(name, id string, reached uint64) (*log, error) {
	if !h.label.found && reached > 0 {
		h.logger.Warn("the data directory has no label, so writes that it has lost would go unnoticed; making a new one", "file", h.label.path)
	}
	if err := h.label.open(); err != nil {
		return nil, err
	}
	db, err := h.take(name, id, logOptions())
	if err != nil {
		return nil, err
	}
	h.label.note(reached)
	return &log{db: db, label: h.label}, nil
}

// write runs some work, unless any before it has failed.
func (l *log) write(work func() error) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.failure == nil {
		l.failure = work()
	}
	return l.failure
}

// advance commits the batch that takes the log to a record. It is for write's work.
func (l *log) advance(to uint64, fill func(*pebble.Batch) error) error {
	err := commit(l.db, fill)
	if err == nil {
		l.label.note(to)
	}
	return err
}

func (l *log) close() error {
	if errors.As(l.failure, new(fatalError)) {
		return l.failure // Pebble's locks are in no known state.
	}
	return l.db.Close()
}
