package count

import "github.com/reckon/reckon/internal/op"

// IsDigest reports whether an op is one that Digest could have made.
func IsDigest(o *op.Op) bool {
	return o.Code == op.View && len(o.Visitor) == hashBytes+len(visitorID{}) ||
		o.Code == op.Insert && o.Kind == op.Sketch && len(o.Field) == hashBytes
}
