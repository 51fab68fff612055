//go:build unix

package resp

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/internal/standalone"
)

// In a command of a nodeWork, # stands for a key's number and @ for a number that never repeats.
type nodeWork struct {
	name string
	rule string
	keys int
	// preload is sent preloads times for each key.
	preload  []string
	preloads int
	command  string
}

func nodeWorks() []nodeWork {
	const days = 30
	var views []string
	daysAgo := func(n int) time.Time { return time.Now().UTC().AddDate(0, 0, -n) }
	for day := range days {
		views = append(views, "RK.VIEW video:# VISITOR u@ AT "+daysAgo(day).Format(time.RFC3339))
	}
	counters := []string{"INCR video:#"}
	return []nodeWork{
		{"INCR", "", 3_000_000, counters, 1, "INCR video:#"},
		{"GET", "", 3_000_000, counters, 1, "GET video:#"},
		{"MGET", "", 3_000_000, counters, 1, "MGET" + strings.Repeat(" video:#", 50)},
		{"PFADD", "", 1_000_000, []string{"PFADD video:# user:@"}, 1, "PFADD video:# user:@"},
		{"SADD", "", 1_000_000, []string{"SADD video:# user:@"}, 1, "SADD video:# user:@"},
		{"TOP", "top = true", 500_000, []string{"SET video:# @"}, 1, "RK.TOP video: LIMIT 100"},
		{"VISITORS", "", 10, views, 3000, "RK.VISITORS video:# FROM " + daysAgo(days-1).Format(time.DateOnly)},
	}
}

// BenchmarkOnNode gives the CPU time of one command of a pipeline on a real
// node, without a socket or a wait for the disk. It varies less than a rate does.
func BenchmarkOnNode(b *testing.B) {
	for _, work := range nodeWorks() {
		preloaded := sync.OnceValue(func() *conn { return work.preloaded(b) })
		b.Run(work.name, func(b *testing.B) {
			c := preloaded()
			picker, err := load.NewPicker(load.Zipf, work.keys)
			if err != nil {
				b.Fatal(err)
			}
			random := rand.NewPCG(1, 1)
			requests := requestWriter{serial: 1e7 + uint64(b.N), key: func() uint64 { return picker.Pick(0, random) }}
			command := strings.Fields(work.command)
			pipelines := make([][]byte, b.N/pipelineLength+1)
			for i := range pipelines {
				for range pipelineLength {
					pipelines[i] = requests.append(pipelines[i], command)
				}
			}
			b.ResetTimer()
			started := cpuTime(b)
			measured(b, c, pipelines)
			b.ReportMetric(float64(cpuTime(b)-started)/float64(len(pipelines)*pipelineLength), "cpu-ns/op")
			b.StopTimer()
		})
	}
}

// measured is a function so that a profile can be focused on it.
func measured(b *testing.B, c *conn, pipelines [][]byte) {
	b.Helper()
	for _, input := range pipelines {
		process(b, c, input)
	}
}

func (w nodeWork) preloaded(b *testing.B) *conn {
	b.Helper()
	rules, err := config.Parse("rules", fmt.Appendf(nil, "[[rule]]\nprefix = 'video:'\nclass = 'buffered'\n%s", w.rule))
	if err != nil {
		b.Fatal(err)
	}
	var opened *ledger.Ledger
	node, err := standalone.Open(standalone.Options{
		Dir: b.TempDir(), Config: rules, OnOpen: func(l *ledger.Ledger, _ ledger.Store) { opened = l },
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { node.Close() })

	c := newConn(NewServer(node, Options{}), nil, 1)
	var key uint64
	requests := requestWriter{key: func() uint64 { key++; return key % uint64(w.keys) }}
	for _, text := range w.preload {
		command, input := strings.Fields(text), []byte(nil)
		for left := w.keys * w.preloads; left > 0; left-- {
			if input = requests.append(input, command); left%pipelineLength == 1 {
				process(b, c, input)
				input = input[:0]
			}
		}
	}
	if err := opened.Checkpoint(b.Context()); err != nil {
		b.Fatal(err)
	}
	return c
}

type requestWriter struct {
	serial uint64
	key    func() uint64
}

func (w *requestWriter) append(dst []byte, command []string) []byte {
	e := encoder{buf: dst}
	e.array(len(command))
	for _, word := range command {
		var space [64]byte
		text := append(space[:0], word...)
		switch last := len(text) - 1; text[last] {
		case '#':
			text = strconv.AppendUint(text[:last], w.key(), 10)
		case '@':
			w.serial++
			text = strconv.AppendUint(text[:last], w.serial, 10)
		}
		e.bulk(text)
	}
	return e.buf
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
