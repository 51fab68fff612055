package op

// Flags refine an op. Their values are part of a request id's fingerprint.
type Flags uint32

const (
	// Joined ties an op to the one before it. A run of joined ops is a unit:
	// no one sees half of it, and a crash keeps all of it or none. If one op
	// is refused with WrongKind or Overflow, that concerns it alone, as in Redis.
	// After any other refusal the unit changes nothing, and the others fail
	// with Aborted.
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
	// WithMember makes Count say whether each set holds the member named by Field.
	WithMember
	// Lenient says that in an outage the caller would rather have a result that
	// is Stale or has NoValue than an error.
	Lenient
	// Digested says that a View's Visitor, or the Field of an Insert into a
	// Sketch, has been replaced by its hashes.
	Digested
	// Blind says that the caller has no use for a write's Value, so that a relay
	// need not fetch what the write adds to.
	Blind
	// Aged lets a relay answer a Get or a Count of a strong key with a result
	// that it got up to Expiry milliseconds ago.
	Aged
	// Slotted says that ID is a slot's name and then a sequence number, in 8
	// bytes, big-endian. A slot remembers only its latest request.
	Slotted
	// Lower lets Baseline and Load take back some of what an earlier one brought,
	// and Repost show a total that an expiry has lowered.
	Lower
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }
