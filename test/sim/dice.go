package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// Dice draw random ops, on so few keys, fields and ids that they keep running into each other.
type Dice struct {
	*rand.Rand
	// Now is the time for which ops are drawn, in Unix milliseconds.
	Now int64
}

const (
	// LongKeys is how many keys LongKey draws from: more than a Cramped node has room for.
	LongKeys     = 640
	keysOfPrefix = 4
	shortFields  = 3
	holdIDs      = 40
	hour         = day / 24
)

// rankedPrefixes have a top list under Rules or ChangedRules.
var rankedPrefixes = []string{"page:", "page:exact:", "post:", "stock:", "hash:"}

// NewDice returns seeded dice, for the time Start.
func NewDice(seed uint64) *Dice { return &Dice{rand.New(rand.NewPCG(seed, 0)), Start.UnixMilli()} }

func pick[T any](d *Dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *Dice) oneIn(n int) bool                   { return d.IntN(n) == 0 }
func (d *Dice) of(prefix string, count int) string { return fmt.Sprint(prefix, d.IntN(count)) }
func (d *Dice) longKey() string                    { return LongKey("long:", d.IntN(LongKeys)) }
func (d *Dice) holdID() string                     { return d.of("hold", holdIDs) }
func (d *Dice) millis() int64                      { return 1 + d.Int64N(pick(d, 4000, hour, 3*day)) }

// under draws a key with one of the prefixes or, now and then, one that may well be of another kind.
func (d *Dice) under(prefixes ...string) string {
	if d.oneIn(12) {
		return d.key()
	}
	return d.of(pick(d, prefixes...), keysOfPrefix)
}

// key draws any short key but a capped one. Those never expire, since an
// expired key takes up its place until the sweep happens to get to it.
func (d *Dice) key() string {
	return d.of(pick(d, append(rankedPrefixes, "counter:", "eventual:", "sketch:")...), keysOfPrefix)
}

func (d *Dice) counter() string {
	return d.under("counter:", "stock:", "page:", "page:exact:", "eventual:")
}
func (d *Dice) page() string { return d.under("page:", "page:exact:") }
func (d *Dice) set() string  { return d.under("post:") }
func (d *Dice) hash() string { return d.under("hash:") }

// name draws a field or a member. A few of the long ones outgrow a header.
func (d *Dice) name() string {
	if d.oneIn(3) {
		return d.of(strings.Repeat("long", 10), 12)
	}
	return d.of("f", shortFields)
}

func (d *Dice) amount() int64 {
	if d.oneIn(40) {
		return pick[int64](d, math.MaxInt64, math.MaxInt64-9, math.MinInt64+9)
	}
	return pick(d, 0, d.Int64N(21)-8, d.Int64N(21)-8, d.Int64N(21)-8)
}

// aimed leaves an op on its counter, or turns it to a field. The last key of each prefix is mostly a hash.
func (d *Dice) aimed(o op.Op) op.Op {
	if key := string(o.Key); strings.HasPrefix(key, "hash:") || strings.HasSuffix(key, fmt.Sprint(keysOfPrefix-1)) {
		return OnField(d.name(), o)
	}
	return o
}

// dated sometimes says that a write happened at another time, even one that is not kept or not allowed.
func (d *Dice) dated(o op.Op) op.Op {
	if d.oneIn(3) {
		o.At = d.Now + pick(d, d.Int64N(2*hour)-hour, -d.Int64N((keptDays+2)*day), d.Int64N(day+4*hour))
	}
	return o
}

func (d *Dice) bounded(o op.Op) op.Op {
	o.Flags, o.Min, o.Max = o.Flags|pick(d, 0, 0, op.HasMin, op.HasMax, op.HasMin|op.HasMax), -d.Int64N(20), d.Int64N(40)
	return o
}

// expiring gives an op one of the flags, and the time that goes with it.
func (d *Dice) expiring(o op.Op, flags ...op.Flags) op.Op {
	switch o.Flags |= pick(d, flags...); {
	case o.Flags.Has(op.ExpiresIn):
		o.Expiry = d.millis()
	case o.Flags.Has(op.ExpiresAt):
		o.Expiry = d.Now + d.millis() - 2000
	}
	return o
}

// ranged gives a read days, which may reach back past what is kept.
func (d *Dice) ranged(o op.Op) op.Op {
	o.From = config.DateOf(time.UnixMilli(d.Now).UTC()) - config.Date(d.IntN(keptDays+3)-1)
	if !d.oneIn(3) {
		o.To = o.From + config.Date(d.IntN(4))
	}
	return o
}

func (d *Dice) on(code op.Code, kind op.Kind, key string) op.Op {
	return op.Op{Code: code, Kind: kind, Key: []byte(key)}
}
