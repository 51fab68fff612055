package sim

import (
	"maps"

	"github.com/reckon/reckon/internal/op"
)

// Add adds to a counter.
func Add(key string, delta int64) op.Op {
	return op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}
}

// Set makes a key a counter with a value and no expiry.
func Set(key string, value int64) op.Op { return op.Op{Code: op.Set, Key: []byte(key), Amount: value} }

// Delete removes a key.
func Delete(key string) op.Op { return op.Op{Code: op.Delete, Key: []byte(key)} }

// Expire makes a key end in so many milliseconds.
func Expire(key string, millis int64) op.Op {
	return op.Op{Code: op.Expire, Flags: op.ExpiresIn, Key: []byte(key), Expiry: millis}
}

// Get reads a counter.
func Get(key string) op.Op { return op.Op{Code: op.Get, Kind: op.Counter, Key: []byte(key)} }

// Count reads a key of any kind.
func Count(key string) op.Op { return op.Op{Code: op.Count, Key: []byte(key)} }

// OnField aims an op at a field of a hash.
func OnField(field string, o op.Op) op.Op {
	o.Kind, o.Field = op.Hash, []byte(field)
	return o
}

// WithID gives a write a request id.
func WithID(id string, o op.Op) op.Op {
	o.ID = []byte(id)
	return o
}

// Within gives an add bounds.
func Within(least, most int64, o op.Op) op.Op {
	o.Flags, o.Min, o.Max = o.Flags|op.HasMin|op.HasMax, least, most
	return o
}

// Unit joins ops into one unit.
func Unit(ops ...op.Op) []op.Op {
	for i := 1; i < len(ops); i++ {
		ops[i].Flags |= op.Joined
	}
	return ops
}

// An Outcome is the part of a result that the op's code promises.
type Outcome struct {
	Refused op.Reason
	Unknown bool
	Value   int64
	// Hit is Changed for a write, and Found for a read.
	Hit     bool
	Entries map[string]int64
}

// Equal reports whether two outcomes are the same.
func (o Outcome) Equal(other Outcome) bool {
	return o.Refused == other.Refused && o.Unknown == other.Unknown && o.Value == other.Value && o.Hit == other.Hit &&
		maps.Equal(o.Entries, other.Entries)
}

func outcomeOf(o *op.Op) Outcome {
	switch {
	case o.Err != nil:
		return Outcome{Refused: o.Err.Reason, Unknown: o.Err.OutcomeUnknown}
	case o.Code == op.Delete, o.Code == op.Expire:
		return Outcome{Hit: o.Changed}
	case o.Code.IsWrite():
		return Outcome{Value: o.Value, Hit: o.Changed}
	}
	outcome := Outcome{Value: o.Value, Hit: o.Found}
	if entries := o.Entries(); len(entries) > 0 {
		outcome.Entries = make(map[string]int64, len(entries))
		for _, entry := range entries {
			outcome.Entries[string(entry.Name)] = entry.Value
		}
	}
	return outcome
}
