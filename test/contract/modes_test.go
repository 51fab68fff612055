package contract

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/embedded"
	"github.com/reckon/reckon/test/harness"
)

// A deployment is reckon running in some mode, for the length of a test.
type deployment interface {
	front(name string) front
	// restart stops it in good order, and starts it on the same data with a config.
	restart(config string)
}

var modes = []struct {
	name   string
	fronts []string
	start  func(t *testing.T, config string) deployment
}{
	{"server", []string{"resp2", "resp3", "http", "command line"}, startServer},
	{"embedded", []string{"go", "go handles"}, startEmbedded},
}

type fronts map[string]front

func (f fronts) front(name string) front { return f[name] }

type server struct {
	fronts
	t       *testing.T
	process *harness.Server
}

func startServer(t *testing.T, config string) deployment {
	s := &server{t: t, process: harness.Reckon(t, harness.Options{Config: config})}
	s.connect()
	return s
}

func (s *server) connect() {
	s.fronts = fronts{
		"resp2":        respFront(s.t, s.process.RESP, 2),
		"resp3":        respFront(s.t, s.process.RESP, 3),
		"http":         httpFront(s.process.URL()),
		"command line": commandFront(s.process.URL()),
	}
}

func (s *server) restart(config string) {
	must(s.t, s.process.Terminate())
	s.process.Options.Config = config
	must(s.t, s.process.Restart())
	s.connect()
}

type library struct {
	fronts
	t      *testing.T
	dir    string
	client *reckon.Client
}

func startEmbedded(t *testing.T, config string) deployment {
	l := &library{t: t, dir: t.TempDir()}
	l.open(config)
	return l
}

func (l *library) open(config string) {
	file := filepath.Join(l.dir, "reckon.toml")
	must(l.t, os.WriteFile(file, []byte(config), 0o600))
	client, err := embedded.Open(filepath.Join(l.dir, "data"), embedded.Options{ConfigFile: file})
	must(l.t, err)
	l.t.Cleanup(func() { must(l.t, client.Close()) })
	l.client, l.fronts = client, fronts{"go": goFront(client), "go handles": handleFront(client)}
}

func (l *library) restart(config string) {
	must(l.t, l.client.Close())
	l.open(config)
}
