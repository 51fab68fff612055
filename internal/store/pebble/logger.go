package pebble

import (
	"fmt"
	"log/slog"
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
