package count

import "github.com/reckon/reckon/internal/op"

// NewMemoryName returns the name of the cell that will remember a request or a
// hold, and is absent unless that is a repeat. It is nil for an op with no such cell.
func NewMemoryName(o *op.Op) []byte {
	if o.Code != op.Hold && !hasRequestID(o) || o.Flags.Has(op.Slotted) {
		return nil
	}
	s := Step{name: make([]byte, 0, 4+len(o.Key)+len(o.ID))}
	return s.memoryName(o)
}
