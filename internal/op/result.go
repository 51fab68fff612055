package op

import (
	"time"

	"github.com/reckon/reckon/internal/cell"
)

// NoExpiry is what Inspect gives for a key that does not expire.
const NoExpiry = -1

// Result is what running an op gives. Each Code says which fields it sets.
type Result struct {
	// Err, if not nil, says why the op was refused. The rest is then zero.
	Err *Error

	Value     int64
	Prior     int64 // the number before a write
	Found     bool  // the key or entry existed before the op
	Changed   bool
	Estimated bool
	HasMember bool
	Holds     Kind
	State     HoldState
	Doubts    Doubts

	// Listing may be nil if it would be empty.
	Listing *Listing
}

// Doubts say what a node of a cluster could not know when it gave a result.
type Doubts uint8

const (
	// Stale is a read from a view that could not be brought up to date.
	Stale Doubts = 1 << iota
	// NoValue is a write that was accepted without knowing what it adds to.
	NoValue
	// Undecided is a View that may yet turn out to be a repeat. Value leaves it out.
	Undecided
)

// Has reports whether any of the given doubts is set.
func (d Doubts) Has(doubts Doubts) bool { return d&doubts != 0 }

// A Listing is the part of a result that has no fixed size. The caller owns it.
type Listing struct {
	Entries []Entry
	Points  []Point
	Holds   []HoldRecord
	Cells   []cell.Cell
	Totals  []Total
	Next    []byte
	Bytes   []byte
}

// Entries returns the result's entries, if it has any.
func (r *Result) Entries() []Entry {
	if r.Listing == nil {
		return nil
	}
	return r.Listing.Entries
}

// An Entry is a member, a field or a key, with its Value or what it Holds.
type Entry struct {
	Name  []byte
	Value int64
	Holds Kind
}

// A Point is what was added to a counter in the hour or day from Start, which
// is in the configured time zone.
type Point struct {
	Start time.Time
	Value int64
}

// HoldState is where a hold stands. The numbers are stored.
type HoldState uint8

// A hold is Held until it becomes one of the others, for good.
const (
	Held HoldState = iota + 1
	Confirmed
	Cancelled
	Expired
)

func (s HoldState) String() string {
	return [...]string{"", Held: "held", Confirmed: "confirmed", Cancelled: "cancelled", Expired: "expired"}[s]
}

// A HoldRecord is a hold as it is kept. One that was cancelled before it
// arrived has no changes and no expiry.
type HoldRecord struct {
	ID        []byte
	State     HoldState
	ExpiresAt time.Time
	Changes   []Change
	// Position, in a page of OpenHolds, is the Field from which a page starts with this hold.
	// It cannot be made from ID, which a token with prefixes sees shortened.
	Position []byte
}

// A Change is one Reserve of a hold.
type Change struct {
	Kind       Kind // Counter, or Hash for a field
	Key, Field []byte
	Delta      int64
}

// A Total is what a mirror is to show for a key. That of a missing key is 0.
type Total struct {
	Key   []byte
	Value int64
	// Imported is the part of Value that was brought in rather than counted here.
	Imported int64
	// Misfit says that the key holds a kind of thing that the mirror cannot take a number from.
	Misfit bool
	// Expired says that the key has expired since its row was last settled, so Value lacks what it had counted.
	Expired bool
	// SinceRestore is the part of Value that has been counted since a recent restore.
	SinceRestore int64
}
