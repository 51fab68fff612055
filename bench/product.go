package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

// A product is a server program.
type product string

const (
	reckon product = "reckon"
	redis  product = "Redis"
	valkey product = "Valkey"
)

// start returns an empty server.
func (l *lab) start(setup setup) (*server, error) {
	dir, err := os.MkdirTemp(l.scratch, string(setup.product))
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	s := &server{setup: setup, lab: l, dir: dir, size: setup.data.size(l.keys)}
	s.census = load.NewCensus(s.keys, l.checkOneIn)
	start := s.startPeer
	if s.dialect = setup.data.theirs; setup.product == reckon {
		start, s.dialect = s.startReckon, setup.data.ours
	}
	if err := start(); err != nil {
		return nil, err
	}
	empty, err := usageOf(s.PID())
	if err != nil {
		s.Kill()
		return nil, err
	}
	s.emptyBytes = empty.residentBytes
	return s, nil
}

func (s *server) startReckon() (err error) {
	var options harness.Options
	rule := s.data.rule
	if s.mode == volatile {
		rule += "\nclass = \"buffered\""
	}
	if rule != "" {
		prefix, _, _ := strings.Cut(s.data.pattern, "{")
		options.Config = fmt.Sprintf("[[rule]]\nprefix = %q\n%s\n", prefix, rule)
	}
	options.Config += s.data.config
	if s.profiler, err = s.lab.withProfiler(&options); err != nil {
		return err
	}
	s.node, err = harness.StartReckon(s.dir, options)
	s.process, s.addr = s.node, func() string { return s.node.RESP }
	return err
}

func (s *server) startPeer() error {
	start := harness.StartRedis
	if s.product == valkey {
		start = harness.StartValkey
	}
	var flags []string
	if s.mode == durable {
		flags = []string{"--appendonly", "yes", "--appendfsync", "always"}
		if s.data.neverRewritten {
			flags = append(flags, "--auto-aof-rewrite-percentage", "0")
		}
	}
	peer, err := start(s.dir, flags...)
	s.process, s.addr = peer, func() string { return peer.Addr }
	return err
}

// nodeStatus is what the benchmark reads of reckon's status.
type nodeStatus struct {
	Checkpoints   int64 `json:"checkpoints"`
	JournalBytes  int64 `json:"journal_bytes"`
	MemoryBytes   int   `json:"memory_bytes"`
	CellsInMemory int   `json:"cells_in_memory"`
	CellsEvicted  int   `json:"cells_evicted"`
}

func (s *server) status() (status nodeStatus, err error) {
	body, err := fetch(s.node.URL() + "/v1/status")
	if err != nil {
		return status, err
	}
	err = json.Unmarshal(body, &status)
	return status, err
}

// backgroundName names what backgroundCount counts.
func (s *server) backgroundName() string {
	switch {
	case s.product == reckon:
		return "checkpoints"
	case s.mode == durable:
		return "AOF rewrites"
	}
	return ""
}

func (s *server) backgroundCount() (int64, error) {
	if s.product == reckon {
		status, err := s.status()
		return status.Checkpoints, err
	}
	return s.infoNumber("Persistence", "aof_rewrites")
}

// infoNumber reads one number of a peer's INFO.
func (s *server) infoNumber(section, name string) (int64, error) {
	client := s.client()
	defer client.Close()
	info := client.InfoMap(s.lab.ctx, section)
	if info.Err() != nil {
		return 0, info.Err()
	}
	return strconv.ParseInt(info.Item(section, name), 10, 64)
}

func fetch(url string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // an idle connection would time out while the server is paused
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
