package sim

import "github.com/reckon/reckon/internal/op"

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

// Like adds a member to a set.
func Like(key, member string) op.Op {
	return op.Op{Code: op.Insert, Kind: op.MemberSet, Key: []byte(key), Field: []byte(member)}
}

// Unlike removes a member from a set.
func Unlike(key, member string) op.Op {
	return op.Op{Code: op.Delete, Kind: op.MemberSet, Key: []byte(key), Field: []byte(member)}
}

// Members lists a set.
func Members(key string) op.Op { return op.Op{Code: op.List, Kind: op.MemberSet, Key: []byte(key)} }

// View counts a visitor's view.
func View(key, visitor string) op.Op {
	return op.Op{Code: op.View, Kind: op.Counter, Key: []byte(key), Visitor: []byte(visitor)}
}

// Visitors reads a counter's visitors of all time.
func Visitors(key string) op.Op { return op.Op{Code: op.Visitors, Kind: op.Counter, Key: []byte(key)} }

// Atomic makes writes one batch. Its id may be empty.
func Atomic(id string, writes ...op.Op) []op.Op {
	return Unit(append([]op.Op{{Code: op.Atomic, ID: []byte(id), Amount: int64(len(writes))}}, writes...)...)
}

// Hold reserves adds for so many milliseconds.
func Hold(id string, millis int64, adds ...op.Op) []op.Op {
	unit := Atomic(id, adds...)
	unit[0].Code, unit[0].Expiry = op.Hold, millis
	for i := range adds {
		unit[1+i].Code = op.Reserve
	}
	return unit
}

// Confirm makes a hold final.
func Confirm(id string) op.Op { return op.Op{Code: op.Confirm, ID: []byte(id)} }

// Cancel undoes a hold.
func Cancel(id string) op.Op { return op.Op{Code: op.Cancel, ID: []byte(id)} }

// GetHold reads a hold.
func GetHold(id string) op.Op { return op.Op{Code: op.GetHold, ID: []byte(id)} }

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
