package sim_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the comparison with the model")
	seeds     = flag.Uint64("seeds", 4, "how many seeds to run")
)

// A trial runs a node and the model side by side.
type trial struct {
	*testing.T
	dice  *sim.Dice
	clock sim.Clock
	disk  *sim.Disk
	rules *config.Config
	node  *node.Node
	model *sim.Model

	sent [][]op.Op
	// succeeded and refused are the codes and the reasons that have come up.
	succeeded map[op.Code]bool
	refused   map[op.Reason]bool
	work      node.Status // summed over restarts
}

func (t *trial) start() {
	options := sim.Cramped(t.disk)
	options.Config, options.Now = t.rules, t.clock.Now
	t.node = sim.Open(t, options)
	t.model.SetRules(t.rules)
}

// restart stops the node, cleanly or by cutting its power, and may start it later and with other rules.
func (t *trial) restart() {
	status := t.node.Status()
	t.work.Checkpoints += status.Checkpoints
	t.work.CellsEvicted += status.CellsEvicted
	t.work.CellsLoaded += status.CellsLoaded
	if t.dice.IntN(2) == 0 {
		if err := t.node.Flush(t.Context()); err != nil { // holds may have expired with no one looking
			t.Fatal(err)
		}
		t.disk = t.disk.AfterPowerLoss(t.dice.IntN(100), t.dice.Uint64())
	}
	if err := t.node.Close(); err != nil {
		t.Fatal(err)
	}
	if t.dice.IntN(2) == 0 {
		t.rules = []*config.Config{sim.Rules(), sim.ChangedRules()}[t.dice.IntN(2)]
	}
	// A node knows the time of its last write, but not of its last read.
	t.clock.Step(time.UnixMilli(t.dice.Now).Sub(t.clock.Now()) + t.pause().Abs())
	t.start()
}

// pause draws a step of the clock.
func (t *trial) pause() time.Duration {
	switch roll := t.dice.IntN(200); {
	case roll == 0:
		return 29 * config.Day
	case roll < 10:
		return -time.Duration(t.dice.Int64N(int64(time.Hour)))
	case roll < 25:
		return time.Duration(t.dice.Int64N(int64(config.Day)))
	case roll < 60:
		return time.Duration(t.dice.Int64N(int64(time.Hour)))
	}
	return time.Duration(t.dice.Int64N(int64(time.Second)))
}

func (t *trial) run(ops []op.Op) {
	t.Helper()
	t.dice.Now = max(t.dice.Now, t.clock.Now().UnixMilli())
	t.model.Advance(t.dice.Now)
	got := sim.Run(t.node, ops...)
	if diff := sim.DiffOutcomes(ops, got, t.model.Run(ops...)); diff != "" {
		t.Fatalf("after %d requests, at %v: %s", len(t.sent), time.UnixMilli(t.dice.Now).UTC(), diff)
	}
	for i, outcome := range got {
		t.succeeded[ops[i].Code] = t.succeeded[ops[i].Code] || outcome.Refused == ""
		t.refused[outcome.Refused] = true
	}
}

func (t *trial) audit() {
	t.Helper()
	t.run(sim.Audit(t.clock.Now().UnixMilli()))
	keys, err := sim.Observe(t.node)
	if err != nil {
		t.Fatal(err)
	}
	if diff := keys.Diff(t.model.Keys()); diff != "" {
		t.Fatalf("after %d requests: %s", len(t.sent), diff)
	}
	t.run([]op.Op{{Code: op.KeyCount}})
}

func (t *trial) play(requests int) {
	t.start()
	for i := range sim.LongKeys {
		t.run(sim.Unit(sim.Add(sim.LongKey("long:", i), 1)))
	}
	for i := 1; i <= requests; i++ {
		var ops []op.Op
		for range 1 + t.dice.IntN(12) {
			ops = append(ops, t.dice.Unit()...)
		}
		t.sent = append(t.sent, ops)
		t.clock.Step(t.pause())
		t.run(ops)
		t.run(sim.Retries(t.sent[max(0, len(t.sent)-1-t.dice.IntN(30))]))
		if i%80 == 0 {
			t.restart()
		}
		if i%20 == 0 {
			t.audit()
		}
	}
}

func TestNodeAgreesWithModel(t *testing.T) {
	succeeded, refused := map[op.Code]bool{}, map[op.Reason]bool{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rules := sim.Rules()
			trial := &trial{T: t, dice: sim.NewDice(seed), disk: sim.NewDisk(), rules: rules, model: sim.NewModel(rules), succeeded: succeeded, refused: refused}
			trial.play(800)
			if w := trial.work; w.Checkpoints == 0 || w.CellsEvicted == 0 || w.CellsLoaded == 0 {
				t.Errorf("the node must checkpoint, evict and load, and it did this: %+v", w)
			}
		})
	}

	for _, codes := range [][2]op.Code{{op.Add, op.Reserve}, {op.Atomic, op.Cancel}, {op.Sweep, op.Adopt}, {op.Get, op.History}, {op.Scan, op.OpenHolds}} {
		for code := codes[0]; code <= codes[1]; code++ {
			if !succeeded[code] {
				t.Errorf("no op with the code %d succeeded", code)
			}
		}
	}
	for _, reason := range []op.Reason{
		op.Invalid, op.NeedsStrong, op.NotKept, op.WrongKind, op.Overflow, op.OutOfBounds, op.TooManyKeys, op.HasHolds,
		op.KeyExpires, op.UnknownHold, op.HoldConfirmed, op.HoldCancelled, op.HoldExpired, op.Aborted, op.IDReused,
	} {
		if !refused[reason] {
			t.Errorf("no op was refused as %s", reason)
		}
	}
}
