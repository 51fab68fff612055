package count_test

import (
	"testing"

	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

func TestARetryThroughARelayIsTheSameRequest(t *testing.T) {
	n := sim.Open(t, sim.Roomy(sim.NewDisk()))
	for _, direct := range []op.Op{
		sim.WithID("r1", sim.View("views", "ann")),
		sim.WithID("r1", op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte("uniques"), Field: []byte("ann")}),
	} {
		relayed := direct
		count.Digest(&relayed)
		if got := sim.Run(n, direct, relayed); got[0].Refused != "" || !got[1].Equal(got[0]) {
			t.Errorf("a write to %s gave %+v, and its retry %+v", direct.Key, got[0], got[1])
		}
	}
}
