// Package op is the vocabulary that fronts, the node and the apply step share:
// what can be asked, what comes back, and how a request can be refused.
package op

import "github.com/reckon/reckon/internal/config"

// Kind is the kind of thing that a key holds. The numbers are stored.
type Kind uint8

const (
	// Any, in a request, accepts whatever the key holds. In a result it means
	// that there is no such key.
	Any Kind = iota
	// Counter is one int64.
	Counter
	// Hash is a collection of named int64 fields.
	Hash
)

func (k Kind) String() string {
	return [...]string{Any: "none", Counter: "counter", Hash: "hash"}[k]
}

// IsCollection reports whether a key of this kind holds named entries.
func (k Kind) IsCollection() bool { return k == Hash }

// Code says what an op does. Unless a code says otherwise, Kind Counter aims
// it at the key's own number and Kind Hash at the field named by Field, and a
// key of another kind is refused with WrongKind. The numbers of the writes are
// stored, as part of a request id's fingerprint.
type Code uint8

// The writes.
const (
	// Add adds Amount, starting from 0. It gives Value and Prior.
	Add Code = iota + 1
	// AddWithin is Add on a counter, except that crossing the op's own Min or
	// Max, or the range of int64, is not an error: the op changes nothing, or
	// with Saturate stops at the limit. It takes the expiry flags, and with
	// none of them keeps the key's expiry. It gives Value and Prior.
	AddWithin
	// Set stores Amount if the If* flags allow. With Kind Any it replaces
	// whatever the key holds by a counter. A counter loses its expiry unless
	// the expiry flags say otherwise. It gives Changed (the conditions held),
	// Found, Prior and Value.
	Set
	// Delete removes a field, a counter or, with Kind Any, any key. It gives
	// Changed, Found and Prior.
	Delete
	// Expire sets the key's expiry, or with Persist removes it, if the If*
	// flags allow. A time that has passed deletes the key. It gives Changed.
	Expire
)

// The node's own writes, which name no key. Each does one round of a long job
// from where Field says, or from its start. It gives where to go on from as
// Next, whether more work is ready as Found, and whether it did any as Changed.
const (
	// Sweep removes keys that have expired, and cells that have lost their key.
	Sweep Code = iota + firstUpkeep
	// Prune removes request ids that have lapsed.
	Prune
	// Adopt brings the cells that derive from the rules in line with them.
	Adopt

	firstUpkeep Code = 48
)

// The reads.
const (
	// Get gives Value and Found.
	Get Code = iota + firstRead
	// Count reads a key of any kind. It gives Found, Holds and Value, which is
	// a counter's number or a collection's size, and a hash's Entries.
	Count
	// Size gives the size of a collection of Kind as Value.
	Size
	// List gives all of a collection of Kind as Entries.
	List
	// Inspect gives Found, Holds and, as Value, the milliseconds that the key
	// has left (with ExpiresAt, its expiry in Unix milliseconds) or NoExpiry.
	Inspect
	// Scan looks at up to Amount keys that start with Key, which may be empty,
	// in byte order from Field on. It gives the live ones as
	// Entries and, unless it reached the end, the Field to go on from as Next.
	Scan
	// KeyCount gives the number of keys as Value.
	KeyCount

	firstRead Code = 64
)

// IsWrite reports whether an op with this code may change something.
func (c Code) IsWrite() bool { return c < firstRead }

// HasKey reports whether an op with this code works on the one key that it names.
func (c Code) HasKey() bool { return c < firstUpkeep || c >= firstRead && c != Scan && c != KeyCount }

// NoExpiry is what Inspect gives for a key that does not expire.
const NoExpiry = -1

// Flags refine an op. Their values are part of a request id's fingerprint.
type Flags uint32

