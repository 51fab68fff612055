//go:build external

package harness

import (
	"context"
	"testing"
	"time"
)

func TestPausingPostgresStopsItsOpenConnections(t *testing.T) {
	t.Parallel()
	server := DatabaseFor(t, StartPostgres)
	db, err := OpenSQL(server.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Ping(); err != nil {
		t.Fatal(err)
	}
	if err := server.Pause(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if db.PingContext(ctx) == nil {
		t.Error("a paused server answered")
	}
	if err := server.Resume(); err != nil {
		t.Fatal(err)
	}
	if err := db.Ping(); err != nil {
		t.Error(err)
	}
}
