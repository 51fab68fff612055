package redis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/redis/rueidis"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
)

// A cache key's TTL is drawn from a range, so that keys filled together do not expire together.
const (
	minTTLSeconds = 10 * 60
	maxTTLSeconds = 15 * 60
)

// A Reading is what Redis knows of a query, all as of Head.
type Reading struct {
	Head Head
	// Values has an entry for each name. It means nothing unless Known says so.
	Values [][]byte
	// Known says that the live hash, or failing that a cache key of this
	// generation, has the name. An empty value then means that there is no such cell.
	Known []bool
	// Pages has a page for each span. They hold only the live hash's present
	// cells, and only those of listed families.
	Pages []cell.Page
}

// Read answers a query in one atomic round trip to the primary. It fails with
// ErrMissing if the partition has no whole live hash.
func (c *Cache) Read(ctx context.Context, partition int, query cell.Query) (Reading, error) {
	call := newCall(len(query.Names)+3*len(query.Spans), namesSize(query.Names))
	call.list(func() {
		for _, name := range query.Names {
			call.name(name)
		}
	})
	for _, span := range query.Spans {
		call.bytes(span.From)
		call.bytes(span.To)
		call.number(pageLimit(span) + 1) // the one beyond is the page's Next
	}
	reply, err := c.runOn(ctx, partition, readScript, call, ErrMissing)
	if err != nil {
		return Reading{}, err
	}
	parts, _ := reply.ToArray()
	if want := 1 + len(query.Names) + len(query.Spans); len(parts) != want {
		return Reading{}, fmt.Errorf("redis: partition %d: a reply has %d parts, not %d", partition, len(parts), want)
	}
	reading, err := decodeReading(parts, query)
	if errors.Is(err, format.ErrDamaged) {
		err = fmt.Errorf("%w: empty this Redis database, which loses nothing", err)
	}
	if err != nil {
		return Reading{}, fmt.Errorf("redis: partition %d: %w", partition, err)
	}
	return reading, nil
}

func decodeReading(parts []rueidis.RedisMessage, query cell.Query) (r Reading, err error) {
	values, pages := parts[1:1+len(query.Names)], parts[1+len(query.Names):]
	r = Reading{Values: make([][]byte, len(values)), Known: make([]bool, len(values)), Pages: make([]cell.Page, len(pages))}
	r.Head, err = decodeHead(bytesOf(&parts[0]))
	for i := 0; i < len(values) && err == nil; i++ {
		if r.Known[i] = !values[i].IsNil(); r.Known[i] {
			r.Values[i], err = format.Cell.Unseal(query.Names[i], bytesOf(&values[i]))
		}
	}
	for i := 0; i < len(pages) && err == nil; i++ {
		r.Pages[i], err = decodePage(&pages[i], pageLimit(query.Spans[i]))
	}
	return r, err
}

func pageLimit(span cell.Span) int { return min(max(span.Limit, 0), math.MaxInt32-1) }

func decodePage(reply *rueidis.RedisMessage, limit int) (page cell.Page, err error) {
	pairs, _ := reply.ToArray()
	for ; len(pairs) >= 2 && err == nil; pairs = pairs[2:] {
		c := cell.Cell{Name: bytesOf(&pairs[0])}
		if len(page.Cells) == limit {
			page.Next = c.Name
			break
		}
		c.Value, err = format.Cell.Unseal(c.Name, bytesOf(&pairs[1]))
		page.Cells = append(page.Cells, c)
	}
	return page, err
}

// bytesOf returns a string of a reply without copying it, or nil if it is empty.
func bytesOf(reply *rueidis.RedisMessage) []byte {
	if b, _ := reply.AsBytes(); len(b) > 0 {
		return b
	}
	return nil
}

// Refill writes cache keys for cells, absent ones too, which must be as they
// were at seen.Checkpoint. It does nothing unless the generation and the
// checkpoint are still those of seen: a trim since then may have made the cells old.
func (c *Cache) Refill(ctx context.Context, partition int, seen Head, cells []cell.Cell) error {
	if len(cells) == 0 {
		return nil
	}
	call := newCall(3*len(cells), cellsSize(cells))
	call.text(seen.encode())
	for _, each := range cells {
		call.cell(each)
		call.number(minTTLSeconds + rand.IntN(maxTTLSeconds-minTTLSeconds))
	}
	_, err := c.runOn(ctx, partition, refillScript, call, nil)
	return err
}
