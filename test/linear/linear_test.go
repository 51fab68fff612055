package linear

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// A family is the keys that one unit may touch. Families share nothing, so each
// is checked alone. Most lie idle for long enough to leave memory.
type family struct {
	*rand.Rand
	number, turn int
}

const (
	families = 48
	clients  = 5
	// unitsInTurn is how many units go to one family before the clients move on together.
	unitsInTurn = 25
)

func (f family) key(i int) string { return sim.LongKey(fmt.Sprintf("family%d:", f.number), i) }
func (f family) counter() string  { return f.key(f.IntN(2)) }
func (f family) hash() string     { return f.key(2) }
func (f family) set() string      { return f.key(3) }
func (f family) any() string      { return f.key(f.IntN(4)) }
func (f family) amount() int64    { return f.Int64N(11) - 5 }

// field names are long enough that three of them outgrow a hash's header.
func (f family) field() string { return fmt.Sprintf("%050d", f.IntN(4)) }

// id draws one of the few ids, unique to the server, that are in use at this point of the run.
func (f family) id() string { return fmt.Sprint(f.turn, "-", f.IntN(3)) }

// transfer is the same request each time that its id comes up.
func (f family) transfer() []op.Op {
	return []op.Op{sim.Within(-10, 100, sim.Add(f.key(0), -2)), sim.Within(-100, 12, sim.Add(f.key(1), 2))}
}

// moves are what the clients draw from. A new op is a row here and a case in sim.Model.
var moves = []func(f family) []op.Op{
	func(f family) []op.Op { return sim.Unit(sim.Add(f.counter(), f.amount())) },
	func(f family) []op.Op { return sim.Unit(sim.Within(0, 10, sim.Add(f.counter(), f.amount()))) },
	func(f family) []op.Op {
		return sim.Unit(sim.WithID(fmt.Sprint(f.IntN(8)), sim.Add(f.counter(), 1+f.Int64N(2))))
	},
	func(f family) []op.Op { return sim.Unit(sim.Set(f.counter(), f.amount())) },
	func(f family) []op.Op { return sim.Unit(sim.Get(f.any())) },
	func(f family) []op.Op { return sim.Unit(sim.Delete(f.any())) },
	func(f family) []op.Op { return sim.Unit(sim.OnField(f.field(), sim.Delete(f.hash()))) },
	func(f family) []op.Op {
		return sim.Unit(sim.OnField(f.field(), sim.Add(f.hash(), 1)), sim.OnField(f.field(), sim.Add(f.hash(), 1)))
	},
	func(f family) []op.Op {
		return sim.Unit(sim.Add(f.key(0), 1), sim.OnField(f.field(), sim.Add(f.hash(), 1)), sim.Within(0, 100, sim.Add(f.key(1), -1)))
	},
	func(f family) []op.Op { return sim.Unit(sim.Count(f.key(0)), sim.Count(f.key(1)), sim.Count(f.hash())) },

	func(f family) []op.Op { return sim.Unit(sim.Like(f.set(), f.field())) },
	func(f family) []op.Op { return sim.Unit(sim.Unlike(f.set(), f.field())) },
	func(f family) []op.Op { return sim.Atomic(f.id(), f.transfer()...) },
	func(f family) []op.Op {
		return sim.Atomic("", sim.Like(f.set(), f.field()), sim.Within(0, 100, sim.Add(f.key(0), -1)))
	},
	func(f family) []op.Op { return sim.Hold(f.id(), time.Hour.Milliseconds(), f.transfer()...) },
	func(f family) []op.Op { return sim.Unit(sim.Confirm(f.id())) },
	func(f family) []op.Op { // ends a hold that an earlier turn may have left open
		f.turn -= families * f.IntN(2)
		return sim.Unit(sim.Cancel(f.id()))
	},
	func(f family) []op.Op {
		return sim.Unit(sim.Members(f.set()), sim.Get(f.key(0)), sim.Get(f.key(1)))
	},
}

type call struct {
	family int
	unit   []op.Op
}

