package op

import (
	"time"

	"github.com/reckon/reckon/internal/config"
)

// The limits that Check applies.
const (
	MaxKeyBytes    = 512
	MaxMemberBytes = 512 // of a set; a sketch keeps only a hash
	MaxFieldBytes  = 128
	MaxIDBytes     = 128
	// MaxListed is the most that one Top or OpenHolds may ask for.
	MaxListed  = 10_000
	MaxHoldTTL = 30 * config.Day
)

// MaxHoldBytes bounds a hold's keys and fields together, since they are stored as one cell.
const MaxHoldBytes = 4 << 20

// The limits on a whole request, which each front checks while it reads.
const (
	MaxRequestOps   = 100_000
	MaxRequestBytes = 16 << 20
)

// DefaultMaxConnections is the cap on each front's connections, unless one is set.
const DefaultMaxConnections = 10_000

// Check refuses an op that is malformed or over a limit, whatever is stored.
func (o *Op) Check() *Error {
	switch {
	case len(o.Key) > MaxKeyBytes:
		return tooLong("key", o.Key, MaxKeyBytes)
	case len(o.Field) > MaxFieldBytes && o.Kind == Hash && o.Code != Page:
		return tooLong("field", o.Field, MaxFieldBytes)
	case len(o.Field) > MaxMemberBytes && (o.Kind == MemberSet && o.Code != Page || o.Flags.Has(WithMember)):
		return tooLong("member", o.Field, MaxMemberBytes)
	case len(o.ID) > MaxIDBytes:
		return tooLong("id", o.ID, MaxIDBytes)
	case o.Flags.Has(HasMin) && o.Flags.Has(HasMax) && o.Min > o.Max:
		return Errorf(Invalid, "min %d is above max %d", o.Min, o.Max)
	case o.To != 0 && o.From == 0:
		return Errorf(Invalid, "to needs from")
	case o.To != 0 && o.From > o.To:
		return Errorf(Invalid, "from, %s, is after to, %s", o.From, o.To)
	case !o.Code.HasKey():
		return o.checkKeyless()
	case len(o.Key) == 0:
		return Errorf(Invalid, "the key is empty")
	case o.Code == Reserve && o.Amount == 0:
		return Errorf(Invalid, "the change to %q has a delta of 0", o.Key)
	case o.Code == History && o.From == 0:
		return Errorf(Invalid, "history needs from")
	}
	return nil
}

func (o *Op) checkKeyless() *Error {
	listing := o.Code == Top || o.Code == OpenHolds
	switch {
	case listing && o.Amount < 1:
		return Errorf(Invalid, "the limit is %d, and must be at least 1", o.Amount)
	case listing && o.Amount > MaxListed:
		return Errorf(TooLarge, "the limit is %d, and may be at most %d", o.Amount, MaxListed)
	case len(o.ID) == 0 && (o.Code == Hold || o.Code == Confirm || o.Code == Cancel || o.Code == GetHold):
		return Errorf(Invalid, "a hold needs an id")
	case o.Code != Hold:
	case o.Amount < 1:
		return Errorf(Invalid, "a hold needs at least one change")
	case o.Expiry < 1:
		return Errorf(Invalid, "a hold's ttl must be at least %v", time.Millisecond)
	case o.Expiry > MaxHoldTTL.Milliseconds():
		return Errorf(TooLarge, "a hold's ttl may be at most %dd", MaxHoldTTL/config.Day)
	}
	return nil
}

func tooLong(what string, text []byte, limit int) *Error {
	return Errorf(TooLarge, "the %s is %d bytes long, and the limit is %d", what, len(text), limit)
}

// CheckCount refuses a request for more than MaxRequestOps of something.
func CheckCount(what string, count int) *Error {
	if count > MaxRequestOps {
		return Errorf(TooLarge, "the request has %d %s, and the limit is %d", count, what, MaxRequestOps)
	}
	return nil
}
