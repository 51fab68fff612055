// Package formats holds a fixture of each stored format, the story of writes
// that made them, and the tests that open them. docs/formats.md gives the rules.
package formats

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/sim"
)

const rulesText = `
timezone = "Asia/Shanghai"
[[rule]]
prefix = "page:"
history = true
top = true
repeat_window = "30m"
keep_visitors = "7d"
[[rule]]
prefix = "exact:"
visitors = "set"
class = "eventual"
[[rule]]
prefix = "stock:"
min = 0
max = 1000
[[rule]]
prefix = "coupon:"
max_keys = 2
class = "buffered"
[[mirror]]
name = "articles"
prefix = "article:"
threshold = 10
sql = "postgres://replaced/by-each-test"
table = "articles"
id_column = "id"
column = "views"
every = "100ms"
`

func rules() *config.Config { return made(config.Parse("rules", []byte(rulesText))) }

// made is for what is built from this package's own constants.
func made[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The story takes place at noon on two days.
var (
	dayOne     = time.Date(2024, 3, 9, 4, 0, 0, 0, time.UTC)
	dayTwo     = dayOne.Add(config.Day)
	firstDate  = made(config.ParseDate("2024-03-09"))
	secondDate = firstDate + 1
)

// A chapter is ops that run at one time.
type chapter struct {
	at  time.Time
	ops []op.Op
	// then, if set, follows them.
	then func(*site, context.Context) error
}

// loggable reports whether a relay could send the chapter as a batch.
func (c *chapter) loggable() bool {
	return !slices.ContainsFunc(c.ops, func(o op.Op) bool { return !o.Code.IsWrite() || !o.Code.HasKey() })
}

// story leaves every sort of cell behind: some in the store, and the rest only in the journal.
func story() []chapter {
	hour := time.Hour.Milliseconds()
	return []chapter{
		{at: dayOne, ops: slices.Concat([]op.Op{
			sim.Add("plain", 40), sim.Add("negative", -7), sim.Set("largest", math.MaxInt64), sim.Add("\xff\x00", 3), sim.Add("deleted", 1),
			sim.Set("stock:a", 100), sim.OnField("blue", sim.Set("stock:h", 20)), sim.Add("coupon:a", 1), sim.Add("coupon:b", 1),
			sim.OnField("a", sim.Add("hash", 1)), sim.OnField("b", sim.Add("hash", -2)), sim.Like("set", "ann"), sim.Like("set", "bob"),
			sim.View("page:a", "ann"), sim.View("page:a", "bob"), sim.View("page:a", "ann"), sim.Add("page:b", 9),
			sim.OnField("views", sim.View("page:h", "cy")), sim.Like("page:likes", "ann"), sim.View("exact:a", "ann"), sim.View("exact:a", "bob"),
			sim.Add("article:1", 5), sim.Add("article:2", 12), sim.Add("article:3", 1), sim.Add("article:4", 9), sim.Expire("article:4", hour),
			insert("sketch:exact", "ann"), merge("sketch:sparse", sketchOf(200)), merge("sketch:dense", sketchOf(2000)),
			// In Redis's sparse form, the first register is 3 and the rest are empty.
			merge("sketch:redis", made(sketch.FromRedis([]byte("HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x88\x7f\xfe")))),
		}, numbered(40, func(name string, i int64) []op.Op {
			return []op.Op{sim.OnField(name, sim.Add("large hash", i)), sim.Like("large set", name), sim.Like("deleted set", name)}
		}))},
		{at: dayOne, ops: sim.Hold("expired", hour, sim.Add("stock:a", -1)), then: (*site).Checkpoint},
		{at: dayTwo, then: (*site).noteRestore, ops: []op.Op{{Code: op.Note, ID: []byte("note"), Visitor: []byte("text"), Expiry: hour}}},
		{at: dayTwo, ops: []op.Op{
			firstRequest(), refusedRequest(), wrongRequest(), slotted(), sim.Delete("deleted"), sim.Delete("deleted set"),
			{Code: op.AddWithin, Kind: op.Counter, Flags: op.HasMax | op.Saturate | op.ExpiresIn, Key: []byte("limited"), Amount: 9, Max: 5, Expiry: hour},
			{Code: op.Set, Flags: op.IfEqual | op.KeepExpiry, Key: []byte("limited"), Amount: 4, Expected: 5},
			{Code: op.Expire, Flags: op.ExpiresAt | op.IfLater, Key: []byte("limited"), Expiry: dayTwo.UnixMilli() + 2*hour},
			sim.Unlike("large set", "member7"), insert("sketch:exact", "bob"), digested(insert("sketch:exact", "cy")),
			insert("sketch:sparse", "ann"), insert("sketch:dense", "ann"), insert("sketch:dense", "bob"),
			sim.View("page:a", "ann"), digested(sim.View("page:a", "dee")), sim.View("exact:a", "ann"), sim.View("exact:a", "cy"),
			{Code: op.Add, Kind: op.Counter, Key: []byte("page:b"), Amount: 2, At: dayOne.UnixMilli() + hour},
			sim.Add("article:1", 2),
			sim.Expire("page:b", 24*hour),
		}},
		{at: dayTwo, then: (*site).hearFromRelay, ops: []op.Op{
			baseline("imported", 1000), sim.Add("imported", 7), sim.OnField("f", baseline("imported hash", 50)),
			load("imported set", op.MemberSet, count.Fact{Sort: count.MemberFact, Name: []byte("ann")}),
			load("imported set", op.MemberSet, count.Fact{Sort: count.MemberFact, Name: []byte("bob")}), sim.Unlike("imported set", "bob"),
			loadedBy(1, load("page:moved", op.Counter, count.Fact{Sort: count.NumberFact, Value: 30, Baseline: 24, Imported: true})),
			load("page:moved", op.Counter, count.Fact{Sort: count.DayFact, When: int64(firstDate), Value: 6}),
			load("page:moved", op.Counter, count.Fact{Sort: count.HourFact, When: dayOne.UnixMilli(), Value: 6}),
			load("page:moved", op.Counter, count.VisitBy([]byte("eve"), int64(firstDate))),
			forMirror(op.Cover, "article:5", 70), forMirror(op.Delivered, "article:3", 1), forMirror(op.Repost, "article:3", 0),
		}},
		{at: dayTwo, ops: slices.Concat(
			openHold(), sim.Hold("confirmed", hour, sim.Add("stock:a", -10)), sim.Hold("cancelled", hour, sim.Add("stock:a", -20)),
			[]op.Op{sim.Confirm("confirmed"), sim.Cancel("cancelled"), sim.Cancel("never came")}, refusedHold(), atomicBatch(),
		)},
	}
}

// The requests that are repeated on each fixture.

func firstRequest() op.Op   { return sim.WithID("first", sim.Add("plain", 2)) }
func refusedRequest() op.Op { return sim.WithID("too many", sim.Add("stock:a", -101)) }
func wrongRequest() op.Op   { return sim.WithID("wrong kind", sim.Add("set", 1)) }
func refusedHold() []op.Op  { return sim.Hold("refused", 1000, sim.Add("stock:a", -95)) }

func atomicBatch() []op.Op {
	return sim.Atomic("batch", sim.Add("negative", -1), sim.Like("set", "cy"))
}

func openHold() []op.Op {
	return sim.Hold("open", time.Hour.Milliseconds(), sim.Add("stock:a", -3), sim.OnField("blue", sim.Add("stock:h", 4)))
}

func slotted() op.Op {
	o := sim.Add("slotted", 1)
	o.Flags, o.ID = op.Slotted, binary.BigEndian.AppendUint64([]byte("slot"), 7)
	return o
}

// relayed asks for one decision, and has one write that must be set aside.
func relayed() *wire.Batch {
	decided, refused := sim.Add("relayed", 8), sim.Add("hash", 1)
	entries := wire.AppendEntry(wire.AppendEntry(nil, &decided, true), &refused, false)
	return &wire.Batch{Writer: wire.WriterID{0xaa}, Sequence: 3, Created: dayTwo.UnixMilli(), Awaited: true, Entries: entries}
}

// batches returns the loggable chapters as records of the log.
func batches() (records [][]byte) {
	for _, c := range story() {
		if !c.loggable() {
			continue
		}
		b := wire.Batch{Writer: wire.WriterID{0xbb}, Sequence: int64(len(records) + 1), Created: c.at.UnixMilli(), Lasting: true}
		for i := range c.ops {
			b.Entries = wire.AppendEntry(b.Entries, &c.ops[i], true)
		}
		records = append(records, b.Encode())
	}
	return records
}

func numbered(n int64, each func(name string, i int64) []op.Op) (ops []op.Op) {
	for i := range n {
		ops = append(ops, each(fmt.Sprint("member", i), i)...)
	}
	return ops
}

func sketchOf(members int) (s sketch.Sketch) {
	for i := range members {
		if edit := s.Add(sketch.Hash(fmt.Append(nil, i)), nil); edit.Offset > 0 {
			copy(s[edit.Offset:], edit.Bytes)
		} else if len(edit.Bytes) > 0 {
			s = edit.Bytes
		}
	}
	return s.Tidy()
}

func insert(key, member string) op.Op {
	return op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte(key), Field: []byte(member)}
}

func merge(key string, s sketch.Sketch) op.Op {
	return op.Op{Code: op.Merge, Kind: op.Sketch, Key: []byte(key), Visitor: s}
}

func digested(o op.Op) op.Op {
	count.Digest(&o)
	return o
}

func baseline(key string, value int64) op.Op {
	return op.Op{Code: op.Baseline, Kind: op.Counter, Key: []byte(key), Amount: value}
}

func load(key string, kind op.Kind, f count.Fact) op.Op {
	return op.Op{Code: op.Load, Kind: kind, Key: []byte(key), Field: f.Name, Visitor: f.Append(nil)}
}

func loadedBy(export int64, o op.Op) op.Op {
	o.Flags, o.Expected = op.IfAbsent, export
	return o
}

func forMirror(code op.Code, key string, amount int64) op.Op {
	return op.Op{Code: code, Key: []byte(key), Visitor: []byte("articles"), Amount: amount}
}