func specification() porcupine.Model {
	rules := sim.Rules()
	return porcupine.Model{
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			parts := make([][]porcupine.Operation, families)
			for _, o := range history {
				parts[o.Input.(call).family] = append(parts[o.Input.(call).family], o)
			}
			return parts
		},
		Init: func() any { return sim.NewModel(rules) },
		Step: func(state, input, output any) (bool, any) {
			next := state.(*sim.Model).Clone()
			return slices.EqualFunc(next.Run(input.(call).unit...), output.([]sim.Outcome), sim.Outcome.Equal), next
		},
		Equal: func(a, b any) bool { return a.(*sim.Model).Equal(b.(*sim.Model)) },
	}
}

func check(history []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(specification(), history, time.Minute)
}

// record has concurrent clients send units through run, and returns what each saw and when.
func record(seed uint64, units int64, run func(...op.Op) []sim.Outcome) []porcupine.Operation {
	history := make([]porcupine.Operation, units)
	var clock, next atomic.Int64
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for i := next.Add(1) - 1; i < units; i = next.Add(1) - 1 {
				f := family{rand.New(rand.NewPCG(seed, uint64(i))), int(i / unitsInTurn % families), int(i / unitsInTurn)}
				unit := moves[f.IntN(len(moves))](f)
				began := clock.Add(1)
				outcomes := run(unit...)
				history[i] = porcupine.Operation{ClientId: client, Input: call{f.number, unit}, Call: began, Output: outcomes, Return: clock.Add(1)}
			}
		})
	}
	running.Wait()
	return history
}

func TestStrongKeysAreLinearizable(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			n := sim.Open(t, sim.Cramped(sim.NewDisk()))
			var done atomic.Bool
			var crowding sync.WaitGroup
			crowding.Go(func() { // other keys push the families out of memory
				for i := 0; !done.Load(); i++ {
					sim.Run(n, sim.Add(sim.LongKey("crowd:", i%2000), 1))
				}
			})
			history := record(seed, 6000, func(unit ...op.Op) []sim.Outcome { return sim.Run(n, unit...) })
			done.Store(true)
			crowding.Wait()

			if s := n.Status(); s.Checkpoints < 3 || s.CellsEvicted == 0 || s.CellsLoaded == 0 {
				t.Errorf("the node must checkpoint, evict and load, and it did this: %+v", s)
			}
			if result := check(history); result != porcupine.Ok {
				t.Errorf("the history is %s", result)
			}
		})
	}
}

// TestCheckerCatchesFaults puts each of the faults that matter in front of a sound node.
func TestCheckerCatchesFaults(t *testing.T) {
	type runner = func(...op.Op) []sim.Outcome
	faults := map[string]func(sound runner) runner{
		"reads come from a cache": func(sound runner) runner {
			var cache sync.Map
			return func(unit ...op.Op) []sim.Outcome {
				if unit[0].Code != op.Get {
					return sound(unit...)
				}
				first, _ := cache.LoadOrStore(string(unit[0].Key), sound(unit...))
				return first.([]sim.Outcome)
			}
		},
		"writes apply twice": func(sound runner) runner {
			return func(unit ...op.Op) []sim.Outcome {
				defer sound(unit...)
				return sound(unit...)
			}
		},
		"units fall apart": func(sound runner) runner {
			return func(unit ...op.Op) (outcomes []sim.Outcome) {
				for _, request := range sim.Requests(slices.Clone(unit)) {
					request[0].Flags &^= op.Joined
					outcomes = append(outcomes, sound(request...)...)
				}
				return outcomes
			}
		},
		"batches fall apart": func(sound runner) runner {
			return func(unit ...op.Op) []sim.Outcome {
				if unit[0].Code != op.Atomic || len(unit[0].ID) > 0 {
					return sound(unit...)
				}
				outcomes := []sim.Outcome{{}}
				for _, o := range unit[1:] {
					o.Flags &^= op.Joined
					outcomes = append(outcomes, sound(o)...)
				}
				return outcomes
			}
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			n := sim.Open(t, sim.Roomy(sim.NewDisk()))
			history := record(0, 1000, fault(func(unit ...op.Op) []sim.Outcome { return sim.Run(n, unit...) }))
			if result := check(history); result != porcupine.Illegal {
				t.Errorf("the history is %s, want it illegal", result)
			}
		})
	}
}
