package reckon_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/reckon/reckon"
)

// BenchmarkDial has the server in the same process, so its work is in the figures too.
func BenchmarkDial(b *testing.B) {
	url, stop := serve()
	defer stop()
	c, err := reckon.Dial(url, reckon.DialOptions{Logger: quiet})
	check(err)
	defer c.Close()
	ctx := b.Context()
	var keys []string
	var writes []reckon.Write
	for i := range 1024 {
		keys = append(keys, fmt.Sprint("plays:", i))
		writes = append(writes, reckon.Add(keys[i], 1))
	}
	run := func(name string, goroutines int, call func(i int) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(max(goroutines/runtime.GOMAXPROCS(0), 1))
			b.RunParallel(func(pb *testing.PB) {
				for i := 0; pb.Next(); i = (i + 1) % len(keys) {
					check(call(i))
				}
			})
		})
	}
	run("tally", 1, func(i int) error { return c.Tally(ctx, keys[i], 1) })
	run("buffered add", 1, func(i int) error { _, err := c.Add(ctx, keys[i], 1); return err })
	run("64 buffered adds", 50, func(i int) error { _, err := c.Batch(ctx, writes[i%16*64:][:64]...); return err })
	run("strong add", 500, func(int) error { _, err := c.Add(ctx, "stock:1", 1); return err })
}
