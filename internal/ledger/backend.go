package ledger

import "github.com/reckon/reckon/internal/cell"

// A Position numbers a record of the journal, from 1.
type Position uint64

// A Store holds cells as of the last checkpoint. Reads may run beside each
// other and beside a Write.
type Store interface {
	// Load returns the values of the named cells, empty for those that it lacks.
	Load(names [][]byte) ([][]byte, error)
	// Range returns the first limit cells named from from up to but not including to.
	Range(from, to []byte, limit int) (cell.List, error)
	// Write stores cells, and deletes those with an empty value. Reads see them
	// when it returns. It may be called again with the same cells after an error.
	Write(cells cell.Sorted) error
	// Commit durably records that the Writes so far cover the journal through a position.
	Commit(through Position) error
	// Committed returns the position of the last Commit, or 0.
	Committed() (Position, error)
}

// A Journal is the durable sequence of changes that the store may lack.
type Journal interface {
	// Append adds the next record and returns once it would survive a power
	// loss. After an error the journal is not used again.
	Append(position Position, record []byte) error
	// Read calls each for the records from a position on, in order, until it
	// returns an error. A record is valid only during the call.
	Read(from Position, each func(position Position, record []byte) error) error
	// Trim allows the records before a position to be forgotten.
	Trim(before Position) error
}
