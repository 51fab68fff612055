package ledger

import "time"

const (
	// turnLength is how long upkeep may have the lock before it pauses for turnPause.
	turnLength = 2 * time.Millisecond
	turnPause  = time.Millisecond
)

// turns spaces out the pieces of a long job under the lock. Just unlocking
// between them is not enough: a mutex lets the job take it straight back, and
// a durable write, which needs it four times, would wait for two pieces each time.
type turns struct {
	ledger *Ledger
	held   time.Duration
}

// take calls piece under the lock, and returns what it does.
func (t *turns) take(piece func() (more bool)) (more bool) {
	if t.held >= turnLength {
		time.Sleep(turnPause)
		t.held = 0
	}
	t.ledger.mu.Lock()
	defer t.ledger.mu.Unlock()
	started := time.Now()
	more = piece()
	t.held += time.Since(started)
	return more
}
