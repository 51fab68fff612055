package contract

import (
	"log/slog"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/test/harness"
)

// A centre is a deployment that relays can send to.
type centre interface {
	deployment
	// urls are its nodes', between commas. A start changes them.
	urls() string
}

// relayModes are Dial and an edge, each in front of a centre.
func relayModes(centreName string, deploy func(*testing.T) centre, pace pace) []mode {
	return []mode{
		{
			name: "dialled " + centreName, fronts: []string{"go", "go handles"}, plays: []string{running, restart}, pace: pace, relayed: true,
			deploy: func(t *testing.T) deployment { return &dialled{t: t, centre: deploy(t)} },
		},
		{
			name: "edge of a " + centreName, fronts: []string{"resp3", "http", "command line", "resp2"}, plays: []string{running, restart}, pace: pace, relayed: true,
			deploy: func(t *testing.T) deployment { return &edge{own: server{t: t}, centre: deploy(t)} },
		},
	}
}

func serverRelayModes(pace pace) []mode {
	return relayModes("server", func(t *testing.T) centre { return &server{t: t} }, pace)
}

func TestRelaysOfAServer(t *testing.T) { play(t, serverRelayModes(takesTurns)...) }

// dialled is a centre, and the Go client of it.
type dialled struct {
	fronts
	t      *testing.T
	centre centre
	client *reckon.Client
}

func (d *dialled) start(config string) {
	d.centre.start(config)
	client, err := reckon.Dial(d.centre.urls(), reckon.DialOptions{Patience: time.Minute, Logger: slog.New(slog.NewTextHandler(d.t.Output(), nil))})
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, client.Close()) })
	d.client, d.fronts = client, fronts{"go": goFront(client), "go handles": handleFront(client)}
}

func (d *dialled) stop() {
	must(d.t, d.client.Close())
	d.centre.stop()
}

// An edge is a centre, which has the rules, and a server in front of it, which takes the calls.
type edge struct {
	own    server
	centre centre
}

func (e *edge) start(config string) {
	e.centre.start(config)
	e.own.serve(harness.Options{Flags: []string{"--upstream", e.centre.urls()}})
}

func (e *edge) front(name string) front { return e.own.front(name) }

func (e *edge) stop() {
	e.own.stop()
	e.centre.stop()
}
