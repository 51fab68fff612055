package count

import (
	"bytes"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// maxScan bounds how long one page of a scan keeps other ops waiting.
const maxScan = 10_000

func pageSize(o *op.Op) int { return int(min(max(o.Amount, 1), maxScan)) }

// headerPage returns some headers of the keys that start with the op's Key, from its Field on.
func (s *Step) headerPage(o *op.Op) (headers []cell.Cell, next []byte) {
	from := AppendHeaderName(nil, o.Key)
	to := cell.PrefixEnd(from)
	if resume := AppendHeaderName(nil, o.Field); bytes.Compare(resume, from) > 0 {
		from = resume
	}
	return s.cells.Range(from, to, pageSize(o))
}

func (s *Step) scan(o *op.Op) {
	headers, next := s.headerPage(o)
	o.Listing = &op.Listing{Entries: make([]op.Entry, 0, len(headers))}
	var names keeper
	for _, c := range headers {
		var h header
		if h.decode(c.Value); !h.expired(s.now) {
			o.Listing.Entries = append(o.Listing.Entries, op.Entry{Name: names.keep(c.Name[1:]), Holds: h.kind})
		}
	}
	if next != nil {
		o.Listing.Next = bytes.Clone(next[1:])
	}
}
