package pebble

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"

	"github.com/reckon/reckon/internal/ledger"
)

const (
	recordPrefix = 'j'
	// keptJournalBytes is how large the journal may be before it is trimmed at
	// all. That saves flushes, and lets it make good a store that has fallen back.
	keptJournalBytes = 64 << 20
)

// Journal is a ledger.Journal. Each record is one key, in position order, so
// Pebble never has to rewrite a file.
type Journal struct{ *log }

var recordsEnd = []byte{recordPrefix + 1}

func recordKey(position ledger.Position) []byte {
	return binary.BigEndian.AppendUint64([]byte{recordPrefix}, uint64(position))
}

func positionOf(key []byte) ledger.Position { return ledger.Position(binary.BigEndian.Uint64(key[1:])) }

// extentOf returns a journal's first and last positions, or zeros.
func extentOf(db pebble.Reader) (first, last ledger.Position, _ error) {
	records, err := db.NewIter(&pebble.IterOptions{LowerBound: recordKey(0), UpperBound: recordsEnd})
	if err != nil {
		return 0, 0, err
	}
	if records.First() {
		if first = positionOf(records.Key()); records.Last() {
			last = positionOf(records.Key())
		}
	}
	return first, last, records.Close()
}

// Append implements ledger.Journal.
func (j *Journal) Append(position ledger.Position, record []byte) error {
	return j.write(func() error {
		return j.advance(uint64(position), func(batch *pebble.Batch) error { return batch.Set(recordKey(position), record, nil) })
	})
}

// Trim implements ledger.Journal.
func (j *Journal) Trim(before ledger.Position) error {
	from, to := recordKey(0), recordKey(before)
	size, err := j.db.EstimateDiskUsage(from, to)
	if err != nil || size < keptJournalBytes {
		return explain(err)
	}
	return j.write(func() error {
		err := commit(j.db, func(batch *pebble.Batch) error { return batch.DeleteRange(from, to, nil) })
		if err == nil {
			_, err = j.db.AsyncFlush() // the files go only once the deletion has left the memtable
		}
		return err
	})
}

// Read implements ledger.Journal.
func (j *Journal) Read(from ledger.Position, visit func(ledger.Position, []byte) error) error {
	return scan(j.db, recordKey(from), recordsEnd, func(key, record []byte) error { return visit(positionOf(key), record) })
}
