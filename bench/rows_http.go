package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

const batchOps = 1000

func overHTTP() []line {
	add := load.Request{Method: http.MethodPost, Target: "/v1/add", Body: `{"key":"{key}"}`}
	read := load.Request{Method: http.MethodGet, Target: "/v1/counts?key={key}"}
	return []line{
		{"HTTP buffered add", atLeast(0.8), raceNoOp(workload{work: add, pipeline: 1})},
		{"HTTP read", atLeast(0.8), raceNoOp(workload{work: read, pipeline: 1, readOnly: true})},
		{"HTTP durable batch of 1,000, by the op", atLeast(0.6), raceJSON},
	}
}

// raceNoOp sends the same requests to reckon and to a handler that does nothing.
func raceNoOp(w workload) measurement {
	return func(l *lab) (comparison, error) {
		servers, err := l.servers(setup{reckon, volatile, counters})
		if err != nil {
			return comparison{}, err
		}
		noOp, addr, err := startNoOp()
		if err != nil {
			return comparison{}, err
		}
		defer noOp.Kill()
		options := servers[0].options(w)
		options.Addr, options.Census = addr, nil
		return compare(opsPerSecond, l.runs, []contender{
			servers[0].racer(w),
			{name: "no-op net/http", run: func() (sample, error) { return l.rate(noOp.PID(), options) }},
		})
	}
}

// noOpServerArg makes this program the no-op server, which needs a process of its own.
const noOpServerArg = "serve-no-op"

var noOpReady = regexp.MustCompile(`listening on (\S+)\n`)

func startNoOp() (p *harness.Process, addr string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	if p, err = harness.StartProcess(exec.Command(self, noOpServerArg)); err != nil {
		return nil, "", err
	}
	ready, err := p.Await(noOpReady)
	if err != nil {
		p.Kill()
		return nil, "", err
	}
	return p, ready[1], nil
}

func serveNoOp() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

// batchBody returns a batch of adds, on the keys that key gives.
func batchBody(key func() string) string {
	ops := make([]string, batchOps)
	for i := range ops {
		ops[i] = `{"op":"add","key":"` + key() + `"}`
	}
	return `{"ops":[` + strings.Join(ops, ",") + `]}`
}

// raceJSON holds whole batch requests against their JSON alone.
func raceJSON(l *lab) (comparison, error) {
	servers, err := l.servers(setup{reckon, durable, counters})
	if err != nil {
		return comparison{}, err
	}
	request := load.Request{Method: http.MethodPost, Target: "/v1/batch", Body: batchBody(func() string { return "{newkey}" })}
	ours := servers[0].racer(workload{work: request, pipeline: 1, fillsJournal: true})
	byRequest := ours.run
	ours.run = func() (sample, error) {
		s, err := byRequest()
		s.value, s.cpuPerOp = s.value*batchOps, s.cpuPerOp/batchOps
		return s, err
	}
	return compare(opsPerSecond, l.runs, []contender{ours, {name: "encoding/json on one core", run: l.codeJSON}})
}

// codeJSON decodes a batch and encodes its results, again and again.
func (l *lab) codeJSON() (sample, error) {
	type op struct {
		Op  string `json:"op"`
		Key string `json:"key"`
	}
	type result struct {
		Value int64 `json:"value"`
	}
	var reply struct {
		Results [batchOps]result `json:"results"`
	}
	for i := range reply.Results {
		reply.Results[i].Value = int64(i)
	}
	body := []byte(batchBody(func() string { return load.Key(counters.pattern, rand.Uint64N(uint64(l.keys))) }))

	return inProcessRate(func() (ops int64, err error) {
		for started := time.Now(); time.Since(started) < l.inProcessRunLength(); ops += batchOps {
			var request struct {
				Ops []op `json:"ops"`
			}
			if err := json.Unmarshal(body, &request); err != nil {
				return 0, err
			}
			if _, err := json.Marshal(&reply); err != nil {
				return 0, err
			}
		}
		return ops, nil
	})
}
