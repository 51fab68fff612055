// Package resp serves a node to Redis clients, in RESP2 and RESP3.
//
// Each connection has one goroutine. It parses all the commands that one read
// brought, plans each as some ops and a reply function, runs the ops in one
// call to the node, and sends the replies in one write. A new command is a row
// in commands.go and a function that plans it.
package resp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/socket"
)

const acceptRetryDelay = 50 * time.Millisecond

// Node is what a server needs of a *node.Node.
type Node interface {
	Do(ctx context.Context, ops []op.Op)
	Status() node.Status
}

// Options are a server's settings. The zero value is usable.
type Options struct {
	// Gate, if not nil, has the tokens, one of which clients must give with AUTH or HELLO.
	Gate *access.Gate
	// MaxConnections caps open connections; 0 means op.DefaultMaxConnections.
	MaxConnections int
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// patience says how long, and at what cost, a server waits for a client.
type patience struct {
	trim         time.Duration // until a connection gives back the buffers that it grew
	auth         time.Duration // for a client to authenticate
	stall        time.Duration // for a client to read some of its backlog
	linger       time.Duration // for a client to hang up after its last reply
	backlogBytes int           // of replies unread, before the server stops reading
}

// A Server answers Redis clients from a node.
type Server struct {
	node           Node
	logger         *slog.Logger
	maxConnections int
	gate           *access.Gate
	patience       patience
	backlogs       budget // replies that clients have not read
	requests       budget // read buffers and open transactions
	workspaces     sync.Pool
	commands       *commandTable
	cursors        *cursorTable

	// abandoned ends when Shutdown gives up on the requests in flight.
	abandoned context.Context
	abandon   context.CancelFunc
	closing   atomic.Bool
	running   sync.WaitGroup
	accepted  atomic.Int64
	rejected  atomic.Int64

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*conn]struct{}
}

// NewServer returns a server for n. It listens nowhere until Serve is called.
func NewServer(n Node, options Options) *Server {
	s := &Server{
		node:           n,
		logger:         cmp.Or(options.Logger, slog.Default()),
		maxConnections: cmp.Or(options.MaxConnections, op.DefaultMaxConnections),
		gate:           options.Gate.OrOpen(),
		patience: patience{
			trim:         5 * time.Second,
			auth:         30 * time.Second,
			stall:        time.Minute,
			linger:       250 * time.Millisecond,
			backlogBytes: 64 << 20,
		},
		commands: newCommandTable(),
		cursors:  newCursorTable(maxCursors),
		conns:    make(map[*conn]struct{}),
	}
	limit := budgetBytes(n.Status().MemoryLimitBytes)
	s.backlogs.limitBytes, s.requests.limitBytes = limit, limit
	s.abandoned, s.abandon = context.WithCancel(context.Background())
	return s
}

// Serve accepts connections until the listener is closed. After Shutdown,
// which closes it, Serve returns nil.
func (s *Server) Serve(listener net.Listener) error {
	s.mu.Lock()
	s.listeners = append(s.listeners, listener)
	s.mu.Unlock()
	defer func() { _ = listener.Close() }()

	failing := false
	for !s.closing.Load() {
		accepted, err := listener.Accept()
		switch {
		case err == nil:
			s.admit(socket.Quick(accepted))
		case s.closing.Load():
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accept RESP connections: %w", err)
		default:
			// Such as too many open files, which passes when a client leaves.
			if !failing {
				s.logger.Warn("cannot accept RESP connections; retrying", "error", err)
			}
			time.Sleep(acceptRetryDelay)
		}
		failing = err != nil
	}
	return nil
}

func (s *Server) admit(client net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closing.Load():
		_ = client.Close()
	case len(s.conns) >= s.maxConnections:
		s.rejected.Add(1)
		s.running.Go(func() { s.reject(client) })
	default:
		c := newConn(s, client, s.accepted.Add(1))
		s.conns[c] = struct{}{}
		s.running.Go(func() {
			c.serve()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.conns, c)
		})
	}
}

// reject uses Redis's words, by which clients know to try again later.
func (s *Server) reject(client net.Conn) {
	_ = client.SetDeadline(time.Now().Add(s.patience.linger))
	hangUp(client, s.patience.linger, func() {
		_, _ = client.Write([]byte("-ERR max number of clients reached\r\n"))
	})
}

// Shutdown stops accepting connections and commands, answers the commands that
// have been read, and closes every connection. If ctx ends first, it cuts the
// remaining connections and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.abandon()
	s.mu.Lock()
	s.closing.Store(true)
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	for c := range s.conns {
		_ = c.socket.SetReadDeadline(time.Now())
	}
	s.mu.Unlock()

	keepWaiting := context.AfterFunc(ctx, s.cutConnections)
	s.running.Wait()
	if !keepWaiting() {
		return fmt.Errorf("close RESP connections: %w", ctx.Err())
	}
	return nil
}

func (s *Server) cutConnections() {
	s.abandon()
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		_ = c.socket.Close()
	}
}

// Connections returns the number of open connections.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// openConns returns the connections, oldest first.
func (s *Server) openConns() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.conns), func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
}
