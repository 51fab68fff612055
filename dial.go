package reckon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/remote"
)

const (
	defaultDialMemory = 64 << 20
	minDialMemory     = 1 << 20
	defaultPatience   = 10 * time.Second
)

// DialOptions configure a client of a server. The zero value is fit for one without a token.
type DialOptions struct {
	// Token is the server's.
	Token string
	// TLS is for https URLs. The default trusts the system's authorities.
	TLS *tls.Config
	// MaxMemory is the bytes for unsent writes and cached counts: 64 MiB by
	// default, and at least 1 MiB. Writes that do not fit return [ErrFull].
	MaxMemory int64
	// Patience is how long an outage may last before calls on strong keys stop
	// waiting for its end, and how long Close tries to deliver. It is 10 seconds
	// by default, and at most 10 minutes. A call's context can end its wait sooner.
	Patience time.Duration
	// Logger hears when the server is lost, and when it is back. The default is slog.Default().
	Logger *slog.Logger
}

// Dial is [DialContext] with no context.
func Dial(url string, options DialOptions) (*Client, error) {
	return DialContext(context.Background(), url, options)
}

// DialContext returns a client of the server at a URL such as
// "http://127.0.0.1:7380", whose rules it learns. For a cluster, give several of
// its nodes between commas: the client uses one until that fails.
//
// Writes to buffered keys are counted in this process, and sent ten times a
// second. Every write reaches the server once, however often it has to be sent.
// The context bounds only the dialling. Close the client to deliver the last writes.
func DialContext(ctx context.Context, url string, options DialOptions) (*Client, error) {
	memory, patience := cmp.Or(options.MaxMemory, defaultDialMemory), cmp.Or(options.Patience, defaultPatience)
	switch {
	case memory < minDialMemory:
		return nil, op.Errorf(op.Invalid, "MaxMemory is %d bytes, and must be at least %d", memory, minDialMemory)
	case patience < 0 || patience > remote.MaxPatience:
		return nil, op.Errorf(op.Invalid, "Patience is %v, and must be between 0 and %v", patience, remote.MaxPatience)
	}
	engine, err := remote.Open(ctx, remote.Options{
		URLs: url, Token: options.Token, TLS: options.TLS, Logger: cmp.Or(options.Logger, slog.Default()),
		MemoryBytes: memory, Patience: patience,
	})
	if err != nil {
		return nil, err
	}
	node := engine.Node(engine)
	return &Client{backend: node, buffer: node.Buffer(), calendar: func() config.Calendar { return node.Config().Calendar }}, nil
}

// An Undelivered is a write that was acknowledged, and may not have reached the server.
type Undelivered struct {
	// Key and, if IsField, Field say what was written to.
	Key, Field string
	IsField    bool
	// Delta is what one or more adds, or a view, would add. It is 0 for any other write.
	Delta int64
}

// AsUndelivered returns what a failed [Client.Flush] or [Client.Close] had not
// delivered. After Flush the client goes on sending it. Some may have arrived
// with only the reply lost, so this is for a log, not for sending again.
func AsUndelivered(err error) ([]Undelivered, bool) {
	failure, ok := errors.AsType[*relay.UndeliveredError](err)
	if !ok {
		return nil, false
	}
	var writes []Undelivered
	for o := range failure.Writes() {
		write := Undelivered{Key: string(o.Key), IsField: o.Kind == op.Hash}
		if write.IsField {
			write.Field = string(o.Field)
		}
		switch o.Code {
		case op.Add:
			write.Delta = o.Amount
		case op.View:
			write.Delta = 1
		}
		writes = append(writes, write)
	}
	return writes, true
}
