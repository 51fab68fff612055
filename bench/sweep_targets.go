package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	api "github.com/reckon/reckon"
	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/embedded"
	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

// A deployment is a mode of running reckon, and the class of most of its keys.
type deployment struct {
	row         int
	name, class string
	// share scales the data: a family has one key for so many that the flags ask for.
	share    int
	start    func(*target, harness.Options, *cleanup) error
	goFronts []front
	edge     bool
	// rivalsRedis says that it does the same job as Redis, with no other server behind it.
	rivalsRedis bool
}

func deployments() []deployment {
	dial, join := goFront("Dial", (*target).dial), goFront("cluster.Open", (*target).join)
	// The embedded node must come last, since it takes over the server's files.
	embed := goFront("embedded", (*target).embed)
	return []deployment{
		{row: 32, name: "a node", class: "strong", share: 2000, start: (*target).startNode, goFronts: []front{dial, embed}, rivalsRedis: true},
		{row: 33, name: "a cluster's strong keys", class: "strong", share: 10_000, start: (*target).startCluster, goFronts: []front{dial, join}},
		{row: 34, name: "a cluster's buffered keys", class: "buffered", share: 10_000, start: (*target).startCluster, goFronts: []front{dial, join}},
		{row: 35, name: "an edge", class: "buffered", share: 5000, start: (*target).startEdge, edge: true},
	}
}

// fronts has HTTP after the command line, whose list of holds it would lengthen.
func (d deployment) fronts() []front {
	return append([]front{respFront(), commandFront(), httpFront()}, d.goFronts...)
}

// A target is a running deployment, or Redis, that holds the sweep's families.
type target struct {
	lab       *lab
	name, dir string
	// size is the keys of a family, and calls name the first active of them. That
	// is the same at both sizes, or a cache's misses would pass for growth.
	size, active int

	resp     string
	fillAt   string          // the RESP address that takes the families
	node     *harness.Server // nil for Redis
	cluster  *harness.Cluster
	client   *api.Client // of the Go front being swept
	profiler string

	// pids lists the processes whose CPU counts.
	pids func() []int
	// drain, if set, waits until all accepted writes have been applied.
	drain func() error
}

// A cleanup undoes things in reverse order.
type cleanup []func()

func (c *cleanup) add(f func()) { *c = append(*c, f) }

func (c *cleanup) run() {
	for _, f := range slices.Backward(*c) {
		f()
	}
}