const (
	// Joined ties an op to the one before it. A run of joined ops is a unit:
	// no one sees half of it, and a crash keeps all of it or none. If one op
	// is refused by a bound or a cap, is invalid, or cannot be accepted, the
	// unit changes nothing and the others fail with Aborted. Any other error
	// concerns its own op alone.
	Joined Flags = 1 << iota

	// HasMin says that Min is set.
	HasMin
	// HasMax says that Max is set.
	HasMax
	// Saturate makes AddWithin stop at a limit.
	Saturate

	// IfAbsent makes Set apply only if there is no such key or field.
	IfAbsent
	// IfPresent makes Set apply only if there is such a key or field.
	IfPresent
	// IfEqual makes Set apply only if the counter exists and equals Expected.
	IfEqual
	// IfNotEqual makes Set apply only if the counter is missing or differs from Expected.
	IfNotEqual

	// ExpiresIn says that Expiry is a number of milliseconds from now.
	ExpiresIn
	// ExpiresAt says that Expiry is a time in Unix milliseconds.
	ExpiresAt
	// KeepExpiry makes Set leave the key's expiry alone.
	KeepExpiry
	// Persist removes the key's expiry.
	Persist

	// IfNoExpiry sets the expiry only if the key has none.
	IfNoExpiry
	// IfExpiry sets the expiry only if the key has one.
	IfExpiry
	// IfLater sets the expiry only if that extends the key's life.
	IfLater
	// IfSooner sets the expiry only if that shortens the key's life.
	IfSooner

	// Accepted marks a write that has already been acknowledged from a buffer,
	// so that it is too late to refuse it for want of room.
	Accepted
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// An Op is one request and, once it has run, its result. Its byte slices are
// borrowed: nothing keeps or changes them after the call that ran it returns.
type Op struct {
	Code  Code
	Kind  Kind
	Flags Flags

	Key   []byte
	Field []byte
	// ID, if not empty, makes a write safe to repeat: for 24 hours, the same
	// request with the same key and ID gets the first result again.
	ID []byte

	Amount   int64
	Min, Max int64
	Expected int64
	Expiry   int64
	// At is when the counted event happened, in Unix milliseconds; 0 means now.
	At int64

	// Rule is the key's rule. The node fills it in.
	Rule *config.Rule

	Result
}

// NeedsRoom reports whether the op is to be refused when memory or disk is full.
func (o *Op) NeedsRoom() bool {
	return o.Code < firstUpkeep && o.Code != Delete && !o.Flags.Has(Accepted)
}

// Result is what running an op gives. Each Code says which fields it sets.
type Result struct {
	// Err, if not nil, says why the op was refused. The rest is then zero.
	Err *Error

	Value   int64
	Prior   int64 // the number before a write
	Found   bool  // the key or field existed before the op
	Changed bool
	Holds   Kind

	// Listing is set by the ops that give Entries or Next, and may be nil if
	// there are none.
	Listing *Listing
}

// A Listing is the part of a result that has no fixed size. The caller owns it.
type Listing struct {
	Entries []Entry
	Next    []byte
}

// Entries returns the result's entries, if it has any.
func (r *Result) Entries() []Entry {
	if r.Listing == nil {
		return nil
	}
	return r.Listing.Entries
}

// An Entry is a field with its Value, or a key with what it Holds.
type Entry struct {
	Name  []byte
	Value int64
	Holds Kind
}

// Unit returns the unit that ops starts with: its first op and those joined to it.
func Unit(ops []Op) []Op {
	end := 1
	for end < len(ops) && ops[end].Flags.Has(Joined) {
		end++
	}
	return ops[:end]
}

// Refuse gives every op the same refusal.
func Refuse(ops []Op, refusal *Error) {
	for i := range ops {
		ops[i].Result = Result{Err: refusal}
	}
}

// Abort fails a whole unit because of the op at index culprit.
func Abort(unit []Op, culprit int, cause *Error) {
	if len(unit) > 1 {
		Refuse(unit, &Error{Reason: Aborted, Detail: "not applied, because " + cause.Detail, Cause: cause})
	}
	unit[culprit].Result = Result{Err: cause}
}
