//go:build external

package redis_test

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/redis"
)

// A model is a partition in plain maps.
type model struct {
	head         redis.Head
	live, cached map[string]string
}

func set(into map[string]string, cells []cell.Cell) {
	for _, c := range cells {
		into[string(c.Name)] = string(c.Value)
	}
}

func (m *model) value(name []byte) string {
	for _, tier := range []map[string]string{m.live, m.cached} {
		if value, ok := tier[string(name)]; ok {
			return value
		}
	}
	return unknown
}

func (m *model) page(span cell.Span) (page cell.Page) {
	for _, name := range slices.Sorted(maps.Keys(m.live)) {
		switch {
		case m.live[name] == "" || !cell.Family(name[0]).Listed() || name < string(span.From) || name >= string(span.To):
		case len(page.Cells) == span.Limit:
			page.Next = []byte(name)
			return page
		default:
			page.Cells = append(page.Cells, cells(name, m.live[name])...)
		}
	}
	return page
}

// dice draw from a few awkward names and values, so that calls collide.
type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) name() string {
	return d.pick("A", "Z", "a") + d.pick("", "\x00", "\xff", "{x}", "}", "\r\n") + d.pick("", "\x00", "(")
}

func (d dice) cells() (list []cell.Cell) {
	drawn := map[string]bool{}
	for range d.IntN(12) {
		if name := d.name(); !drawn[name] {
			drawn[name] = true
			list = append(list, cells(name, d.pick("", "0", "007", "\x00", "1e3", "9223372036854775807", d.name()))...)
		}
	}
	return list
}

func (d dice) span() cell.Span {
	return cell.Span{From: []byte(d.pick("", "A", d.name())), To: []byte(d.pick("", "z", "z", d.name())), Limit: d.IntN(12)}
}

func followsTheModel(p partition) {
	const seed = 1
	d, ctx := dice{rand.New(rand.NewPCG(seed, 0))}, p.Context()
	m := &model{at(1, 0, 0), map[string]string{}, map[string]string{}}
	must(p, p.replace(m.head))
	past := []redis.Head{m.head}
	for step := range 2000 {
		// Most callers are up to date; the others saw one of the last few heads.
		seen, drawn := m.head, d.cells()
		if d.IntN(4) == 0 {
			seen = past[max(0, len(past)-1-d.IntN(8))]
		}
		next := seen
		next.Position += d.Int64N(3)
		var err, want error
		switch roll := d.IntN(40); {
		case roll == 0:
			next.Generation = d.Uint64()
			if err = p.cache.Replace(ctx, p.number, next, drawn); m.head.Position > next.Position {
				want = redis.ErrAhead
				break
			}
			m = &model{next, map[string]string{}, map[string]string{}}
			set(m.live, drawn)
		case roll < 15:
			err = p.cache.Refill(ctx, p.number, seen, drawn)
			if seen.Generation == m.head.Generation && seen.Checkpoint == m.head.Checkpoint {
				set(m.cached, drawn)
			}
		default:
			var trimmed [][]byte
			if d.IntN(2) == 0 {
				next.Checkpoint, trimmed = seen.Position, namesOf(d.cells())
			}
			if err = p.cache.Publish(ctx, p.number, seen, next, drawn, trimmed); seen != m.head {
				want = redis.ErrDiverged
				break
			}
			for _, name := range trimmed {
				delete(m.live, string(name))
				delete(m.cached, string(name))
			}
			m.head = next
			set(m.live, drawn)
		}
		is(p, err, want)
		past = append(past, m.head)

		query := cell.Query{Names: namesOf(append(d.cells(), drawn...)), Spans: []cell.Span{d.span(), d.span()}}
		got, err := p.cache.Read(ctx, p.number, query)
		must(p, err)
		if got.Head != m.head {
			p.Fatalf("seed %d, step %d: the head is %+v; want %+v", seed, step, got.Head, m.head)
		}
		for i, name := range query.Names {
			if valueOf(got, i) != m.value(name) {
				p.Fatalf("seed %d, step %d: %q reads as %q; want %q", seed, step, name, valueOf(got, i), m.value(name))
			}
		}
		for i, span := range query.Spans {
			if !reflect.DeepEqual(got.Pages[i], m.page(span)) {
				p.Fatalf("seed %d, step %d: %#v gives %q; want %q", seed, step, span, got.Pages[i], m.page(span))
			}
		}
	}
}
