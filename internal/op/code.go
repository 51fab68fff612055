package op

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
	// MemberSet is a collection of exact members.
	MemberSet
	// Sketch is the approximate number of distinct members.
	Sketch
)

func (k Kind) String() string {
	return [...]string{Any: "none", Counter: "counter", Hash: "hash", MemberSet: "set", Sketch: "sketch"}[k]
}

// IsCollection reports whether a key of this kind holds named entries.
func (k Kind) IsCollection() bool { return k == Hash || k == MemberSet }

// Code says what an op does. Unless a code says otherwise, Kind Counter aims
// it at the key's own number and a collection's Kind at the entry named by
// Field, and a key of another kind is refused with WrongKind. The numbers of
// the writes are stored, as part of a request id's fingerprint.
type Code uint8

// The writes to one key.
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
	// Delete removes an entry, a counter or, with Kind Any, any key. It gives
	// Changed, Found and Prior, and as Value the size of the entry's collection.
	Delete
	// Expire sets the key's expiry, or with Persist removes it, if the If*
	// flags allow. A time that has passed deletes the key. It gives Changed.
	Expire
	// Insert adds the member named by Field to a MemberSet or a Sketch. It gives
	// Changed and, as Value, a set's size.
	Insert
	// View adds 1, unless Visitor was counted within the rule's repeat window,
	// and notes Visitor if it is not empty. It gives Value, and Changed if it counted.
	View
	// Merge adds the members of the sketches that Gather ops have just named, and
	// of one in Visitor, to a Sketch, which it creates if need be. It gives Changed.
	Merge
	// Reserve is one change of a Hold: Amount, within Min and Max. It gives the
	// Value that the counter then shows.
	Reserve
	// Baseline makes Amount the imported part of a counter or a field, under what
	// has been counted. It lowers that part only with Lower. With ExpiresAt a
	// change also sets the key's expiry. It gives Value, Changed, and Found if
	// there was a baseline, with Prior.
	Baseline
	// Load merges the count.Fact in Visitor into a key of Kind; a repeat changes
	// nothing. It takes the flags of Baseline. With IfAbsent it spares a key that
	// no Load with the same Expected has made. It gives Changed, or Found if it
	// passed over a fact that would have changed something.
	Load
)

// A mirror's own writes to one key. Visitor is the mirror's name.
const (
	// Repost puts the key in the mirror's outbox, as any write to it does.
	Repost Code = iota + firstMirrorWrite
	// Delivered takes it out, if its Total is still Amount with Expected imported. It gives Changed.
	Delivered
	// Cover changes the baseline of the mirrored number so that Amount is what has been imported.
	Cover

	firstMirrorWrite Code = 28
)

// The writes that name no key of their own. Their IDs are unique to the server.
const (
	// Atomic heads the next Amount ops, which are writes to strong keys and
	// Joined. If any is refused for any reason, the whole unit is aborted.
	Atomic Code = iota + firstKeylessWrite
	// Hold heads the next Amount ops, which are Reserves and Joined, and is
	// all or nothing like Atomic. It lasts for Expiry milliseconds. It gives
	// State, which for a repeat is the hold's present one.
	Hold
	// Confirm makes the hold with ID final. It gives State.
	Confirm
	// Cancel undoes the hold with ID, even one that has yet to arrive. It gives
	// State, which is Expired if that came first.
	Cancel
	// Note keeps the bytes of Visitor under ID for Expiry milliseconds. Notes are
	// for whoever runs the ledger, to be stored atomically with the counts.
	Note
	// LoadMemory is Load for a hold, or for the id of an atomic batch.
	LoadMemory

	firstKeylessWrite Code = 32
)

// The node's own writes. Each does one round of a long job from where Field
// says, or from its start. It gives where to go on from as Next, whether more
// work is ready as Found, and whether it did any as Changed.
const (
	// Sweep removes keys that have expired, cells that have lost their key, and old days.
	Sweep Code = iota + firstUpkeep
	// Prune removes request ids, repeat windows and holds that have lapsed.
	Prune
	// Adopt brings the cells that derive from the rules in line with them.
	Adopt

	firstUpkeep Code = 48
)

