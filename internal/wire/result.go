package wire

import (
	"encoding/binary"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// AppendResult appends an op's result.
func AppendResult(dst []byte, r *op.Result) []byte {
	rare := r.Holds != op.Any || r.State != 0
	dst = append(dst, bits(r.Found, r.Changed, r.Err != nil, r.Estimated, r.HasMember, rare, r.Listing != nil, r.Doubts.Has(op.Stale)))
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
	d := decoder{rest: results}
	var refused, rare, listed, stale bool
	if d.bits(&r.Found, &r.Changed, &refused, &r.Estimated, &r.HasMember, &rare, &listed, &stale); refused {
		r = op.Result{Err: d.refusal(true)}
		return r, d.rest, d.err
	}
	r.Value, r.Prior = d.varint(), d.varint()
	if rare {
		r.Holds, r.State = upTo(&d, op.Sketch), upTo(&d, op.Expired)
	}
	if stale {
		r.Doubts = op.Stale
	}
	if listed {
		r.Listing = d.listing(zone)
	}
	return r, d.rest, d.err
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func appendString(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendList[T any](dst []byte, items []T, each func([]byte, T) []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(items)))
	for _, item := range items {
		dst = each(dst, item)
	}
	return dst
}

// list grows with what is really there, whatever length is claimed.
func list[T any](d *decoder, each func() T) (items []T) {
	for n := d.count(); n > 0 && d.err == nil; n-- {
		items = append(items, each())
	}
	return items
}

func appendRefusal(dst []byte, e *op.Error) []byte {
	dst = append(dst, bits(e.OutcomeUnknown, e.Breach != nil, e.Cause != nil), byte(e.Holds), byte(e.State))
	dst = appendString(appendString(dst, string(e.Reason)), e.Detail)
	if b := e.Breach; b != nil {
		dst = appendString(appendString(append(dst, bits(b.IsField, b.IsMax)), b.Key), b.Field)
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
	d.bits(&e.OutcomeUnknown, &breach, &caused)
	e.Holds, e.State, e.Reason, e.Detail = upTo(d, op.Sketch), upTo(d, op.Expired), op.Reason(d.text()), string(d.text())
	if breach {
		b := &op.Breach{}
		d.bits(&b.IsField, &b.IsMax)
		b.Key, b.Field = string(d.text()), string(d.text())
		b.Bound, b.Value, b.Wanted, b.Reserved = d.varint(), d.varint(), d.varint(), d.varint()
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
		if t := time.UnixMilli(d.varint()); !t.IsZero() {
			return t.In(zone)
		}
		return time.Time{}
	}
	change := func() op.Change {
		return op.Change{Kind: upTo(d, op.Sketch), Key: d.text(), Field: d.text(), Delta: d.varint()}
	}
	return &op.Listing{
		Entries: list(d, func() op.Entry { return op.Entry{Name: d.text(), Value: d.varint(), Holds: upTo(d, op.Sketch)} }),
		Points:  list(d, func() op.Point { return op.Point{Start: moment(), Value: d.varint()} }),
		Holds: list(d, func() op.HoldRecord {
			return op.HoldRecord{ID: d.text(), State: upTo(d, op.Expired), ExpiresAt: moment(), Position: d.text(), Changes: list(d, change)}
		}),
		Next:  d.next(),
		Bytes: d.text(),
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
	if d.byte() == 0 {
		return nil
	}
	return d.text()
}
