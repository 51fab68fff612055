package stock

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

const ttl = 15 * time.Minute

func holdOne(id string) []op.Op { return sim.Hold(id, ttl.Milliseconds(), sim.Add("stock:a", -1)) }

func TestHoldsExpireWhileTheNodeIsStopped(t *testing.T) {
	const holds = 1000 // more than expire in one go
	s := openShop(t)
	s.expect("", sim.Set("stock:a", holds))
	for i := range holds {
		s.expect("held", holdOne(fmt.Sprint(i))...)
	}
	s.stop(s.disk.AfterPowerLoss(0, 0))
	s.clock.Step(ttl)
	s.start()
	s.expectValue("stock:a", holds)
	s.expect("expired", sim.Confirm(fmt.Sprint(holds-1)))

	s.stop(s.disk.AfterPowerLoss(0, 0))
	s.clock.Step(-ttl)
	s.start()
	s.expectValue("stock:a", holds)
	s.expect("expired", sim.Confirm("0"))
}

func TestConfirmThatRacesTheExpiryHasOneWinner(t *testing.T) {
	s := openShop(t)
	for round := range 100 {
		first, second := fmt.Sprint("first", round), fmt.Sprint("second", round)
		s.expect("", sim.Set("stock:a", 1))
		s.expect("held", holdOne(first)...)
		var confirmed string
		var confirming sync.WaitGroup
		confirming.Go(func() { confirmed = s.verdict(sim.Confirm(first)) })
		if round%2 == 0 {
			s.expectValue("stock:a", 0) // gives the confirm a start
		}
		s.clock.Step(ttl)
		held := s.verdict(holdOne(second)...)
		confirming.Wait()
		if got := confirmed + " " + held; got != "confirmed out_of_bounds" && got != "expired held" {
			t.Fatalf("the confirm and the next hold gave %s", got)
		}
		s.expectValue("stock:a", 0)
		s.expect("cancelled", sim.Cancel(second))
	}
}

func TestAHoldOfTooManyBytesIsRefused(t *testing.T) {
	s := openShop(t)
	changes := make([]op.Op, op.MaxHoldBytes/op.MaxKeyBytes+1)
	for i := range changes {
		changes[i] = sim.Add(strings.Repeat("k", op.MaxKeyBytes), 1)
	}
	s.expect("too_large", sim.Hold("order", 60_000, changes...)...)
	s.expect("held", sim.Hold("order", 60_000, changes[1:]...)...)
}

func TestHoldsEndWhenThereIsNoRoom(t *testing.T) {
	for name, fill := range map[string]func(*shop){
		"on disk": func(s *shop) { s.disk.SetFree(1 << 20) },
		"in memory": func(s *shop) {
			s.disk.SetHook(func(o errorfs.Op) error { // checkpoints fail, so nothing can leave memory
				if strings.Contains(o.Path, "store.new") && sim.IsSync(o) {
					return errorfs.ErrInjected
				}
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			s.expect("", sim.Set("stock:a", 10))
			s.expect("", sim.Set("old", 1))
			for _, id := range []string{"paid", "undone", "abandoned"} {
				s.expect("held", holdOne(id)...)
			}
			fill(s)
			filler := 0
			sim.Eventually(t, "writes are refused", func() bool {
				filler++
				return s.verdict(sim.Add(sim.LongKey("filler:", filler), 1)) == "full"
			})

			s.expect("full", holdOne("late")...)
			s.expect("held", holdOne("paid")...)
			s.expect("confirmed", sim.Confirm("paid"))
			s.expect("cancelled", sim.Cancel("undone"))
			s.expect("", sim.Delete("old"))
			s.clock.Step(ttl)
			s.expectValue("stock:a", 9)

			s.stop(s.disk.AfterPowerLoss(0, 0))
			s.start()
			s.expectValue("stock:a", 9)
			s.expectValue("old", 0)
			s.expect("confirmed", sim.GetHold("paid"))
			s.expect("held", holdOne("late")...) // the refusal was not remembered
		})
	}
}
