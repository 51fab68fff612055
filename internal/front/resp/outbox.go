package resp

import (
	"net"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/socket"
)

const backlogChunkBytes = 16 << 10

// An outbox writes to a socket without waiting for the client to read.
//
// Stock clients write a whole pipeline before they read any reply, so a server
// that stopped reading whenever a write blocked would deadlock with them. What
// the socket does not take at once joins a backlog, which a second goroutine
// drains and which exists only meanwhile.
type outbox struct {
	socket net.Conn
	// immediate is nil for a connection that is more than a socket, such as one
	// with TLS. All of its output goes through the backlog.
	immediate socket.TryWriter
	stall     time.Duration
	// Once the budget is spent the backlog still gets a chunk, so a client that reads is still served.
	budget *budget

	mu       sync.Mutex
	progress sync.Cond
	backlog  [][]byte
	// pending counts the backlog and the chunk being written. The draining
	// goroutine runs exactly while it is above zero.
	pending int
	broken  bool
}

func newOutbox(to net.Conn, stall time.Duration, budget *budget) *outbox {
	o := &outbox{socket: to, stall: stall, budget: budget}
	o.immediate, _ = to.(socket.TryWriter)
	o.progress.L = &o.mu
	return o
}

// send writes or copies data, waiting only while the backlog is at its limit or
// the server's budget is spent. It returns false if the client is gone.
func (o *outbox) send(data []byte, limit int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending == 0 && !o.broken && o.immediate != nil {
		data = data[o.immediate.TryWrite(data):]
	}
	for len(data) > 0 && !o.broken {
		if o.pending >= limit || o.pending >= backlogChunkBytes && o.budget.spent() {
			o.progress.Wait()
			continue
		}
		if o.pending == 0 {
			go o.drain()
		}
		n := min(len(data), backlogChunkBytes)
		if last := len(o.backlog) - 1; last >= 0 && len(o.backlog[last])+n <= backlogChunkBytes {
			o.backlog[last] = append(o.backlog[last], data[:n]...)
		} else {
			o.backlog = append(o.backlog, append([]byte(nil), data[:n]...))
		}
		o.addPending(n)
		data = data[n:]
	}
	return !o.broken
}

func (o *outbox) addPending(bytes int) {
	o.pending += bytes
	o.budget.usedBytes.Add(int64(bytes))
}

func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.pending > 0 {
		chunk := o.backlog[0]
		o.backlog[0], o.backlog = nil, o.backlog[1:]

		o.mu.Unlock()
		_ = o.socket.SetWriteDeadline(time.Now().Add(o.stall))
		_, err := o.socket.Write(chunk)
		o.mu.Lock()

		o.addPending(-len(chunk))
		if err != nil {
			o.broken = true
			o.addPending(-o.pending)
			_ = o.socket.Close()
		}
		o.progress.Broadcast()
	}
	o.backlog = nil
	_ = o.socket.SetWriteDeadline(time.Time{})
}

// wait returns once everything has been written or the client is gone.
func (o *outbox) wait() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.pending > 0 {
		o.progress.Wait()
	}
}
