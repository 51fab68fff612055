package contract

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/embedded"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/front/httpapi"
	"github.com/reckon/reckon/internal/front/resp"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/test/harness"
)

// A deployment is reckon in some mode, with its data, for the length of a test.
type deployment interface {
	start(config string)
	// stop stops it in good order, and keeps its data for the next start.
	stop()
	front(name string) front
}

// A steppable deployment can play the transcripts that step the clock.
type steppable interface{ step(time.Duration) }

type mode struct {
	name   string
	fronts []string
	plays  []string // directories of transcripts
	deploy func(*testing.T) deployment
	pace   pace
	// relayed says that buffered writes are answered before their ledger has seen them.
	relayed bool
}

// A pace leaves out some ways of playing, for a mode that is slow to deploy.
type pace int

const (
	everyFront pace = iota
	// takesTurns plays each class of a transcript through just one of the fronts.
	takesTurns
)

// modes are those that need only Go.
var modes = []mode{
	{
		name: "server", fronts: []string{"resp2", "resp3", "http", "command line"}, plays: []string{running, restart},
		deploy: func(t *testing.T) deployment { return &server{t: t} },
	},
	{
		name: "embedded", fronts: []string{"go", "go handles"}, plays: []string{running, restart},
		deploy: func(t *testing.T) deployment { return &library{t: t, dir: t.TempDir()} },
	},
	{name: "stepped", fronts: []string{"resp3", "http", "go"}, plays: []string{clock}, deploy: newStepped},
}

type fronts map[string]front

func (f fronts) front(name string) front { return f[name] }

// A server is the reckon program.
type server struct {
	fronts
	t       *testing.T
	process *harness.Server
}

func (s *server) start(config string) { s.serve(harness.Options{Config: config}) }

func (s *server) urls() string { return s.process.URL() }

func (s *server) serve(options harness.Options) {
	if s.process == nil {
		s.process = harness.Reckon(s.t, options)
	} else {
		s.process.Options = options
		must(s.t, s.process.Restart())
	}
	s.fronts = frontsOf(s.t, s.process)
}

func frontsOf(t *testing.T, process *harness.Server) fronts {
	return fronts{
		"resp2":        respFront(t, process.RESP, 2),
		"resp3":        respFront(t, process.RESP, 3),
		"http":         httpFront(process.URL()),
		"command line": commandFront(process.URL()),
	}
}

func (s *server) stop() { must(s.t, s.process.Terminate()) }

// A library is an embedded node.
type library struct {
	fronts
	t      *testing.T
	dir    string
	client *reckon.Client
}

func (l *library) start(config string) {
	file := filepath.Join(l.dir, "reckon.toml")
	must(l.t, os.WriteFile(file, []byte(config), 0o600))
	client, err := embedded.Open(filepath.Join(l.dir, "data"), embedded.Options{ConfigFile: file})
	must(l.t, err)
	l.t.Cleanup(func() { must(l.t, client.Close()) })
	l.client, l.fronts = client, fronts{"go": goFront(client), "go handles": handleFront(client)}
}

func (l *library) stop() { must(l.t, l.client.Close()) }

// stepped is a node and its fronts inside the test, on a clock that moves only when told to.
type stepped struct {
	fronts
	t        *testing.T
	dir      string
	unixNano atomic.Int64
	shutDown func() error
}

func newStepped(t *testing.T) deployment {
	s := &stepped{t: t, dir: t.TempDir()}
	s.unixNano.Store(time.Now().UnixNano())
	return s
}

func (s *stepped) step(d time.Duration) { s.unixNano.Add(int64(d)) }

func (s *stepped) now() time.Time { return time.Unix(0, s.unixNano.Load()) }

func (s *stepped) start(text string) {
	rules, err := config.Parse("the transcript's rules", []byte(text))
	must(s.t, err)
	node, err := standalone.Open(standalone.Options{Dir: s.dir, Config: rules, Now: s.now})
	must(s.t, err)
	respServer, httpServer := resp.NewServer(node, resp.Options{}), httpapi.NewServer(node, httpapi.Options{})
	s.shutDown = sync.OnceValue(func() error {
		return errors.Join(respServer.Shutdown(context.Background()), httpServer.Shutdown(context.Background()), node.Close())
	})
	s.t.Cleanup(s.stop)
	s.fronts = fronts{
		"resp3": respFront(s.t, s.listen(respServer.Serve), 3),
		"http":  httpFront("http://" + s.listen(httpServer.Serve)),
		"go":    goFront(reckon.NewClient(node, rules.Calendar)),
	}
}

func (s *stepped) listen(serve func(net.Listener) error) (address string) {
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	must(s.t, err)
	go func() { _ = serve(listener) }() // a front that stops serving fails the next call
	return listener.Addr().String()
}

func (s *stepped) stop() { must(s.t, s.shutDown()) }
