//go:build external && linux

package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/load"
)

func smallLab(t *testing.T) *lab {
	t.Helper()
	l, err := newLab(t.Context(), settings{sizes: sizes{runLength: 50 * time.Millisecond, runs: 1, keys: 1000}, checkOneIn: 16, dir: t.TempDir(), only: regexp.MustCompile("")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.close)
	return l
}

func TestARunFailsUnlessItsWorkWasDone(t *testing.T) {
	l := smallLab(t)
	servers, err := l.servers(lineUp(counters, durable, durable)...)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range servers {
		if result, err := s.racer(workload{}).run(); err != nil || result.value == 0 {
			t.Errorf("%s: an honest run gave %+v, %v", s.product, result, err)
		}
		for _, bad := range []struct{ command, want string }{
			{"INCRBY {key} 0", "wrong total"},
			{"HINCRBY {key} views 1", "refused"},
		} {
			_, err := s.racer(workload{work: load.Commands{bad.command}}).run()
			if err == nil || !strings.Contains(err.Error(), bad.want) {
				t.Errorf("%s: %s gave %v; want %q", s.product, bad.command, err, bad.want)
			}
		}
	}
}
