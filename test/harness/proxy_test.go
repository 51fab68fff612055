package harness_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func TestProxyBreaksAndHealsALink(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	heard := make(chan byte, 16)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			var request [1]byte
			if _, err := io.ReadFull(conn, request[:]); err == nil {
				heard <- request[0]
				_, _ = conn.Write(request[:])
			}
			defer conn.Close() // not before: the client would hear of it
		}
	}()
	proxy := harness.NewProxy(t, listener.Addr().String())
	echo := func(request byte, wait time.Duration) error {
		conn, err := net.Dial("tcp", proxy.Addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.Write([]byte{request}); err != nil {
			return err
		}
		if got := <-heard; got != request {
			t.Fatalf("the server heard %q, not %q", got, request)
		}
		conn.SetDeadline(time.Now().Add(wait))
		_, err = conn.Read(make([]byte, 1))
		return err
	}
	heal := func() {
		t.Helper()
		proxy.Heal()
		if err := echo('h', time.Minute); err != nil {
			t.Fatalf("after Heal: %v", err)
		}
	}

	proxy.Cut()
	if echo('c', time.Minute) == nil {
		t.Error("a cut link answered")
	}
	heal()

	proxy.DropReplies()
	if err := echo('d', 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("with replies dropped: %v; want a timeout", err)
	}
	heal()

	proxy.Delay(time.Millisecond)
	proxy.Delay(time.Hour)
	if err := echo('l', 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("with replies delayed: %v; want a timeout", err)
	}
	heal()
}
