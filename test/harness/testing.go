package harness

import "testing"

// Binary returns the path of the reckon binary, building it on first use.
func Binary(tb testing.TB) string {
	tb.Helper()
	binary, err := Build()
	if err != nil {
		tb.Fatal(err)
	}
	return binary
}

// Reckon starts reckon in a temporary directory, for the length of the test.
// If the test fails, it shows the server's log.
func Reckon(tb testing.TB, options Options) *Server {
	tb.Helper()
	server, err := StartReckon(tb.TempDir(), options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		server.Kill()
		if tb.Failed() {
			tb.Logf("reckon's log:\n%s", server.Log())
		}
	})
	return server
}

// Redis starts Redis 8.8 in a temporary directory, for the length of the test.
func Redis(tb testing.TB, flags ...string) *Peer {
	tb.Helper()
	return peerFor(tb, StartRedis, flags)
}

// Valkey starts Valkey 9.1 in a temporary directory, for the length of the test.
func Valkey(tb testing.TB, flags ...string) *Peer {
	tb.Helper()
	return peerFor(tb, StartValkey, flags)
}

func peerFor(tb testing.TB, start func(string, ...string) (*Peer, error), flags []string) *Peer {
	tb.Helper()
	peer, err := start(tb.TempDir(), flags...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { peer.Kill() }) // not peer.Kill, which would bind the process before any Restart
	return peer
}
