//go:build external && linux

package main

import (
	"fmt"
	"strings"
	"testing"
)

// The race is fair only if the peers' scripts promise what reckon does.
func TestEveryProductSellsAnIDOnceAndNeverOversells(t *testing.T) {
	l := smallLab(t)
	for data, sold := range map[*dataset]string{decrementedStock: "0", heldStock: "confirmed"} {
		servers, err := l.servers(lineUp(data, durable, durable)...)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range servers {
			if err := s.Resume(); err != nil {
				t.Fatal(err)
			}
			for i, step := range []struct{ restock, id, delta, want, left string }{
				{"1", "first", "-1", sold, "0"},
				{"", "first", "-1", sold, "0"},
				{"", "second", "-1", "OUT_OF_BOUNDS", "0"},
				{"5", "second", "-1", "OUT_OF_BOUNDS", "5"},
				{"", "first", "-2", "ID_REUSED", "5"},
			} {
				if step.restock != "" {
					if err := s.expect("SET stock:0 "+step.restock, "OK"); err != nil {
						t.Fatal(err)
					}
				}
				var got string
				for _, command := range s.write {
					reply, err := s.ask(words(strings.NewReplacer("{key}", "stock:0", "{id}", step.id, " -1 ", " "+step.delta+" ").Replace(command))...)
					if got = fmt.Sprint(reply); err != nil {
						got, _, _ = strings.Cut(err.Error(), " ")
						break
					}
				}
				if err := s.expect("GET stock:0", step.left); err != nil || got != step.want {
					t.Errorf("%s, %s, step %d: %s, %v; want %s", s.product, s.write[0], i, got, err, step.want)
				}
			}
		}
	}
}