func (l *lab) startRig(d deployment, undo *cleanup) (rig, error) {
	const fewest = 100 // a top list's length
	size := max(l.keys/d.share, fewest)
	r := rig{
		usual: &target{name: "the usual size", size: size},
		large: &target{name: "ten times the size", size: tenfold * size},
		redis: &target{name: string(redis), size: tenfold * size},
	}
	for _, t := range []*target{r.usual, r.large, r.redis} {
		dir, err := os.MkdirTemp(l.scratch, "sweep")
		if err != nil {
			return r, err
		}
		undo.add(func() { os.RemoveAll(dir) })
		t.active = size
		options, start := harness.Options{Config: sweepConfig(d.class)}, d.start
		switch t.lab, t.dir = l, dir; t {
		case r.redis:
			start = (*target).startRedis
		case r.large:
			t.profiler, err = l.withProfiler(&options)
		}
		if err == nil {
			err = start(t, options, undo)
		}
		if err == nil {
			err = t.fill()
		}
		if err != nil {
			return r, fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return r, nil
}

func (t *target) startRedis(_ harness.Options, undo *cleanup) error {
	// A rewrite would fall on some other call's run.
	peer, err := harness.StartRedis(t.dir, "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0")
	if err != nil {
		return err
	}
	undo.add(peer.Kill)
	t.resp, t.fillAt, t.pids = peer.Addr, peer.Addr, func() []int { return []int{peer.PID()} }
	return nil
}

func (t *target) startNode(options harness.Options, undo *cleanup) (err error) {
	if t.node, err = harness.StartReckon(t.dir, options); err != nil {
		return err
	}
	undo.add(t.node.Kill)
	t.resp, t.fillAt, t.pids = t.node.RESP, t.node.RESP, func() []int { return []int{t.node.PID()} }
	return nil
}

func (t *target) startEdge(options harness.Options, undo *cleanup) error {
	dir, err := os.MkdirTemp(t.dir, "centre")
	if err != nil {
		return err
	}
	centre, err := harness.StartReckon(dir, harness.Options{Config: options.Config})
	if err != nil {
		return err
	}
	undo.add(centre.Kill)
	if err := t.startNode(harness.Options{Flags: append(options.Flags, "--upstream", centre.URL())}, undo); err != nil {
		return err
	}
	t.fillAt, t.pids = centre.RESP, func() []int { return []int{t.node.PID(), centre.PID()} }
	t.drain = func() error { return t.lab.awaitEmptyBacklog(t.node) }
	return nil
}

// startCluster counts the CPU of all but Kafka, whose compiler would drown the rest.
func (t *target) startCluster(options harness.Options, undo *cleanup) error {
	site, err := t.lab.site(postgres)
	if err != nil {
		return err
	}
	if t.cluster, err = site.StartCluster(t.dir); err != nil {
		return err
	}
	undo.add(t.cluster.Kill)
	if err := t.cluster.AddNodes(1, options); err != nil {
		return err
	}
	t.node = t.cluster.Nodes[0]
	t.resp, t.fillAt = t.node.RESP, t.node.RESP
	t.pids = func() []int { return append(withChildren(site.Database.PID()), t.node.PID(), t.cluster.Cache.PID()) }
	t.drain = t.awaitWorkers
	return nil
}

// awaitWorkers waits for a decision from every partition, which comes after all earlier writes.
func (t *target) awaitWorkers() error {
	client := goredis.NewClient(&goredis.Options{Addr: t.resp, MaxRetries: -1, ReadTimeout: time.Minute})
	defer client.Close()
	for {
		err := client.Del(t.lab.ctx, strings.Fields("a b c d e f g h i j k l")...).Err()
		if !goredis.HasErrorPrefix(err, "PENDING") {
			return err
		}
	}
}

var quiet = slog.New(slog.DiscardHandler)

func (t *target) dial() (*api.Client, error) {
	return api.DialContext(t.lab.ctx, t.node.URL(), api.DialOptions{Patience: time.Minute, Logger: quiet})
}

func (t *target) join() (*api.Client, error) { return t.lab.join(t.cluster) }

// join makes this process one more node.
func (l *lab) join(c *harness.Cluster) (*api.Client, error) {
	return cluster.Open(l.ctx, cluster.Options{Kafka: c.Kafka, Redis: c.Redis, SQL: c.SQL, NodeOnly: true, Logger: quiet})
}

// embed stops the server, and opens its files in this process.
func (t *target) embed() (*api.Client, error) {
	if err := t.node.Terminate(); err != nil {
		return nil, err
	}
	t.profiler = ""
	client, err := embedded.Open(t.node.Data, embedded.Options{ConfigFile: filepath.Join(t.dir, "reckon.toml"), Logger: quiet})
	if err != nil {
		return nil, err
	}
	return client, t.lab.sleep(t.lab.runLength / 2) // it reads its store meanwhile
}

// A family is keys of one kind and shape. None has the shape that the rows use.
type family struct {
	pattern string
	times   int // how many times the target's size it has
	// ours fills a key, and so does theirs on Redis if that takes other commands.
	ours, theirs string
}

var (
	items    = family{pattern: "shop:{group}:item:{n}:views", times: 10, ours: "INCRBY {key} 1000000000"}
	sessions = family{pattern: "{uuid}", times: 1, ours: "SETEX {key} 86400 7"}
	posts    = family{pattern: "/blog/{group}/{slug}", times: 1, ours: "HSET {key} views 70 likes 7 shares 1"}
	likes    = family{pattern: "likes:{uuid}", times: 1, ours: "SADD {key} u0 u1 u2 u3 u4 u5 u6 u7 u8 u9"}
	uniques  = family{pattern: "/seen/{slug}", times: 1, ours: "PFADD {key} u0 u1 u2 u3 u4 u5 u6 u7 u8 u9"}
	videos   = family{pattern: "/watch/{slug}", times: 1, ours: "RK.ADD {key} {n}; RK.VIEW {key} VISITOR u0", theirs: "ZADD top {n} {key}; PFADD v:{key} u0"}
	hits     = family{pattern: "hits:/{slug}", times: 1, ours: "INCR {key}"}
	stocks   = family{pattern: "stock:{group}:sku:{n}", times: 1, ours: "SET {key} 1000000000; RK.HOLD open-{n} 1d KEY {key} -1", theirs: "SET {key} 1000000000"}
	// These are the entries of one large hash and one large set.
	fields  = family{pattern: "{slug}", times: 1, ours: "HINCRBY large:hash {key} 7"}
	members = family{pattern: "{uuid}", times: 1, ours: "SADD large:set {key}"}
)

func sweepConfig(class string) string {
	return fmt.Sprintf(`rule = [
  {prefix = "", class = %[1]q},
  {prefix = "/watch/", class = %[1]q, history = true, top = true},
  {prefix = "hits:", class = "buffered"},
  {prefix = "stock:", min = 0},
]`, class)
}

func commands(text string) load.Commands { return strings.Split(text, ";") }

func (t *target) options(f family, work load.Work) load.Options {
	return load.Options{Addr: t.resp, Work: work, KeyPattern: f.pattern, Keys: f.times * t.active, Draw: load.Uniform, Members: t.active}
}

func (t *target) anyKey(f family) string {
	return load.Key(f.pattern, rand.Uint64N(uint64(f.times*t.active)))
}

func (t *target) fill() error {
	for _, f := range []family{items, sessions, posts, likes, uniques, videos, hits, stocks, fields, members} {
		text := f.ours
		if t.node == nil && f.theirs != "" {
			text = f.theirs
		}
		o := t.options(f, commands(text))
		o.Keys = f.times * t.size
		o.Addr, o.Connections, o.Pipeline, o.Draw, o.Ops = t.fillAt, 8, 1000, load.Sequential, int64(o.Keys)
		result, err := load.Run(t.lab.ctx, o)
		if result.Refused > 0 && !strings.HasPrefix(result.Refusal, "PENDING") {
			err = errors.New(result.Refusal)
		}
		if err == nil && t.drain != nil {
			err = t.drain()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
	}
	return nil
}