// The reads of one key.
const (
	// Get gives Value and Found.
	Get Code = iota + firstRead
	// Count reads a key of any kind. It gives Found, Holds and Value, which is a
	// counter's number, a collection's size or a sketch's count; and a hash's
	// Entries, Estimated and, if asked WithMember, HasMember.
	Count
	// Size gives the size of a collection of Kind as Value.
	Size
	// List gives all of a collection of Kind as Entries.
	List
	// Page looks at about Amount entries of a collection of Kind, from Field on.
	// It gives Entries and, unless it reached the end, the Field to go on from as Next.
	Page
	// Inspect gives Found, Holds and, as Value, the milliseconds that the key
	// has left (with ExpiresAt, its expiry in Unix milliseconds) or NoExpiry.
	Inspect
	// Mergeable gives Found if adds to the key may be summed and applied a
	// little later, with no one able to tell.
	Mergeable
	// Gather names a Sketch for the Union or Merge that ends its run of Joined
	// Gathers. If it is refused, so is that op.
	Gather
	// Union gives as Value the count of a Sketch together with those that
	// Gather ops have just named and one in Visitor, and Estimated.
	Union
	// Registers gives a Sketch itself as Bytes, for a Merge or a Union elsewhere.
	Registers
	// Visitors gives as Value the distinct visitors From one date To another, or
	// with neither of all time, and Estimated. To is today if only From is set.
	Visitors
	// History gives Points, a day each or with Amount StepHour an hour each, From
	// one date To another, as for Visitors. Kind Any takes a counter or a set.
	History
	// Dump gives some of a key's facts, from Field on, as a count.Piece in Bytes
	// and, unless it reached the end, the Field to go on from as Next.
	Dump
	// TryBaseline gives what Baseline would, and changes nothing. It is a unit by itself.
	TryBaseline
	// TryLoad is the same for Load.
	TryLoad

	firstRead Code = 64
)

// The reads that name no one key.
const (
	// Scan looks at up to Amount keys that start with Key, which may be empty,
	// in byte order from Field on. It gives the live ones as Entries and,
	// unless it reached the end, the Field to go on from as Next.
	Scan Code = iota + firstKeylessRead
	// KeyCount gives the number of keys as Value.
	KeyCount
	// Top gives as Entries the Amount largest counters and sets whose keys start
	// with Key, or with Kind Hash the largest of the field named by Field. With
	// dates, as for Visitors, it ranks what was added on those days.
	Top
	// GetHold gives the hold with ID as the one element of Holds.
	GetHold
	// OpenHolds gives up to Amount open Holds, soonest to expire first, from
	// Field on and, unless it reached the end, the Field to go on from as Next.
	OpenHolds
	// ReadNote gives the Note with ID as Bytes.
	ReadNote
	// Due gives as Value when a Sweep from Field on will next have work, and Found if it ever will.
	Due
	// DumpKeys is Scan, but gives Cells: each key with its Dump if that is small.
	DumpKeys
	// DumpMemories is DumpKeys for holds and request ids. It sees them only once they have been checkpointed.
	DumpMemories
	// TryLoadMemory is TryLoad for LoadMemory.
	TryLoadMemory
	// Outbox is Scan for the keys that wait for the mirror named by Visitor, and
	// gives Totals. Its Value rises whenever a change of rules empties the outboxes.
	Outbox
	// UrgentOutbox is Outbox for those that have moved as far as the mirror's threshold.
	UrgentOutbox

	firstKeylessRead Code = 96
)

// IsWrite reports whether an op with this code may change something.
func (c Code) IsWrite() bool { return c < firstRead }

// HasKey reports whether an op with this code works on the one key that it names.
func (c Code) HasKey() bool { return c < firstKeylessWrite || c >= firstRead && c < firstKeylessRead }

// The steps of a History.
const (
	StepDay = iota
	StepHour
)
