//go:build external

package sql_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/reckon/reckon/internal/cell"
)

func BenchmarkCheckpoint(b *testing.B) {
	const size = 200_000
	checkpoint := func(value int) cell.Sorted {
		var list cell.List
		for i := range size {
			list = list.Append(fmt.Appendf(nil, "cviews:video:%d", i), []byte(strconv.Itoa(value)))
		}
		return cell.Sort(list)
	}
	for _, p := range products {
		for _, rows := range []string{"new", "changed"} {
			b.Run(p.name+"/"+rows, func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					f := p.fixture(b)
					db, cells := f.open(), checkpoint(2)
					if rows == "changed" {
						f.store(db, 0, checkpoint(1))
					}
					b.StartTimer()
					f.store(db, 0, cells)
				}
				b.ReportMetric(float64(size*b.N)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}

func BenchmarkSmallTransaction(b *testing.B) {
	for _, p := range products {
		b.Run(p.name, func(b *testing.B) {
			f := p.fixture(b)
			db := f.open()
			check(b, f.increment(db))
			for b.Loop() {
				check(b, f.increment(db))
			}
		})
	}
}
