package op

import "fmt"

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

	// WrongKind is an op on a key that holds another kind of thing.
	WrongKind Reason = "wrong_kind"
	// Overflow is a write whose result would not fit an int64.
	Overflow Reason = "overflow"
	// OutOfBounds is a write that would cross a minimum or a maximum.
	OutOfBounds Reason = "out_of_bounds"
	// TooManyKeys is a write that would take a rule past its max_keys.
	TooManyKeys Reason = "too_many_keys"
	// Aborted is an op that was not applied because another in its unit was refused.
	Aborted Reason = "aborted"
	// IDReused is a request whose id was already used for a different request.
	IDReused Reason = "id_reused"

	// Full is a write for which there is no room on disk or in memory.
	Full Reason = "full"
	// Unavailable is a request that the node cannot serve at present.
	Unavailable Reason = "unavailable"
)

func (r Reason) Error() string { return string(r) }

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
}

// Errorf returns a refusal with a formatted detail.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Detail: fmt.Sprintf(format, args...)}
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
