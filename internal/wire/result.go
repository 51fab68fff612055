package wire

import (
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// AppendResult appends an op's result.
func AppendResult(dst []byte, r *op.Result) []byte {
	rare := r.Holds != op.Any || r.State != 0
	dst = append(dst, format.Bits(r.Found, r.Changed, r.Err != nil, r.Estimated, r.HasMember, rare, r.Listing != nil, r.Doubts.Has(op.Stale)))
	if r.Err != nil {
		return appendRefusal(dst, r.Err)
	}
	dst = appendNumbers(dst, r.Value, r.Prior)
	if rare {
		dst = append(dst, byte(r.Holds), byte(r.State))
	}
	if r.Listing != nil {
		dst = appendListing(dst, r.Listing)
	}
	return dst
}

// NextResult reads the first of some results, and keeps pointing into them. It gives times in a zone.
func NextResult(results []byte, zone *time.Location) (r op.Result, rest []byte, err error) {
	d := decode(results)
	var refused, rare, listed, stale bool
	if d.Bits(&r.Found, &r.Changed, &refused, &r.Estimated, &r.HasMember, &rare, &listed, &stale); refused {
		r = op.Result{Err: d.refusal(true)}
		return r, d.Rest, d.err()
	}
	r.Value, r.Prior = d.Varint(), d.Varint()
	if rare {
		r.Holds, r.State = upTo(d, op.Sketch), upTo(d, op.Expired)
	}
	if stale {
		r.Doubts = op.Stale
	}
	if listed {
		r.Listing = d.listing(zone)
	}
	return r, d.Rest, d.err()
}

func appendRefusal(dst []byte, e *op.Error) []byte {
	dst = append(dst, format.Bits(e.OutcomeUnknown, e.Breach != nil, e.Cause != nil), byte(e.Holds), byte(e.State))
	dst = appendString(appendString(dst, string(e.Reason)), e.Detail)
	if b := e.Breach; b != nil {
		dst = appendString(appendString(append(dst, format.Bits(b.IsField, b.IsMax)), b.Key), b.Field)
		dst = appendNumbers(dst, b.Bound, b.Value, b.Wanted, b.Reserved)
	}
	if e.Cause != nil {
		cause := *e.Cause
		cause.Cause = nil
		dst = appendRefusal(dst, &cause)
	}
	return dst
}

func (d *decoder) refusal(mayHaveCause bool) *op.Error {
	e := &op.Error{}
	var breach, caused bool
	d.Bits(&e.OutcomeUnknown, &breach, &caused)
	e.Holds, e.State, e.Reason, e.Detail = upTo(d, op.Sketch), upTo(d, op.Expired), op.Reason(d.Text()), string(d.Text())
	if breach {
		b := &op.Breach{}
		d.Bits(&b.IsField, &b.IsMax)
		b.Key, b.Field = string(d.Text()), string(d.Text())
		b.Bound, b.Value, b.Wanted, b.Reserved = d.Varint(), d.Varint(), d.Varint(), d.Varint()
		e.Breach = b
	}
	if caused && mayHaveCause {
		e.Cause = d.refusal(false)
	}
	return e
}

func appendListing(dst []byte, l *op.Listing) []byte {
	dst = appendList(dst, l.Entries, func(dst []byte, e op.Entry) []byte {
		return append(appendNumbers(cell.AppendText(dst, e.Name), e.Value), byte(e.Holds))
	})
	dst = appendList(dst, l.Points, func(dst []byte, p op.Point) []byte { return appendNumbers(dst, p.Start.UnixMilli(), p.Value) })
	dst = appendList(dst, l.Holds, func(dst []byte, h op.HoldRecord) []byte {
		dst = appendNumbers(append(cell.AppendText(dst, h.ID), byte(h.State)), h.ExpiresAt.UnixMilli())
		return appendList(cell.AppendText(dst, h.Position), h.Changes, func(dst []byte, c op.Change) []byte {
			return appendNumbers(cell.AppendText(cell.AppendText(append(dst, byte(c.Kind)), c.Key), c.Field), c.Delta)
		})
	})
	return cell.AppendText(appendNext(dst, l.Next), l.Bytes)
}

func (d *decoder) listing(zone *time.Location) *op.Listing {
	moment := func() time.Time {
		if t := time.UnixMilli(d.Varint()); !t.IsZero() {
			return t.In(zone)
		}
		return time.Time{}
	}
	change := func() op.Change {
		return op.Change{Kind: upTo(d, op.Sketch), Key: d.Text(), Field: d.Text(), Delta: d.Varint()}
	}
	return &op.Listing{
		Entries: list(d, func() op.Entry { return op.Entry{Name: d.Text(), Value: d.Varint(), Holds: upTo(d, op.Sketch)} }),
		Points:  list(d, func() op.Point { return op.Point{Start: moment(), Value: d.Varint()} }),
		Holds: list(d, func() op.HoldRecord {
			return op.HoldRecord{ID: d.Text(), State: upTo(d, op.Expired), ExpiresAt: moment(), Position: d.Text(), Changes: list(d, change)}
		}),
		Next:  d.next(),
		Bytes: d.Text(),
	}
}

// appendNext appends where to go on from. That is nil at the end, which is not the same as empty.
func appendNext(dst, next []byte) []byte {
	if next == nil {
		return append(dst, 0)
	}
	return cell.AppendText(append(dst, 1), next)
}

func (d *decoder) next() []byte {
	if d.Byte() == 0 {
		return nil
	}
	return d.Text()
}
