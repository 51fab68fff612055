package httpapi

import (
	"bytes"
	"io"
	"net/http"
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
)

// watchers are a server's open watches. Those without a token have a hub of
// their own, so that they cannot use up the limits of the others.
type watchers struct {
	trusted, strangers *watch.Hub
	open               atomic.Int64
}

func newWatchers(n Node) *watchers {
	return &watchers{trusted: watch.NewHub(n), strangers: watch.NewHub(n)}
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
	if err := s.readWatched(x); err != nil {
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
func (s *Server) readWatched(x *exchange) *op.Error {
	if err := x.arguments.need(paramKey); err != nil {
		return err
	}
	if err := watch.CheckCount(len(x.ops)); err != nil {
		return err
	}
	for i := range x.ops {
		if err := x.grant.MayRead(x.ops[i].Key); err != nil {
			return err
		}
		x.ops[i] = watch.TargetOf(&x.ops[i]).Read()
	}
	s.run(x)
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
