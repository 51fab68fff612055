package op

// The limits on a request. The node checks the first three, and each front
// checks the last two while it reads.
const (
	MaxKeyBytes     = 512
	MaxFieldBytes   = 128
	MaxIDBytes      = 128
	MaxRequestOps   = 100_000
	MaxRequestBytes = 16 << 20
)

// Check refuses an op that is malformed or over a limit, whatever is stored.
func (o *Op) Check() *Error {
	switch {
	case len(o.Key) == 0 && o.Code.HasKey():
		return Errorf(Invalid, "the key is empty")
	case len(o.Key) > MaxKeyBytes:
		return tooLong("key", o.Key, MaxKeyBytes)
	case len(o.Field) > MaxFieldBytes && o.Kind == Hash:
		return tooLong("field", o.Field, MaxFieldBytes)
	case len(o.ID) > MaxIDBytes:
		return tooLong("id", o.ID, MaxIDBytes)
	case o.Flags.Has(HasMin) && o.Flags.Has(HasMax) && o.Min > o.Max:
		return Errorf(Invalid, "min %d is above max %d", o.Min, o.Max)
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
