package reckon

import (
	"cmp"
	"errors"

	"github.com/reckon/reckon/internal/op"
)

// The reasons for which a call is refused, for errors.Is. The error itself
// names the key and the cause. A refused write has changed nothing, unless
// [OutcomeUnknown] says so.
var (
	// ErrInvalid is a call that makes no sense as written.
	ErrInvalid error = op.Invalid
	// ErrTooLarge is a key, a field, a member, an id or a batch over its limit.
	ErrTooLarge error = op.TooLarge
	// ErrNeedsStrong is a call that only a strong key can serve.
	ErrNeedsStrong error = op.NeedsStrong
	// ErrForbidden is a call that the token does not allow.
	ErrForbidden error = op.Forbidden
	// ErrNotKept is a read of something that the key's rule does not keep, or not for so long.
	ErrNotKept error = op.NotKept
	// ErrWrongKind is a call on a key that holds another kind of thing.
	ErrWrongKind error = op.WrongKind
	// ErrOverflow is a write whose result would not fit an int64.
	ErrOverflow error = op.Overflow
	// ErrOutOfBounds is a write that would cross a minimum or a maximum. See [AsBreach].
	ErrOutOfBounds error = op.OutOfBounds
	// ErrTooManyKeys is a write that would take a rule past its cap on keys.
	ErrTooManyKeys error = op.TooManyKeys
	// ErrHasHolds is a Set, a Delete or an Expire of a key that has open holds.
	ErrHasHolds error = op.HasHolds
	// ErrKeyExpires is a hold on a key that would expire before it.
	ErrKeyExpires error = op.KeyExpires
	// ErrUnknownHold is a Confirm or a GetHold of a hold that was never made, or is long forgotten.
	ErrUnknownHold error = op.UnknownHold
	// ErrHoldConfirmed is a Cancel of a hold that has been confirmed.
	ErrHoldConfirmed error = op.HoldConfirmed
	// ErrHoldCancelled is a Confirm of a cancelled hold, or a Hold that comes after its own Cancel.
	ErrHoldCancelled error = op.HoldCancelled
	// ErrHoldExpired is a Confirm that comes too late.
	ErrHoldExpired error = op.HoldExpired
	// ErrIDReused is a write whose id was already used for a different one.
	ErrIDReused error = op.IDReused
	// ErrFull is a write for which there is no room on disk or in memory.
	ErrFull error = op.Full
	// ErrUnavailable is a call that cannot be served now, or whose context has ended.
	ErrUnavailable error = op.Unavailable
	// ErrPending is no refusal, but a write to a key that is not strong whose
	// result did not come in time. It is durable and will be applied: do not repeat it without an [ID].
	ErrPending error = op.Pending
)

// OutcomeUnknown reports whether the write that returned err may have been
// kept all the same. If it had an [ID], repeating it settles that.
func OutcomeUnknown(err error) bool {
	refusal, ok := errors.AsType[*op.Error](err)
	return ok && refusal.OutcomeUnknown
}

// A Breach is the bound behind an [ErrOutOfBounds].
type Breach struct {
	// Key and, if IsField, Field name the counter.
	Key, Field string
	IsField    bool
	// IsMax says that Bound is a maximum rather than a minimum.
	IsMax bool
	Bound int64
	// Value is what the counter was at the time, and Wanted what it would have become.
	Value, Wanted int64
	// Reserved is what open holds may yet add to the counter. It counts against a maximum.
	Reserved int64
}

// AsBreach returns the bound that refused a write, if err is an [ErrOutOfBounds].
func AsBreach(err error) (Breach, bool) {
	if refusal, ok := errors.AsType[*op.Error](err); ok && refusal.Breach != nil {
		return Breach(*refusal.Breach), true
	}
	return Breach{}, false
}

// asError keeps a nil *op.Error from becoming a non-nil error. For an op whose
// unit was aborted, it gives the refusal that did that.
func asError(err *op.Error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(err.Cause, err)
}
