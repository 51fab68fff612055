//go:build external && linux

package soak

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/harness"
	"github.com/reckon/reckon/test/sim"
)

const (
	// patience is how long anything may take, faults and a busy machine included.
	patience = 2 * time.Minute
	// overtime is how long a run may go on past its duration, to see all that it must.
	overtime = 10 * time.Minute
)

var (
	seedFlag     = flag.Uint64("seed", 1, "of the faults and requests; 0 draws one")
	durationFlag = flag.Duration("duration", 0, "the least time to run for; 0 is a brief run, with one fault of each kind")
	faultsFlag   = flag.Int("faults", 0, "the least number of faults that must take effect")
	databaseFlag = flag.String("database", "postgres", "postgres, mariadb or mysql")
)

func TestSoak(t *testing.T) {
	p := plan{
		seed: cmp.Or(*seedFlag, rand.Uint64N(1e9)), duration: *durationFlag, faults: *faultsFlag, product: *databaseFlag,
		brief: *durationFlag == 0, deploy: []func(*run) *deployment{oneNode("single", true), cluster},
	}
	if !p.brief {
		p.edits, p.deploy = forgetful, append(p.deploy, oneNode("never killed", false))
	}
	p.mustPass(t)
}

// A plan says what to run, and for how long at least.
type plan struct {
	seed     uint64
	duration time.Duration
	faults   int
	// brief keeps faults short, and is content with one of each kind.
	brief   bool
	product string
	deploy  []func(*run) *deployment
	edits   []edit
	// otherRedis is a URL for the cluster to use in place of a Redis of its own.
	otherRedis string
}

// A run is what a plan's deployments share.
type run struct {
	plan
	t           *testing.T
	dir, binary string
	// host is a loopback address of the run's own, on which no one else takes a port while its server is down.
	host     string
	rules    *config.Config
	database *harness.Database
	story    *log.Logger
	began    time.Time

	verdict verdict
	// stuck says that something has outlasted the run's patience.
	stuck atomic.Bool
	// covered has each op on each class, over each protocol and in each deployment.
	injected, ops, covered, events checklist
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p plan) mustPass(t *testing.T) {
	if v := p.carryOut(t); v.failed() {
		t.Errorf("with seed %d:\n%v", p.seed, v)
	}
}

func (p plan) carryOut(t *testing.T) *verdict {
	if harness.Databases[p.product] == nil {
		t.Fatalf("the database is %q, but must be postgres, mariadb or mysql", p.product)
	}
	logging.Disable() // of each failed dial
	r := &run{plan: p, t: t, rules: sim.ParseRules(rulesText()), host: fmt.Sprintf("127.%d.%d.1", 1+rand.IntN(254), rand.IntN(256))}
	r.keepFilesOnFailure()
	t.Logf("seed %d; logs are in %s", p.seed, r.dir)
	r.binary = build(t, slices.Concat(underWeather, p.edits))
	r.database = harness.DatabaseFor(t, harness.Databases[p.product])
	deployments := each(p.deploy, func(deploy func(*run) *deployment) *deployment { return deploy(r) })
	for _, d := range deployments {
		d.expectEverything()
	}

	r.began = time.Now()
	done := make(chan struct{})
	go func() { inParallel(deployments, (*deployment).work); close(done) }()
	for running := true; running; {
		select {
		case <-done:
			running = false
		case <-time.After(time.Minute):
		}
		t.Logf("%v: %d faults, %d checked ops", time.Since(r.began).Round(time.Second), r.injected.total(), r.ops.total())
	}

	if missing := r.missing(); len(missing) > 0 && !r.verdict.failed() {
		r.verdict.add(noPromise, "these never took effect: "+strings.Join(missing, "; "))
	}
	t.Logf("faults that took effect:\n%v\nops that were answered and checked:\n%v\n%v", &r.injected, &r.ops, &r.events)
	if !r.verdict.failed() && !p.brief {
		t.Logf("memory and disk, as the median of each third of the run:\n%s", strings.Join(each(deployments, (*deployment).level), ""))
	}
	return &r.verdict
}

func (r *run) keepFilesOnFailure() {
	var err error
	r.dir, err = os.MkdirTemp("", "reckon-soak")
	must(r.t, err)
	story, err := os.Create(filepath.Join(r.dir, "faults.log"))
	must(r.t, err)
	r.story = log.New(story, "", log.Lmicroseconds)
	r.t.Cleanup(func() {
		if story.Close(); r.t.Failed() {
			r.t.Logf("%s has faults.log and, for each deployment, its data, its processes' logs and its last shift's calls.log", r.dir)
		} else {
			os.RemoveAll(r.dir)
		}
	})
}

func (r *run) missing() []string {
	missing := slices.Concat(r.injected.missing(), r.covered.missing(), r.events.missing())
	if lacking := r.faults - r.injected.total(); lacking > 0 {
		missing = append(missing, fmt.Sprint(lacking, " more faults"))
	}
	return missing
}

func (r *run) over() bool {
	left := r.duration - time.Since(r.began)
	return r.verdict.failed() || left < 0 && len(r.missing()) == 0 || left < -overtime
}

// did notes that an op was answered as the model allows.
func (d *deployment) did(name string, c class, through *door) {
	d.ops.tick(name)
	d.answered.Add(1)
	d.covered.tick(d.coverage(name, c, through)...)
}

func (d *deployment) coverage(name string, c class, through *door) []string {
	if d.duration == 0 {
		return []string{name + " on " + string(c), name + " over " + through.protocol, name + " in " + d.name}
	}
	return []string{fmt.Sprint(name, " on ", c, " at ", through, " in ", d.name)}
}

func (d *deployment) expectEverything() {
	d.injected.expect(each(d.faults, d.title)...)
	d.events.expect(settledUnknown, repeatedID, refusedRead)
	for _, c := range classes {
		expect := func(name string, doors []*door) {
			for _, through := range doors {
				d.covered.expect(d.coverage(name, c, through)...)
			}
		}
		for _, s := range sorts {
			if c == strong || !s.strongOnly {
				expect(s.name, d.doors)
			}
		}
		for _, m := range moves {
			if c == strong || !m.strongOnly {
				expect(m.name, d.safeDoors(c))
			}
		}
		for _, read := range append(pageReads, op.Get) {
			expect(verbs[read], d.doors)
		}
	}
}
