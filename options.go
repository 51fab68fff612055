package reckon

import (
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// An Option refines a call. Each call lists those that it takes, and refuses others.
type Option struct {
	name   optionName
	text   string
	number int64
	date   Date
}

type optionName string

const (
	optionID     optionName = "ID"
	optionField  optionName = "Field"
	optionMin    optionName = "Min"
	optionMax    optionName = "Max"
	optionAt     optionName = "At"
	optionTTL    optionName = "TTL"
	optionMember optionName = "Member"
	optionFrom   optionName = "From"
	optionTo     optionName = "To"
	optionMaxAge optionName = "MaxAge"
	optionStale  optionName = "AllowStale"
)

// ID makes a write safe to repeat. For 24 hours, the same write to the same
// key with the same id changes nothing and gets the first result again.
func ID(id string) Option { return Option{name: optionID, text: id} }

// Field aims a call at one field of a hash.
func Field(name string) Option { return Option{name: optionField, text: name} }

// Min refuses a write that would take the counter below n.
func Min(n int64) Option { return Option{name: optionMin, number: n} }

// Max refuses a write that would take the counter above n.
func Max(n int64) Option { return Option{name: optionMax, number: n} }

// At says when the counted event happened, if not now.
func At(t time.Time) Option { return Option{name: optionAt, number: t.UnixMilli()} }

// TTL makes the key end after a time, which must be positive.
func TTL(ttl time.Duration) Option { return Option{name: optionTTL, number: int64(ttl)} }

// Member makes [Client.Counts] say whether each set holds a member.
func Member(member string) Option { return Option{name: optionMember, text: member} }

// MaxAge lets [Client.Counts] give a strong key as this client read it up to age
// ago, unless the client has used the key in another way since. The keys are
// then not read at one moment. An embedded node's reads are always fresh.
func MaxAge(age time.Duration) Option { return Option{name: optionMaxAge, number: int64(age)} }

// AllowStale lets [Client.Counts] answer in an outage with what this client last
// knew of keys that are not strong. See [Count.Stale].
func AllowStale() Option { return Option{name: optionStale} }

// From makes a read cover the days from a date on, rather than all time.
func From(first Date) Option { return Option{name: optionFrom, date: first} }

// To is the last day that a read with [From] covers. The default is today.
func To(last Date) Option { return Option{name: optionTo, date: last} }

// A request is an op being built. Its Err is set if that has failed.
type request struct{ op.Op }

func newRequest(call string, o op.Op, options []Option, takes ...optionName) request {
	r := request{o}
	for _, option := range options {
		if !slices.Contains(takes, option.name) {
			r.refuse("%s does not take the option %s", call, option.name)
		}
		switch option.name {
		case optionID:
			if r.ID = []byte(option.text); option.text == "" {
				r.refuse("the id is empty")
			}
		case optionField:
			r.Kind, r.Field = op.Hash, []byte(option.text)
		case optionMin:
			r.Flags, r.Min = r.Flags|op.HasMin, option.number
		case optionMax:
			r.Flags, r.Max = r.Flags|op.HasMax, option.number
		case optionAt:
			if r.At = option.number; r.At <= 0 {
				r.refuse("At is given %s, and needs a time after the start of 1970", time.UnixMilli(r.At).UTC().Format(time.RFC3339))
			}
		case optionMember:
			r.Flags, r.Field = r.Flags|op.WithMember, []byte(option.text)
		case optionMaxAge:
			if r.Flags, r.Expiry = r.Flags|op.Aged, time.Duration(option.number).Milliseconds(); option.number < 0 {
				r.refuse("MaxAge is given %v, which is negative", time.Duration(option.number))
			}
		case optionStale:
			r.Flags |= op.Lenient
		case optionFrom:
			r.From = r.date(option.name, option.date)
		case optionTo:
			r.To = r.date(option.name, option.date)
		case optionTTL:
			r.expireIn(time.Duration(option.number))
		}
	}
	return r
}

func (r *request) refuse(format string, args ...any) {
	if r.Err == nil {
		r.Err = op.Errorf(op.Invalid, format, args...)
	}
}

// date refuses the zero Date, which in an op would quietly mean all time or today.
func (r *request) date(name optionName, date Date) config.Date {
	if date.day <= 0 {
		r.refuse("%s is not a date; get one from Today, DateOf or ParseDate", name)
	}
	return date.day
}

// expireIn refuses a ttl of 0: a forgotten setting must not delete a count.
func (r *request) expireIn(ttl time.Duration) {
	if ttl < time.Millisecond {
		r.refuse("the ttl is %v, and must be at least 1ms", ttl)
	}
	r.Flags, r.Expiry = r.Flags&^op.KeepExpiry|op.ExpiresIn, ttl.Milliseconds()
}
