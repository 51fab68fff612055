package reckon_test

import (
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/test/sim"
)

func TestASingleNodeShowsWhatItHasSetAside(t *testing.T) {
	s := startServer(t)
	s.node.Do(t.Context(), []op.Op{{Code: op.Insert, Kind: op.MemberSet, Key: []byte("plays:1"), Field: []byte("u1")}})
	client := dial(t, s.URL, reckon.DialOptions{})
	check(client.Tally(t.Context(), "plays:1", 3))
	check(client.Flush(t.Context()))

	aside := s.node.Status().SetAside
	if aside.Writes != 1 || aside.Latest[0].Write != `add 3 to "plays:1"` || !strings.Contains(aside.Latest[0].Reason, "holds a set") {
		t.Fatalf("the status has %+v", aside)
	}
	sim.Eventually(t, "the node has checkpointed", func() bool { return s.node.Status().Checkpoints > 0 })
	s.restart(serverRules)
	sim.Eventually(t, "the write is shown again", func() bool { return s.node.Status().SetAside.Writes == 1 })

	check(s.node.Close())
	for i, want := range []int{1, 1, 0} {
		listed := 0
		check(standalone.SetAside(t.Context(), standalone.Options{Dir: s.dir}, i == 1, func(node.SetAside) error { listed++; return nil }))
		if listed != want {
			t.Errorf("listing %d, of which the second clears, gave %d writes", i+1, listed)
		}
	}
}
