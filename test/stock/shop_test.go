package stock

import (
	"testing"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// A shop is a cramped node with its disk and its clock.
type shop struct {
	*testing.T
	clock sim.Clock
	disk  *sim.Disk
	node  *node.Node
}

func openShop(t *testing.T) *shop {
	s := &shop{T: t, disk: sim.NewDisk()}
	s.start()
	return s
}

func (s *shop) start() {
	options := sim.Cramped(s.disk)
	options.Config, options.Now = sim.ParseRules("[[rule]]\nprefix = 'stock:'\nmin = 0"), s.clock.Now
	s.node = sim.Open(s, options)
}

// stop ends the node, and leaves the shop with a disk: its own, or one from a power loss.
func (s *shop) stop(left *sim.Disk) {
	s.Helper()
	if err := s.node.Close(); err != nil {
		s.Fatal(err)
	}
	s.disk = left
}

func (s *shop) run(ops ...op.Op) []sim.Outcome { return sim.Run(s.node, ops...) }

// verdict runs a request, and returns the state of its hold or the reason for its refusal.
func (s *shop) verdict(request ...op.Op) string {
	outcomes := s.run(request...)
	for _, outcome := range outcomes {
		if outcome.Refused != "" && outcome.Refused != op.Aborted {
			return string(outcome.Refused)
		}
	}
	return outcomes[0].State.String()
}

// expect checks a request's verdict, which for an accepted one that is no step of a hold is empty.
func (s *shop) expect(want string, request ...op.Op) {
	s.Helper()
	if got := s.verdict(request...); got != want {
		s.Fatalf("the request with the code %d, key %q and id %q gave %q, want %q", request[0].Code, request[0].Key, request[0].ID, got, want)
	}
}

func (s *shop) expectValue(key string, want int64) {
	s.Helper()
	if got := s.run(sim.Get(key))[0]; got.Refused != "" || got.Value != want {
		s.Fatalf("%s reads as %+v, want %d", key, got, want)
	}
}
