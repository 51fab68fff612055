package httpapi

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/watch"
)

const (
	watchPath = "/v1/watch"

	// pingInterval keeps proxies from closing a quiet stream, and lets a client tell it from a dead one.
	pingInterval = 15 * time.Second
	// stallTimeout is how long a watcher may take to accept some events.
	stallTimeout = 30 * time.Second

	// Watchers stay for hours, so they get only so many tenths of the connections.
	watcherTenths, strangerTenths = 9, 8

	// audienceBytes bounds the URLs and headers of an audience. net/http keeps those, up to 1 MiB each, until a watch ends.
	audienceBytes = 128 << 20
	// headerBytes is about what a header takes, apart from its text.
	headerBytes = 64
)

// watchers are a server's open watches. Those without a token have limits of
// their own, so that they cannot use up those of the others.
type watchers struct {
	trusted, strangers *audience
	open               atomic.Int64
}

// An audience is the watchers that share a hub, and the memory for their requests.
type audience struct {
	*watch.Hub
	requests budget
}

func newWatchers(n watch.Node) *watchers {
	newAudience := func() *audience { return &audience{watch.NewHub(n), budget{limit: audienceBytes}} }
	return &watchers{trusted: newAudience(), strangers: newAudience()}
}

func requestBytes(r *http.Request) int {
	size := len(r.RequestURI) + len(r.Host)
	for name, values := range r.Header {
		for _, value := range values {
			size += headerBytes + len(name) + len(value)
		}
	}
	return size
}

// close ends every stream. Shutdown would otherwise wait for them.
func (w *watchers) close() {
	w.trusted.Close()
	w.strangers.Close()
}

// narrowLastKey reads a watch's field, which belongs to the key before it.
func (x *exchange) narrowLastKey(field string) *op.Error {
	if len(x.ops) == 0 || x.ops[len(x.ops)-1].Kind == op.Hash {
		return op.Errorf(op.Invalid, "in a watch, each field must follow its own key")
	}
	last := &x.ops[len(x.ops)-1]
	last.Kind, last.Field = op.Hash, x.keep([]byte(field))
	return nil
}

func (s *Server) watch(x *exchange) *op.Error {
	hub, tenths := s.watchers.trusted, watcherTenths
	if x.grant.IsAnonymous() {
		hub, tenths = s.watchers.strangers, strangerTenths
	}
	defer s.watchers.open.Add(-1)
	if limit := max(s.options.MaxConnections*tenths/10, 1); s.watchers.open.Add(1) > int64(limit) {
		return op.Errorf(op.Full, "the server has reached its limit of %d watchers", limit)
	}
	request := loan{budget: &hub.requests}
	defer request.repay()
	if !request.borrowUpTo(requestBytes(x.request), hub.requests.limit) {
		return op.Errorf(op.Full, "the URLs and headers of the server's watchers have reached their limit of %d bytes", hub.requests.limit)
	}
	if c := connOf(x.request); c != nil {
		c.repay() // the audience now pays for the head
	}
	if err := x.readWatched(); err != nil {
		return err
	}
	watcher, err := hub.Watch(x.ops)
	if err != nil {
		return err
	}
	defer watcher.Close()

	header := x.writer.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no") // or nginx holds the events back
	if x.request.Method != http.MethodHead {
		x.shed()
		x.sendEvents(watcher, hub.Closed())
	}
	return nil
}

// readWatched makes the first read of each count. What may pass with time is
// an event of that count alone; any other refusal is that of the whole watch.
func (x *exchange) readWatched() *op.Error {
	if err := x.arguments.need(paramKey); err != nil {
		return err
	}
	if err := watch.CheckCount(len(x.ops)); err != nil {
		return err
	}
	named := make(map[watch.Target]bool, len(x.ops))
	for i := range x.ops {
		if err := x.grant.MayRead(x.ops[i].Key); err != nil {
			return err
		}
		if target := watch.TargetOf(&x.ops[i]); !named[target] {
			x.ops[len(named)] = target.Read()
			named[target] = true
		}
	}
	x.ops = slices.Delete(x.ops, len(named), len(x.ops))
	x.run()
	for i := range x.ops {
		if err := x.ops[i].Err; err != nil && err.Reason != op.WrongKind && err.Reason != op.Unavailable {
			return err
		}
	}
	return nil
}

// shed lets go of buffers that this request or an earlier one has grown.
func (x *exchange) shed() {
	x.repay()
	x.decoder = decoder{loan: x.loan}
	x.body, x.reply.bytes = nil, nil
	x.unread = bytes.Buffer{}
}

// sendEvents returns when the client leaves or stalls, its access is withdrawn, or the server stops.
func (x *exchange) sendEvents(watcher *watch.Watcher, stopped <-chan struct{}) {
	control := http.NewResponseController(x.writer)
	// The deadline for reading the request would end its context.
	_ = control.SetReadDeadline(time.Time{})
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	gone, withdrawn := x.request.Context().Done(), x.grant.Withdrawn()
	for {
		var err error
		select {
		case <-gone:
			return
		case <-withdrawn:
			return
		case <-stopped:
			return
		case <-ping.C:
			_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
			_, err = io.WriteString(x.writer, "event: ping\ndata: {}\n\n")
		case <-watcher.Ready():
			_ = control.SetWriteDeadline(time.Now().Add(stallTimeout))
			err = x.writeChanges(watcher)
		}
		if err != nil || control.Flush() != nil {
			return
		}
	}
}

func (x *exchange) writeChanges(watcher *watch.Watcher) error {
	for target, reading := range watcher.Changes() {
		x.reply.bytes = x.reply.bytes[:0]
		x.reply.event(target, reading)
		if _, err := x.writer.Write(x.reply.bytes); err != nil {
			return err
		}
	}
	return nil
}

func (r *reply) event(target watch.Target, reading watch.Reading) {
	name := "count"
	if reading.Problem != "" {
		name = "problem"
	}
	r.raw("event: ").raw(name).raw("\ndata: ").raw(`{"key":`).text(target.Key)
	if target.IsField {
		r.raw(`,"field":`).text(target.Field)
	}
	if reading.Problem != "" {
		r.raw(`,"code":`).text(string(reading.Problem))
	} else {
		r.raw(`,"value":`).number(reading.Value)
	}
	if reading.Stale {
		r.raw(`,"stale":true`)
	}
	r.raw("}\n\n")
}
