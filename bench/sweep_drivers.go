package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	api "github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

// A front is one way to call reckon.
type front struct {
	name  string
	calls []call
	open  func(*target, *cleanup) error // nil if there is nothing to open
}

// How much the sweep keeps in flight, unless a call is bulky.
const (
	sweepConnections = 8
	sweepPipeline    = 64
	sweepCallers     = 64 // HTTP connections, or goroutines
)

// expectReply holds a reply, with one space for each run of white space, against a regular expression.
func expectReply(reply, want string) error {
	if reply = strings.Join(strings.Fields(reply), " "); !regexp.MustCompile(want).MatchString(reply) {
		return fmt.Errorf("wrong reply: %.300q does not match %q", reply, want)
	}
	return nil
}

// sending drives RESP commands or an HTTP request. Any error reply fails the run.
func sending(f family, work load.Work, want string) driver {
	return func(t *target, traits trait) (func() (effort, error), error) {
		o := t.options(f, work)
		o.Connections, o.Pipeline, o.Duration = sweepConnections, sweepPipeline, t.lab.sweepRunLength()
		if _, isHTTP := work.(load.Request); isHTTP {
			o.Addr, o.Connections, o.Pipeline = t.node.HTTP, sweepCallers, 1
		}
		if traits&bulky != 0 {
			o.Connections, o.Pipeline = 1, 1
		}
		var reply strings.Builder
		probe := o
		probe.Connections, probe.Ops, probe.Replies = 1, 1, &reply
		if _, err := t.lab.send(probe); err != nil {
			return nil, err
		}
		return func() (effort, error) {
			result, err := t.lab.send(o)
			return effort{ops: result.Ops, elapsed: result.Elapsed}, err
		}, expectReply(reply.String(), want)
	}
}

var idsIssued atomic.Int64

func newID() string { return fmt.Sprint("order-", idsIssued.Add(1)) }

// running drives command lines, which a semicolon parts, from the start of the
// process to its end. They take {key}, {id}, and {dir} for a new directory.
func running(f family, lines, input, want string) driver {
	return func(t *target, _ trait) (func() (effort, error), error) {
		return func() (done effort, err error) {
			for started := time.Now(); err == nil && done.elapsed < t.lab.sweepRunLength(); done.ops++ {
				dir, failure := os.MkdirTemp(t.dir, "command")
				if failure != nil {
					return done, failure
				}
				key := t.anyKey(f)
				fill := strings.NewReplacer("{key}", key, "{id}", newID(), "{dir}", dir).Replace
				output, cpu, failure := t.runLines(fill(lines), fill(input))
				done.cpu, done.elapsed = done.cpu+cpu, time.Since(started)
				err = errors.Join(failure, expectReply(output[:min(len(output), 4096)], want), os.RemoveAll(dir))
			}
			return done, err
		}, nil
	}
}

func (t *target) runLines(lines, input string) (output string, cpu time.Duration, err error) {
	for line := range strings.SplitSeq(lines, ";") {
		cmd := exec.Command("redis-cli", append([]string{"-e", "-u", "redis://" + t.resp}, strings.Fields(line)...)...)
		if t.node != nil {
			if cmd, err = harness.Command(strings.Fields(line)...); err != nil {
				return "", 0, err
			}
			cmd.Env = append(cmd.Env, "RECKON_SERVER="+t.node.URL())
		}
		cmd.Stdin = strings.NewReader(input)
		printed, err := cmd.CombinedOutput()
		if err != nil {
			return "", 0, fmt.Errorf("%s: %w: %.200s", line, err, printed)
		}
		output, cpu = output+string(printed), cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	}
	return output, cpu, nil
}

// A goCall uses a key, or for a list all of them, and says whether the reply was right.
type goCall func(ctx context.Context, c *api.Client, keys []string) (right bool, err error)

const (
	// pageKeys is how many keys a call on a list takes.
	pageKeys = 50
	// drawnKeys are made ahead of a run, because making one costs more than some calls.
	drawnKeys = 1000
)

// calling drives the Go API. The calls' CPU includes this process's.
func calling(f family, do goCall) driver {
	return func(t *target, traits trait) (func() (effort, error), error) {
		keys := make([]string, drawnKeys+pageKeys)
		for i := range keys {
			keys[i] = t.anyKey(f)
		}
		goroutines := sweepCallers
		if traits&bulky != 0 {
			goroutines = 1
		}
		once := func() error {
			right, err := do(t.lab.ctx, t.client, keys[rand.N(len(keys)-pageKeys):][:pageKeys])
			if err == nil && !right {
				err = errors.New("wrong reply")
			}
			return err
		}
		return func() (done effort, err error) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU()))
			self := []int{os.Getpid()}
			before, started := cpuClocks(self), time.Now()
			err = t.lab.profileSelf(func() (err error) {
				done.ops, err = repeat(goroutines, t.lab.sweepRunLength(), once)
				done.elapsed = time.Since(started)
				if traits&writes != 0 {
					err = errors.Join(err, t.client.Flush(t.lab.ctx))
				}
				return err
			})
			done.cpu = cpuClocks(self)[self[0]] - before[self[0]]
			return done, err
		}, once()
	}
}

// watchingOnce drives watches that end at their first value.
func watchingOnce(t *target, _ trait) (func() (effort, error), error) {
	once := func() error {
		response, err := http.Get(t.node.URL() + "/v1/watch?key=" + t.anyKey(items))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		for events := bufio.NewScanner(response.Body); events.Scan(); {
			if strings.Contains(events.Text(), `"value":`) {
				return nil
			}
		}
		return fmt.Errorf("a watch ended with no value: %s", response.Status)
	}
	return func() (effort, error) {
		started := time.Now()
		ops, err := repeat(sweepConnections, t.lab.sweepRunLength(), once)
		return effort{ops: ops, elapsed: time.Since(started)}, err
	}, nil
}
