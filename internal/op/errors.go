package op

import (
	"fmt"
	"strconv"
)

// A Reason is the stable code of a refusal. Each is also an error, so that
// errors.Is(err, op.OutOfBounds) works on an *Error.
type Reason string

const (
	// Invalid is a request that makes no sense as written.
	Invalid Reason = "invalid"
	// TooLarge is a request over one of the limits.
	TooLarge Reason = "too_large"
	// NeedsStrong is a request that only a strong key can serve.
	NeedsStrong Reason = "needs_strong"

	// Unauthorized is a request without a token that it needs, or with a wrong one.
	Unauthorized Reason = "unauthorized"
	// Forbidden is a request that its token does not allow.
	Forbidden Reason = "forbidden"

	// NotKept is a read of something that the key's rule does not keep, or not for so long.
	NotKept Reason = "not_kept"

	// WrongKind is an op on a key that holds another kind of thing.
	WrongKind Reason = "wrong_kind"
	// Overflow is a write whose result would not fit an int64.
	Overflow Reason = "overflow"
	// OutOfBounds is a write that would cross a minimum or a maximum.
	OutOfBounds Reason = "out_of_bounds"
	// TooManyKeys is a write that would take a rule past its max_keys.
	TooManyKeys Reason = "too_many_keys"
	// HasHolds is a write that open holds on the key rule out.
	HasHolds Reason = "has_holds"
	// KeyExpires is a hold on a key that would expire before it.
	KeyExpires Reason = "key_expires"
	// UnknownHold is a step of a hold that was never made, or is long forgotten.
	UnknownHold Reason = "unknown_hold"
	// HoldConfirmed is a cancel of a hold that has been confirmed.
	HoldConfirmed Reason = "confirmed"
	// HoldCancelled is a confirm of a cancelled hold, or a hold that comes after its own cancel.
	HoldCancelled Reason = "cancelled"
	// HoldExpired is a confirm that comes too late.
	HoldExpired Reason = "expired"
	// Aborted is an op that was not applied because another in its unit was refused.
	Aborted Reason = "aborted"
	// IDReused is a request whose id was already used for a different request.
	IDReused Reason = "id_reused"

	// Full is a write for which there is no room on disk or in memory.
	Full Reason = "full"
	// Unavailable is a request that the node cannot serve at present.
	Unavailable Reason = "unavailable"
	// Pending is a write that is in a cluster's log, and whose result is not known yet.
	Pending Reason = "pending"

	// OtherInstance is a relay's call that was meant for another server's counts.
	OtherInstance Reason = "other_instance"
	// OtherRules is a call from a relay that has yet to learn the server's present rules.
	OtherRules Reason = "other_rules"
)

func (r Reason) Error() string { return string(r) }

// AbortsUnit tells the refusals that Redis does not have from those that it
// does, which there leave the rest of a transaction standing. An op that is
// refused with one of those must have written nothing that shows.
func (r Reason) AbortsUnit() bool { return r != WrongKind && r != Overflow }

// Error is a refusal. Unless OutcomeUnknown is set, the op changed nothing.
type Error struct {
	Reason Reason
	// Detail names the cause for a person. Users' text in it is quoted.
	Detail string
	// OutcomeUnknown says that the write may have been kept all the same.
	OutcomeUnknown bool
	// Cause is, for Aborted, the refusal that aborted the unit.
	Cause *Error
	// Underlying is, for Unavailable, the error behind it, such as a context's.
	Underlying error

	// Holds is, for WrongKind, what the key holds.
	Holds Kind
	// State is, for a refusal by a hold's state, that state.
	State HoldState
	// Breach is, for OutOfBounds, the bound and the counter that it stopped.
	Breach *Breach
}

// A Breach is a bound that a write would have crossed.
type Breach struct {
	Key, Field string
	IsField    bool
	// IsMax says that Bound is a maximum rather than a minimum.
	IsMax bool
	Bound int64
	// Value is the counter's present value, and Wanted the one that was refused.
	Value, Wanted int64
	// Reserved is what open holds may yet add to the counter. It counts against a maximum.
	Reserved int64
}

// Refusal returns the error that reports the breach. In a sale that has sold
// out it is the answer to most requests, so it is built without fmt.
func (b *Breach) Refusal() *Error {
	text := make([]byte, 0, 128)
	if b.IsField {
		text = append(strconv.AppendQuote(append(text, "field "...), b.Field), " of "...)
	}
	text = strconv.AppendInt(append(strconv.AppendQuote(text, b.Key), " is "...), b.Value, 10)
	if b.IsMax && b.Reserved != 0 {
		text = append(strconv.AppendInt(append(text, " with "...), b.Reserved, 10), " more reserved by holds"...)
	}
	text = strconv.AppendInt(append(text, ", and "...), b.Wanted, 10)
	if b.IsMax {
		text = append(text, " would be above its max of "...)
	} else {
		text = append(text, " would be below its min of "...)
	}
	return &Error{Reason: OutOfBounds, Detail: string(strconv.AppendInt(text, b.Bound, 10)), Breach: b}
}

// Errorf returns a refusal with a formatted detail.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// AbortedBy returns the refusal of the other ops in a unit that one refusal aborts.
func AbortedBy(cause *Error) *Error {
	return &Error{Reason: Aborted, Detail: "not applied, because " + cause.Detail, Cause: cause}
}

// Outage returns the refusal of an op that was not applied because of an error.
func Outage(cause error) *Error {
	return &Error{Reason: Unavailable, Detail: cause.Error(), Underlying: cause}
}

func (e *Error) Error() string { return e.Detail }

// Unwrap lets errors.Is match the reason, and that of the cause.
func (e *Error) Unwrap() []error {
	switch {
	case e.Cause != nil:
		return []error{e.Reason, e.Cause}
	case e.Underlying != nil:
		return []error{e.Reason, e.Underlying}
	}
	return []error{e.Reason}
}
