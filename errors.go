package reckon

import (
	"errors"

	"github.com/reckon/reckon/internal/op"
)

// The reasons for which a call is refused, for errors.Is. The error itself
// names the key and the cause. A refused write has changed nothing, unless
// [OutcomeUnknown] says so.
var (
	// ErrInvalid is a call that makes no sense as written.
	ErrInvalid error = op.Invalid
	// ErrTooLarge is a key, a field, an id or a batch over its limit.
	ErrTooLarge error = op.TooLarge
	// ErrNeedsStrong is a call that only a strong key can serve.
	ErrNeedsStrong error = op.NeedsStrong
	// ErrWrongKind is a call on a key that holds another kind of thing.
	ErrWrongKind error = op.WrongKind
	// ErrOverflow is a write whose result would not fit an int64.
	ErrOverflow error = op.Overflow
	// ErrOutOfBounds is a write that would cross a minimum or a maximum.
	ErrOutOfBounds error = op.OutOfBounds
	// ErrTooManyKeys is a write that would take a rule past its cap on keys.
	ErrTooManyKeys error = op.TooManyKeys
	// ErrIDReused is a write whose id was already used for a different one.
	ErrIDReused error = op.IDReused
	// ErrFull is a write for which there is no room on disk or in memory.
	ErrFull error = op.Full
	// ErrUnavailable is a call that cannot be served now, or whose context has ended.
	ErrUnavailable error = op.Unavailable
)

// OutcomeUnknown reports whether the write that returned err may have been
// kept all the same. If it had an [ID], repeating it settles that.
func OutcomeUnknown(err error) bool {
	refusal, ok := errors.AsType[*op.Error](err)
	return ok && refusal.OutcomeUnknown
}

// asError keeps a nil *op.Error from becoming a non-nil error.
func asError(err *op.Error) error {
	if err == nil {
		return nil
	}
	return err
}
