// Package clustered wires a node of a cluster. Strong keys go straight to SQL;
// the others go through a relay to Kafka, from which workers put them in Redis
// and SQL. A node keeps nothing on disk.
package clustered

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/strong"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/worker"
)

const (
	// DefaultPartitions is how many workers can share a new cluster's load.
	DefaultPartitions = 8
	// closeTimeout is how long Close tries to get accepted writes into the log.
	closeTimeout = 5 * time.Second
)

// Role says which parts of a cluster a process is.
type Role string

// The roles. The empty one is RoleAll.
const (
	RoleAll    Role = "all"
	RoleNode   Role = "node"
	RoleWorker Role = "worker"
)

var errOnlyWorker = op.Errorf(op.Unavailable, "this process is only a worker; send requests to a node")

// Options say which cluster to join and how. Kafka, Redis and SQL are required.
type Options struct {
	Kafka, Redis, SQL string
	// Config, if nil, is the one that the cluster has stored, and in a new one makes every key strong.
	Config *config.Config
	Role   Role
	// Partitions matters only to the first start of a cluster, which makes the topic.
	Partitions int
	// MaxMemory is the memory that the process plans with, as for a single node.
	MaxMemory int64
	Logger    *slog.Logger
}

// engine is a node's way to the cluster.
type engine struct {
	options  Options
	name     string // of this process, among the cluster's
	instance sql.Instance
	// relaying says that some keys take the way through the log.
	relaying bool

	db    *sql.DB
	log   *kafka.Log
	cache *redis.Cache

	strong *strong.Keeper
	tiers  *tiers
	relay  *relay.Relay
	router *relay.Router
	worker *worker.Worker
	// The workers outlast the upkeep and the relay, whose last writes they may yet apply.
	upkeep, workers *upkeep.Crew

	// refusal, once set, is the answer to every request.
	refusal atomic.Pointer[op.Error]
	// seen is the cluster as of the last survey.
	seen atomic.Pointer[survey]
}

// Open joins a cluster, and sets it up if it is new. It needs all three servers to be up.
func Open(ctx context.Context, options Options) (*node.Node, error) {
	e, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	if err = e.db.Exclusively(ctx, e.join); err == nil {
		e.tiers, err = newTiers(ctx, e)
	}
	if err != nil {
		return nil, errors.Join(err, e.disconnect())
	}
	e.start(ctx)
	return node.New(e, e.options.Config), nil
}

// connect returns an engine that has its log and its database, and knows nothing of the cluster yet.
func connect(ctx context.Context, options Options) (_ *engine, err error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only a label
	e := &engine{options: options, name: fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))}
	if e.log, err = kafka.Open(kafka.Options{Address: options.Kafka, Logger: options.Logger}); err != nil {
		return nil, err
	}
	if e.db, err = sql.Open(ctx, sql.Options{URL: options.SQL, Logger: options.Logger, Counter: count.CounterIn}); err != nil {
		return nil, errors.Join(err, e.disconnect())
	}
	return e, nil
}

// CheckServers names the addresses that are missing.
func (o *Options) CheckServers() error {
	var missing []string
	for _, part := range []struct{ name, address string }{{"kafka", o.Kafka}, {"redis", o.Redis}, {"sql", o.SQL}} {
		if part.address == "" {
			missing = append(missing, part.name)
		}
	}
	if missing != nil {
		return fmt.Errorf("a cluster needs the addresses kafka, redis and sql; missing: %s", strings.Join(missing, ", "))
	}
	return nil
}

// complete fills in the defaults, and refuses what makes no sense.
func (o *Options) complete() (err error) {
	if err := o.CheckServers(); err != nil {
		return err
	}
	o.Role, o.Partitions = cmp.Or(o.Role, RoleAll), cmp.Or(o.Partitions, DefaultPartitions)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	switch {
	case !slices.Contains([]Role{RoleAll, RoleNode, RoleWorker}, o.Role):
		return fmt.Errorf("the role is %q, but must be all, node or worker", o.Role)
	case o.Partitions < 1:
		return fmt.Errorf("the number of partitions is %d, but must be at least 1", o.Partitions)
	}
	o.MaxMemory, err = node.Memory(o.MaxMemory)
	return err
}

func (e *engine) start(ctx context.Context) {
	logger := e.options.Logger
	e.relaying = slices.ContainsFunc(e.options.Config.Rules(), func(r *config.Rule) bool { return r.Class != config.Strong })
	e.strong = e.keeperOf(sql.Strong)
	e.worker = e.workerWith(e.options.Config)
	// A quarter of the memory is the relay's, half the workers', and the rest is for connections and garbage.
	e.relay = relay.Open(relay.Options{
		Upstream: e.tiers, Partitions: e.instance.Partitions, Config: e.options.Config, Logger: logger,
		Now: time.Now, MemoryBytes: min(e.options.MaxMemory/4, 1<<30),
	})
	e.router = &relay.Router{Relay: e.relay, Strong: e.strong.Do, Surveyed: e.doSurveyed}
	e.upkeep, e.workers = upkeep.NewCrew(context.Background(), logger), upkeep.NewCrew(context.Background(), logger)
	e.startUpkeep()
	if e.options.Role == RoleWorker {
		e.refusal.Store(errOnlyWorker)
	}
	if !e.relaying {
		logger.Warn(`every key is strong, so all counting is in SQL and neither Kafka nor Redis is used; `+
			`for views and clicks, add a rule to the config`, "rule", `[[rule]] prefix = 'video:' class = 'buffered'`)
	}
	if e.relaying && e.options.Role != RoleNode {
		e.workers.Every(0, "join the workers", func(ctx context.Context) (time.Duration, error) {
			return time.Second, e.log.Share(ctx, e.name, func(ctx context.Context, partition int) {
				if partition < e.instance.Partitions { // any added to the topic since have no keys
					e.worker.Work(ctx, partition)
				}
			})
		})
	}
	if e.relaying {
		e.tiers.awaitWorkers(ctx)
	}
	e.startSurveys(ctx)
}

func (e *engine) keeperOf(space sql.Space) *strong.Keeper {
	return strong.Open(strong.Options{DB: e.db, Space: space, Config: e.options.Config, Rules: e.instance.RulesVersion, Logger: e.options.Logger})
}

func (e *engine) workerWith(rules *config.Config) *worker.Worker {
	return worker.New(worker.Options{
		Log: e.log, Cache: e.cache, DB: e.db, Config: rules, Rules: e.instance.RulesVersion,
		Partitions: e.instance.Partitions, MemoryBytes: e.options.MaxMemory / 2, Logger: e.options.Logger,
	})
}

func (e *engine) Buffer() *buffer.Buffer { return e.relay.Buffer() }

// Buffers leaves out rules with a cap, whose new keys must wait for the worker.
func (e *engine) Buffers(rule *config.Rule) bool {
	return rule.Class == config.Buffered && rule.MaxKeys == 0 && e.refusal.Load() == nil
}

func (e *engine) Flush(ctx context.Context) error { return e.relay.Flush(ctx) }

func (e *engine) Close() error {
	e.refusal.Store(op.Errorf(op.Unavailable, "the node has been closed"))
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := e.relay.Close(ctx)
	e.upkeep.Stop()
	e.strong.Close()
	e.workers.Stop()
	e.leave()
	return errors.Join(err, e.disconnect())
}

func (e *engine) disconnect() error {
	if e.cache != nil {
		e.cache.Close()
	}
	if e.log != nil {
		e.log.Close()
	}
	if e.db != nil {
		return e.db.Close()
	}
	return nil
}
