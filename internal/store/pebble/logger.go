package pebble

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// pebbleLogger sends Pebble's messages to slog.
type pebbleLogger struct{ logger *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.logger.Debug(fmt.Sprintf(format, args...), "from", "pebble")
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.logger.Error(fmt.Sprintf(format, args...), "from", "pebble")
}

// Fatalf must not return, or the write that failed would be reported as done.
// On one of Pebble's own goroutines the panic ends the process, which loses
// nothing that was acknowledged.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	panic(fatalError(fmt.Sprintf(format, args...)))
}

const (
	// retryPause separates Pebble's attempts at a flush or a compaction, which it would repeat at once.
	retryPause = 50 * time.Millisecond
	// complaintInterval separates the lines that are logged about one kind of failure.
	complaintInterval = 10 * time.Second
)

func listenerFor(logger *slog.Logger) *pebble.EventListener {
	background, damage := complainer(logger), complainer(logger)
	return &pebble.EventListener{
		BackgroundError: func(err error) {
			background("cannot flush or compact; trying again", "error", explain(err))
			time.Sleep(retryPause)
		},
		// The default ends the process. The read that met the damage gets an error either way.
		DataCorruption: func(info pebble.DataCorruptionInfo) { damage(errDamaged.Error(), "file", info.Path) },
	}
}

// complainer returns a logger's Error, for a failure that may come many times a second.
func complainer(logger *slog.Logger) func(message string, args ...any) {
	var mu sync.Mutex
	var next time.Time
	return func(message string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		if now := time.Now(); now.After(next) {
			next = now.Add(complaintInterval)
			logger.Error(message, args...)
		}
	}
}

type fatalError string

func (e fatalError) Error() string { return string(e) }

// recoverFatal, when deferred, turns a Fatalf into an error.
func recoverFatal(err *error) {
	switch cause := recover().(type) {
	case nil:
	case fatalError:
		*err = cause
	default:
		panic(cause)
	}
}
