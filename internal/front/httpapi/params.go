package httpapi

import (
	"bytes"
	"math/bits"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// params is a set of the names that a request may use, as members of a JSON
// object or in a query. A name means the same in every call that takes it.
type params uint32

const (
	paramOp params = 1 << iota
	paramKey
	paramDelta
	paramField
	paramID
	paramValue
	paramMin
	paramMax
	paramAt
	paramTTL
	paramMaxAge
	paramOps
	paramVisitor
	paramMember
	paramChanges
	paramAtomic
	paramPrefix
	paramFrom
	paramTo
	paramStep
	paramLimit
	paramState
	paramCursor
	paramNumbers
)

var paramNames = [...]string{
	"op", "key", "delta", "field", "id", "value", "min", "max", "at", "ttl", "max_age", "ops",
	"visitor", "member", "changes", "atomic", "prefix", "from", "to", "step", "limit", "state", "cursor", "numbers",
}

func (p params) has(other params) bool { return p&other != 0 }

// String lists the names in the set.
func (p params) String() string {
	var names []string
	for ; p != 0; p &= p - 1 {
		names = append(names, paramNames[bits.TrailingZeros32(uint32(p))])
	}
	return strings.Join(names, ", ")
}

// lookUp returns the parameter with this name, if it is in the set.
func (p params) lookUp(name []byte) params {
	for i, known := range &paramNames {
		if known == string(name) {
			return p & (1 << i)
		}
	}
	return 0
}

// arguments gathers what one call was given. Most of it goes straight into the op.
type arguments struct {
	given params
	op    op.Op
}

// note records that p was given, which it may be only once.
func (a *arguments) note(p params) *op.Error {
	if a.given.has(p) {
		return op.Errorf(op.Invalid, "%s is given twice", p)
	}
	a.given |= p
	return nil
}

// need refuses a call that lacks any of the required parameters.
func (a *arguments) need(required params) *op.Error {
	if missing := required &^ a.given; missing != 0 {
		return op.Errorf(op.Invalid, "missing: %s", missing)
	}
	return nil
}

// integerParams may be JSON numbers as well as strings.
const integerParams = paramDelta | paramValue | paramMin | paramMax

// set reads the text of one parameter. The op keeps text.
func (a *arguments) set(p params, text []byte) (err *op.Error) {
	o := &a.op
	switch p {
	case paramKey, paramPrefix:
		o.Key = text
	case paramField, paramMember:
		o.Field = text
	case paramVisitor:
		// An unset variable in the caller would otherwise lose visitors without a sign.
		if o.Visitor = text; len(text) == 0 {
			return op.Errorf(op.Invalid, "the visitor is empty; leave it out to count a view without one")
		}
	case paramID:
		if o.ID = text; len(text) == 0 {
			return op.Errorf(op.Invalid, "the id is empty")
		}
	case paramDelta, paramValue, paramLimit:
		o.Amount, err = parseInteger(p, text)
	case paramMin:
		o.Flags |= op.HasMin
		o.Min, err = parseInteger(p, text)
	case paramMax:
		o.Flags |= op.HasMax
		o.Max, err = parseInteger(p, text)
	case paramAt:
		o.At, err = parseTime(p, text)
	case paramTTL:
		err = setTTL(o, text)
	case paramMaxAge:
		var age time.Duration
		age, err = parseDuration(p, text)
		o.Expiry = age.Milliseconds()
	case paramFrom:
		o.From, err = parseDate(p, text)
	case paramTo:
		o.To, err = parseDate(p, text)
	case paramStep:
		o.Amount, err = parseStep(text)
	case paramState:
		if string(text) != op.Held.String() {
			return op.Errorf(op.Invalid, `state is %.*q, but only "held" can be listed; read any other hold by its id`, maxScalarBytes, text)
		}
	case paramCursor:
		o.Field, err = parseCursor(text)
	}
	return err
}

// aim makes the op one with this code, on a key of this kind or on the field that was named.
func (a *arguments) aim(code op.Code, kind op.Kind) {
	a.op.Code, a.op.Kind = code, kind
	if a.given.has(paramField) {
		a.op.Kind = op.Hash
	}
}

// maxScalarBytes is more than any number, time or duration needs, and bounds what an error repeats.
const maxScalarBytes = 64

func parseInteger(p params, text []byte) (int64, *op.Error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, op.Errorf(op.Invalid, "%s is %.*q, but must be an integer in digits that fits 64 bits", p, maxScalarBytes, text)
	}
	return n, nil
}

func parseTime(p params, text []byte) (unixMillis int64, _ *op.Error) {
	var at time.Time
	// RFC 3339 allows a space for the T, and SQL and Python write one.
	if err := at.UnmarshalText(bytes.Replace(text, []byte(" "), []byte("T"), 1)); err != nil || at.UnixMilli() <= 0 {
		return 0, op.Errorf(op.Invalid, `%s is %.*q, but must be a time after 1970 with its zone, such as "2027-01-31T09:30:00Z" or "2027-01-31T17:30:00+08:00"`, p, maxScalarBytes, text)
	}
	return at.UnixMilli(), nil
}

func parseDate(p params, text []byte) (config.Date, *op.Error) {
	date, err := config.ParseDate(string(text))
	if err != nil {
		return 0, op.Errorf(op.Invalid, `%s is %.*q, but must be a date such as "2027-01-31"`, p, maxScalarBytes, text)
	}
	return date, nil
}

func parseStep(text []byte) (int64, *op.Error) {
	switch string(text) {
	case "day":
		return op.StepDay, nil
	case "hour":
		return op.StepHour, nil
	}
	return 0, op.Errorf(op.Invalid, `step is %.*q, but must be "day" or "hour"`, maxScalarBytes, text)
}

func parseDuration(p params, text []byte) (time.Duration, *op.Error) {
	if len(text) > maxScalarBytes {
		return 0, op.Errorf(op.Invalid, "%s is too long to be a duration", p)
	}
	duration, err := config.ParseDuration(string(text))
	if err != nil {
		return 0, op.Errorf(op.Invalid, "%s: %v", p, err)
	}
	return duration, nil
}

func setTTL(o *op.Op, text []byte) *op.Error {
	if string(text) == "never" {
		o.Flags |= op.Persist
		return nil
	}
	ttl, err := parseDuration(paramTTL, text)
	if err != nil {
		return err
	}
	// To some callers zero means "no expiry", and to others "delete now".
	if ttl < time.Millisecond {
		return op.Errorf(op.Invalid, `ttl must be at least "1ms"; to remove a key's expiry, give "never"`)
	}
	o.Flags |= op.ExpiresIn
	o.Expiry = ttl.Milliseconds()
	return nil
}

// readQuery reads the URL's parameters. Each key becomes an op, and the rest go into x.arguments.
func (x *exchange) readQuery(allowed params) *op.Error {
	for pair := range strings.SplitSeq(x.request.URL.RawQuery, "&") {
		if pair == "" {
			continue
		}
		if err := x.readQueryPair(pair, allowed); err != nil {
			return err
		}
	}
	return nil
}

func (x *exchange) readQueryPair(pair string, allowed params) *op.Error {
	escapedName, escapedValue, _ := strings.Cut(pair, "=")
	name, nameErr := url.QueryUnescape(escapedName)
	value, valueErr := url.QueryUnescape(escapedValue)
	if nameErr != nil || valueErr != nil || !utf8.ValidString(value) {
		return op.Errorf(op.Invalid, "the query parameter %.*q is not percent-encoded UTF-8", maxScalarBytes, escapedName)
	}
	p := allowed.lookUp([]byte(name))
	switch {
	case allowed == 0:
		return op.Errorf(op.Invalid, "this path takes no query parameters")
	case p == 0:
		return op.Errorf(op.Invalid, "unknown query parameter %.*q; expected: %s", maxScalarBytes, name, allowed)
	case p == paramKey:
		return x.addKey(x.keep([]byte(value)))
	case p == paramField && x.request.URL.Path == watchPath:
		return x.narrowLastKey(value)
	case p == paramNumbers:
		if !slices.Contains([]string{"string", "number"}, value) {
			return op.Errorf(op.Invalid, `numbers is %.*q, but must be "string" or "number"`, maxScalarBytes, value)
		}
		x.reply.quoteNumbers = value == "string"
	}
	if err := x.arguments.note(p); err != nil {
		return err
	}
	return x.arguments.set(p, x.keep([]byte(value)))
}
