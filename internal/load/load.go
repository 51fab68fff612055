// Package load generates load for any RESP or HTTP server and measures it.
//
// The generator often shares its cores with the server, so a request costs it
// no allocation, and a whole pipeline takes one write. The loop is closed: each
// connection sends a pipeline, reads all its replies, and only then sends the next.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// Limits on Options.
const (
	MaxConnections = 10_000
	MaxPipeline    = 100_000
	MaxKeys        = 1_000_000_000
)

// Options describe a run.
type Options struct {
	// Addr is the server's host:port.
	Addr string
	// Token, if set, is sent with AUTH or as a bearer token.
	Token string
	// Work is what one op sends.
	Work Work

	Connections int
	// Pipeline is the number of ops that a connection sends at once.
	Pipeline int

	// KeyPattern makes a key from its number, as in "video:{n}" or "{uuid}".
	KeyPattern string
	// Keys is the number of keys. They are numbered from 0.
	Keys int
	Draw Draw
	// Members is the number of values that {member} takes.
	Members int
	// FirstSerial is the value of {serial} in the run's first op.
	FirstSerial uint64

	// A run ends after Duration or after Ops ops. At least one must be set.
	// However short it is, it sends one pipeline.
	Duration time.Duration
	Ops      int64
	// Prolong, if set, keeps the run going past Duration for as long as it is true.
	Prolong *atomic.Bool

	// Census, if set, records how often the run names each of a sample of keys.
	Census *Census
	// Replies, if set, gets a copy of the replies. Every connection writes to it.
	Replies io.Writer
}

// Work is what one op sends: Commands or a Request. Its text may hold these placeholders:
//
//	{key}     the op's key
//	{newkey}  another key, drawn afresh; from here on it is the op's key
//	{n}       that key's number
//	{uuid}    that key's number, disguised as a UUID
//	{slug}    that key's number, disguised as the words of a URL
//	{group}   one of 997 numbers, which many keys share, as a shop's items do its id
//	{member}  a random number below Options.Members, one per op
//	{serial}  the op's number, counted from Options.FirstSerial
//	{id}      a text that no other op has, in this run or another
type Work interface {
	// compile writes one op into t, and returns how to talk to the server.
	compile(t *template, o *Options) (protocol, error)
}

// A protocol is the part of a connection's work that depends on the server's language.
type protocol interface {
	greet(c *connection) error
	// readOp reads the replies to one op. If the server refused any part of
	// it, refusal is what the server said.
	readOp(r *reader) (refusal string, err error)
}

// Result is what a run measured.
type Result struct {
	// Ops counts the ops that succeeded, and Refused those that got an error reply.
	Ops, Refused int64
	// Refusal is one of the error replies, as the server sent it.
	Refusal string
	Elapsed time.Duration
	// P50 and P99 are times from sending a pipeline to reading its last reply.
	P50, P99 time.Duration
}

// Rate returns the successful ops a second.
func (r Result) Rate() float64 { return float64(r.Ops) / r.Elapsed.Seconds() }

// Check returns the error that Run would give for these options before it connects.
func (o *Options) Check() error {
	_, err := newRun(*o)
	return err
}

func (o *Options) checkRanges() error {
	switch {
	case o.Work == nil:
		return errors.New("there is no work to send")
	case o.Connections < 1 || o.Connections > MaxConnections:
		return fmt.Errorf("connections must be from 1 to %d, not %d", MaxConnections, o.Connections)
	case o.Pipeline < 1 || o.Pipeline > MaxPipeline:
		return fmt.Errorf("pipeline must be from 1 to %d, not %d", MaxPipeline, o.Pipeline)
	case o.Keys < 1 || o.Keys > MaxKeys:
		return fmt.Errorf("keys must be from 1 to %d, not %d", MaxKeys, o.Keys)
	case o.Duration < 0 || o.Ops < 0 || (o.Duration == 0 && o.Ops == 0):
		return errors.New("a run needs a positive duration or number of ops")
	}
	return nil
}

// A run is what the connections of one Run share.
type run struct {
	Options
	template *template
	protocol protocol
	picker   *Picker
	// idBase keeps this run's ids apart from those that the server remembers of earlier runs.
	idBase uint64

	started   time.Time
	claimed   atomic.Int64 // ops handed to connections
	latencies histogram
}

// Run sends load until the run ends, then waits for the outstanding replies.
// A broken connection or a cancelled ctx ends it with an error.
func Run(ctx context.Context, options Options) (Result, error) {
	r, err := newRun(options)
	if err != nil {
		return Result{}, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil) // closes the connections

	connections := make([]*connection, r.Connections)
	for i := range connections {
		if connections[i], err = r.connect(ctx); err != nil {
			return Result{}, err
		}
	}

	var running sync.WaitGroup
	r.started = time.Now()
	for _, c := range connections {
		running.Go(func() {
			if err := c.work(); err != nil {
				fail(fmt.Errorf("connection to %s: %w", r.Addr, err))
			}
		})
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}

	result := Result{Elapsed: time.Since(r.started), P50: r.latencies.quantile(0.50), P99: r.latencies.quantile(0.99)}
	for _, c := range connections {
		result.Ops += c.succeeded
		result.Refused += c.refused
		result.Refusal = cmp.Or(result.Refusal, c.refusal)
	}
	return result, nil
}

func newRun(options Options) (*run, error) {
	if err := options.checkRanges(); err != nil {
		return nil, err
	}
	r := &run{Options: options, idBase: rand.Uint64()}
	var err error
	if r.picker, err = NewPicker(r.Draw, r.Keys); err != nil {
		return nil, err
	}
	if r.template, err = newTemplate(r.KeyPattern); err != nil {
		return nil, err
	}
	if r.protocol, err = r.Work.compile(r.template, &r.Options); err != nil {
		return nil, err
	}
	if r.template.usesMember && r.Members < 1 {
		return nil, fmt.Errorf("members must be at least 1, not %d", r.Members)
	}
	return r, nil
}

// claim returns the serial number of the next pipeline's first op, and the
// pipeline's length, which is not positive once the run has ended.
func (r *run) claim(elapsed time.Duration) (first, ops int64) {
	if r.Duration > 0 && elapsed >= r.Duration && r.claimed.Load() > 0 && (r.Prolong == nil || !r.Prolong.Load()) {
		return 0, 0
	}
	ops = int64(r.Pipeline)
	first = r.claimed.Add(ops) - ops
	if r.Ops > 0 {
		ops = min(ops, r.Ops-first)
	}
	return first, ops
}
