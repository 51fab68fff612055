package watch

import "github.com/reckon/reckon/internal/op"

// A Target names a count: a key's number or size, or one field of a hash.
type Target struct {
	Key, Field string
	IsField    bool
}

// Read returns the op that reads the count.
func (t Target) Read() op.Op {
	if t.IsField {
		return op.Op{Code: op.Get, Kind: op.Hash, Flags: op.Lenient, Key: []byte(t.Key), Field: []byte(t.Field)}
	}
	return op.Op{Code: op.Count, Flags: op.Lenient, Key: []byte(t.Key)}
}

// TargetOf returns what an op names. Kind Hash makes that a field.
func TargetOf(o *op.Op) Target {
	return Target{Key: string(o.Key), Field: string(o.Field), IsField: o.Kind == op.Hash}
}

// A Reading is how a count stands.
type Reading struct {
	Value int64
	// Stale says that an outage kept Value from being brought up to date.
	Stale bool
	// Problem, if not empty, is why there is no Value.
	Problem op.Reason
}

// ReadingOf returns the result of a Read that has run.
func ReadingOf(o *op.Op) Reading {
	if o.Err != nil {
		return Reading{Problem: o.Err.Reason}
	}
	return Reading{Value: o.Value, Stale: o.Doubts.Has(op.Stale)}
}
