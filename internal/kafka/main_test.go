//go:build external

package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

const patience = 90 * time.Second

var (
	broker *harness.Broker
	// link carries all plain connections; the secure listener is a way around it.
	link   proxy
	topics atomic.Int32
)

func TestMain(m *testing.M) {
	if err := runWithBroker(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBroker(m *testing.M) error {
	dir, err := os.MkdirTemp("", "kafka")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if link.Listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	defer link.Close()
	if broker, err = harness.StartKafka(dir, harness.KafkaOptions{Advertise: link.Addr().String(), Secure: true}); err != nil {
		return err
	}
	go link.serve(broker.Address)
	m.Run()
	return broker.Stop()
}

// A proxy passes bytes on, except while it is locked: then it is silent.
type proxy struct {
	net.Listener
	sync.RWMutex
}

func (p *proxy) serve(target string) {
	for {
		near, err := p.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", target)
		if err != nil {
			near.Close()
			continue
		}
		go p.pass(near, far)
		go p.pass(far, near)
	}
}

func (p *proxy) pass(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		p.RLock()
		_, err = to.Write(buffer[:n])
		p.RUnlock()
		if err != nil {
			return
		}
	}
}

// cut silences the link until mend is called or the test ends.
func (p *proxy) cut(t *testing.T) (mend func()) {
	p.Lock()
	mend = sync.OnceFunc(p.Unlock)
	t.Cleanup(mend)
	return mend
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func newName() string { return fmt.Sprint("topic", topics.Add(1)) }

func plainAddress(topic string) string { return fmt.Sprintf("kafka://%s/%s", link.Addr(), topic) }

func secureAddress(topic, mechanism, password string) string {
	return fmt.Sprintf("kafka://%s:%s@%s/%s?sasl=%s&tls=true&ca=%s",
		harness.KafkaUser, password, broker.SecureAddress, topic, mechanism, broker.CAFile)
}

func open(t *testing.T, address string) *Log {
	t.Helper()
	l, err := Open(Options{Address: address})
	check(t, err)
	t.Cleanup(l.Close)
	return l
}

// newLog returns a log that expects a new topic of its own.
func newLog(t *testing.T, partitions int) *Log {
	t.Helper()
	l := open(t, plainAddress(newName()))
	topic, err := l.Create(deadline(t), partitions)
	check(t, err)
	l.Expect(topic.ID)
	return l
}

func fill(t *testing.T, l *Log, values ...string) {
	t.Helper()
	for _, value := range values {
		_, err := l.Append(deadline(t), 0, []byte(value))
		check(t, err)
	}
}

var errEnough = errors.New("enough")

// read follows partition 0 for n records. The error is nil if they all came.
func read(t *testing.T, l *Log, from wire.Position, n int) (records []Record, err error) {
	err = l.Follow(deadline(t), 0, from, func(r Record) error {
		if records = append(records, r); len(records) == n {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return records, err
}

// A tail follows partition 0 in the background, one record for each receive.
type tail struct {
	records chan Record
	ended   chan error
}

func startTail(t *testing.T, l *Log) tail {
	ctx, f := deadline(t), tail{make(chan Record), make(chan error, 1)}
	go func() {
		f.ended <- l.Follow(ctx, 0, wire.Position{}, func(r Record) error {
			select {
			case f.records <- r:
			case <-ctx.Done():
			}
			return nil
		})
	}()
	return f
}

func (f tail) want(t *testing.T, value string) (r Record) {
	t.Helper()
	select {
	case r = <-f.records:
		if string(r.Value) != value {
			t.Fatalf("got record %q, want %q", r.Value, value)
		}
	case err := <-f.ended:
		t.Fatalf("Follow ended before %q: %v", value, err)
	}
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantBroken(t *testing.T, err error, says string) {
	t.Helper()
	if !errors.Is(err, ErrBroken) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want ErrBroken that says %q", err, says)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := deadline(t); !holds(); {
		if await(ctx, time.After(20*time.Millisecond)) != nil {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }
