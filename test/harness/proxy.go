package harness

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// A Proxy stands on loopback before a TCP server, and breaks the link on request.
// Its faults hold for open connections and new ones alike, until Heal.
type Proxy struct {
	// Addr is the host:port address to use in place of the server's. It never changes.
	Addr string

	tb       testing.TB
	proxy    *toxiproxy.Proxy
	accepted atomic.Int64
}

// NewProxy puts a proxy before the server at a host:port address, for the length of the test.
func NewProxy(tb testing.TB, server string) *Proxy {
	tb.Helper()
	return NewProxyOn(tb, "127.0.0.1", server)
}

// NewProxyOn is NewProxy on another loopback address.
func NewProxyOn(tb testing.TB, host, server string) *Proxy {
	tb.Helper()
	p := &Proxy{tb: tb}
	// Only its log tells of toxiproxy's connections.
	logger := zerolog.New(io.Discard).Level(zerolog.InfoLevel).Hook(zerolog.HookFunc(func(_ *zerolog.Event, _ zerolog.Level, message string) {
		if message == "Accepted client" {
			p.accepted.Add(1)
		}
	}))
	p.proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), logger), server, host+":0", server)
	if err := p.proxy.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(p.proxy.Stop)
	p.Addr = p.proxy.Listen
	return p
}

// Accepted returns how many connections have been made to the proxy.
func (p *Proxy) Accepted() int64 { return p.accepted.Load() }

// Aim is for a server that must know the proxy's address before it has one of its own.
func (p *Proxy) Aim(server string) {
	p.tb.Helper()
	if err := p.proxy.Update(&toxiproxy.Proxy{Listen: p.Addr, Upstream: server, Enabled: true}); err != nil {
		p.tb.Errorf("aim the proxy: %v", err)
	}
}

// Cut closes every connection and refuses new ones.
func (p *Proxy) Cut() { p.proxy.Stop() }

// Delay holds each reply back for d, in place of any earlier delay.
func (p *Proxy) Delay(d time.Duration) {
	p.tb.Helper()
	p.impair("latency", fmt.Sprintf(`{"latency": %d}`, d.Milliseconds()))
}

// DropReplies lets requests reach the server, and discards all that it sends.
// Heal then closes the connections, since their streams have holes.
func (p *Proxy) DropReplies() {
	p.tb.Helper()
	p.impair("timeout", `{"timeout": 0}`)
}

// Heal ends every fault.
func (p *Proxy) Heal() {
	p.tb.Helper()
	p.proxy.Toxics.ResetToxics(context.Background())
	if err := p.proxy.Update(&toxiproxy.Proxy{Listen: p.Addr, Upstream: p.proxy.Upstream, Enabled: true}); err != nil {
		p.tb.Errorf("reopen the proxy: %v", err)
	}
}

// impair applies one of toxiproxy's toxics to what the server sends.
func (p *Proxy) impair(kind, attributes string) {
	p.tb.Helper()
	toxic := strings.NewReader(fmt.Sprintf(`{"name": %q, "type": %[1]q, "stream": "downstream", "attributes": %s}`, kind, attributes))
	var err error
	if p.proxy.Toxics.GetToxic(kind) == nil {
		_, err = p.proxy.Toxics.AddToxicJson(toxic)
	} else {
		_, err = p.proxy.Toxics.UpdateToxicJson(kind, toxic)
	}
	if err != nil {
		p.tb.Errorf("add %s to the proxy: %v", kind, err)
	}
}
