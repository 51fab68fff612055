package ledger_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
)

func newRankingRig(t *testing.T) *rig {
	t.Helper()
	rules, err := config.Parse("rules", []byte("[[rule]]\nprefix = 'video:'\ntop = true"))
	if err != nil {
		t.Fatal(err)
	}
	return newRigUnder(t, rules)
}

func top(limit int64) op.Op { return op.Op{Code: op.Top, Key: []byte("video:"), Amount: limit} }

// afresh runs a read behind a write in one unit, where it can use no memo.
func (r *rig) afresh(read op.Op) op.Result {
	r.t.Helper()
	read.Flags |= op.Joined
	return r.do(add("other", 1), read)
}

// checkMemos takes random steps, and after each holds a read against the same read made afresh.
func (r *rig) checkMemos(random *rand.Rand, steps int, write, read func() op.Op) {
	r.t.Helper()
	for step := range steps {
		switch random.IntN(100) {
		case 0:
			r.must(r.Checkpoint(r.t.Context()))
		case 1, 2:
			r.clock.Add(random.Int64N(3 * time.Hour.Milliseconds()))
		default:
			r.do(write())
		}
		asked := read()
		if got, want := r.do(asked), r.afresh(asked); !reflect.DeepEqual(got, want) {
			r.t.Fatalf("step %d: got %d %v, want %d %v", step, got.Value, got.Entries(), want.Value, want.Entries())
		}
	}
}

func TestMemoOfATopListFollowsWritesAndExpiry(t *testing.T) {
	r, random := newRankingRig(t), rand.New(rand.NewPCG(1, 0))
	r.checkMemos(random, 3000, func() op.Op {
		o := add(fmt.Sprint("video:", random.IntN(40)), random.Int64N(9)-3)
		switch random.IntN(10) {
		case 0:
			return op.Op{Code: op.Delete, Key: o.Key}
		case 1, 2:
			return op.Op{Code: op.Expire, Flags: op.ExpiresIn, Key: o.Key, Expiry: time.Hour.Milliseconds()}
		}
		return o
	}, func() op.Op { return top(1 + random.Int64N(3)) })
}

func TestMemoOfVisitorsFollowsBackfills(t *testing.T) {
	const days = 4
	r, random := newRankingRig(t), rand.New(rand.NewPCG(2, 0))
	view := func() op.Op {
		at := r.clock.Load() - random.Int64N(days*config.Day.Milliseconds())
		return op.Op{Code: op.View, Kind: op.Counter, Key: []byte("page"), Visitor: fmt.Append(nil, random.Uint64()), At: at}
	}
	views := make([]op.Op, days*3000)
	for i := range views {
		views[i] = view()
	}
	r.do(views...)
	r.checkMemos(random, 1000, view, func() op.Op {
		today := r.rules.Calendar.Hour(time.UnixMilli(r.clock.Load())).Date
		to := today - config.Date(random.IntN(3))
		return op.Op{Code: op.Visitors, Kind: op.Counter, Key: []byte("page"), From: to - 2, To: to}
	})
}

func TestReadOfAMemoWaitsForTheWritesBehindIt(t *testing.T) {
	r := newRankingRig(t)
	reached, release := hold(&r.beforeAppend)
	defer release()
	r.start(add("video:1", 1))
	<-reached
	for range 2 {
		if _, ticket := r.start(top(1)); ticket == (ledger.Ticket{}) {
			t.Fatal("a top list could be shown before its ranks were on disk")
		}
	}
}
