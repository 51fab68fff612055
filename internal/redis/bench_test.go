//go:build external

package redis_test

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/test/harness"
)

func BenchmarkPublish(b *testing.B) {
	cache := open(b, harness.Redis(b).URL())
	for number, family := range []cell.Family{'c', 'T'} {
		b.Run(fmt.Sprintf("100000 cells, listed=%v", family.Listed()), func(b *testing.B) {
			head, changed := at(1, 0, 0), numbered(family, 100_000)
			must(b, cache.Replace(b.Context(), number, head, changed))
			for b.Loop() {
				must(b, cache.Publish(b.Context(), number, head, head, changed, nil))
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	cache, all := open(b, harness.Redis(b).URL()), numbered('c', 100_000)
	must(b, cache.Replace(b.Context(), 0, at(1, 0, 0), all))
	must(b, cache.Replace(b.Context(), 1, at(1, 0, 0), nil))
	must(b, cache.Refill(b.Context(), 1, at(1, 0, 0), all))
	for number, tier := range []string{"live", "cached"} {
		for _, count := range []int{1, 100, len(all)} {
			b.Run(fmt.Sprint(count, " ", tier), func(b *testing.B) {
				query := cell.Query{Names: namesOf(all[:count])}
				for b.Loop() {
					_, err := cache.Read(b.Context(), number, query)
					must(b, err)
				}
			})
		}
	}
}
