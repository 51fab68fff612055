package remote

import (
	"context"
	"errors"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
)

// A Runner is the part of an Engine that serves strong keys, used for every
// class. It is for a caller that is too short-lived to gain from a buffer: its
// results are the server's own, and its writes are durable when they return.
// The server may be an edge.
type Runner struct {
	link  *link
	lanes *lanes
	crew  *upkeep.Crew
}

// Connect returns a runner once one of the servers has answered. It takes URLs, Token, TLS and Patience.
func Connect(ctx context.Context, options Options) (*Runner, *op.Error) {
	link, err := newLink(options)
	if err != nil {
		return nil, op.Errorf(op.Invalid, "%v", err)
	}
	link.onChange = func(context.Context, *known) error { return nil }
	if f := link.greet(ctx); f != nil {
		link.client.CloseIdleConnections()
		return nil, denialIn(f.refusal())
	}
	crew := upkeep.NewCrew(context.Background(), options.Logger)
	return &Runner{link: link, lanes: startLanes(crew, link, options.Patience), crew: crew}, nil
}

// Do runs ops at a server, once however often they have to be sent.
func (r *Runner) Do(ctx context.Context, ops []op.Op) {
	if len(ops) == 0 {
		return
	}
	r.lanes.Do(ctx, ops)
	for i := range ops {
		if o := &ops[i]; o.Err != nil && !o.Err.OutcomeUnknown {
			o.Err = denialIn(o.Err)
		}
	}
}

// denialIn uncovers a refusal of the token. To an edge's callers that is an outage, but a runner's caller gave it.
func denialIn(refusal *op.Error) *op.Error {
	if cause, ok := errors.AsType[*op.Error](refusal.Underlying); ok && (cause.Reason == op.Unauthorized || cause.Reason == op.Forbidden) {
		return cause
	}
	return refusal
}

// Close comes after the last Do.
func (r *Runner) Close() {
	r.crew.Stop()
	r.link.client.CloseIdleConnections()
}
