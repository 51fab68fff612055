package config

import (
	"fmt"
	"testing"
)

func BenchmarkManyRules(b *testing.B) {
	for _, count := range []int{10, 1000, 10_000} {
		var file []byte
		keys := make([][]byte, count)
		for i := range keys {
			file = fmt.Appendf(file, "[[rule]]\nprefix = 'shop:%d:item:'\nhistory = true\ntop = true\n", i)
			keys[i] = fmt.Appendf(nil, "shop:%d:item:34:views", i*7919%count)
		}
		rules, err := Parse("rules", file)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("load/", count), func(b *testing.B) {
			for b.Loop() {
				_, _ = Parse("rules", file)
			}
		})
		b.Run(fmt.Sprint("look up/", count), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				rules.Rule(keys[i%count])
			}
		})
	}
}
