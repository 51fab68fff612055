package resp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
)

// faultyNode passes ops to a function.
type faultyNode struct {
	do func(ctx context.Context, ops []op.Op)
}

func (n faultyNode) Do(ctx context.Context, ops []op.Op) { n.do(ctx, ops) }

func (faultyNode) Status() node.Status { return node.Status{} }

func TestOtherProtocolsRunNoCommand(t *testing.T) {
	address := start(t, Options{})
	body := "\r\nHost: localhost\r\n\r\nINCR a\r\n" + wire("INCR", "a")
	for name, opening := range map[string]string{
		"POST":               "POST / HTTP/1.1",
		"GET":                "GET / HTTP/1.0",
		"a command's name":   "MSET /a HTTP/1.1",
		"a quote in the URL": `PUT /' HTTP/1.1`,
		"an array's marker":  "*1 / HTTP/1.1",
		"a huge URL":         "POST /" + strings.Repeat("x", 1<<20) + " HTTP/1.1",
		"HTTP/2":             "PRI * HTTP/2.0",
		"headers alone":      "host: localhost",
		"TLS":                "\x16\x03\x01\x02\x00\x01",
		"STUN":               "\x00\x03\x00\x08!",
	} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, address)
			c.write(opening + body)
			if got := c.read(); !strings.HasPrefix(got, "-ERR Protocol error") && !strings.HasPrefix(got, "-TOO_LARGE") {
				t.Errorf("got %s", got)
			}
			c.expectClosed()
			dial(t, address).ask("DBSIZE", ":0")
		})
	}
}

func TestBadFramingIsRefusedAtOnce(t *testing.T) {
	open, guarded := start(t, Options{}), start(t, Options{Gate: gateWith(t, "s3cret")})
	for _, test := range []struct{ address, input, want string }{
		{open, "*2000000000\r\n", "-TOO_LARGE the request has over 100000 ops or keys..."},
		{open, "*2\r\n$3\r\nGET\r\n$16777216\r\n", "-TOO_LARGE the request is over 16777216 bytes..."},
		{open, "*1\r\n$18446744073709551617\r\n", "-TOO_LARGE the request is over 16777216 bytes..."},
		{open, strings.Repeat("x", maxInlineBytes+1), "-TOO_LARGE the inline request is over 65536 bytes..."},
		{open, "*" + strings.Repeat("0", 21), "-ERR Protocol error: invalid multibulk length"},
		{open, "*1\r\n$-1\r\n", "-ERR Protocol error: invalid bulk length"},
		{open, "*1\r\n\r\n", "-ERR Protocol error: expected '$', got ' '"},
		{open, "*1\r\n$3\r\nPING\r\n", "-ERR Protocol error: an argument is longer than its declared length"},
		{open, "GET \"a\r\n", "-ERR Protocol error: unbalanced quotes in request"},
		{guarded, "*17\r\n", "-TOO_LARGE before AUTH..."},
		{guarded, "*1\r\n$5000\r\n", "-TOO_LARGE before AUTH..."},
		{guarded, strings.Repeat("x", 5000), "-TOO_LARGE before AUTH..."},
	} {
		c := dial(t, test.address)
		c.write("RESET\r\n" + test.input)
		c.expect("+RESET", test.want)
		c.expectClosed()
	}
}

func TestLimitsOnAWholeRequest(t *testing.T) {
	c := dial(t, start(t, Options{}))
	exists := func(keys int) string {
		return wire(append([]string{"EXISTS"}, slices.Repeat([]string{"a"}, keys)...)...)
	}
	const tooMany, aborted = "-TOO_LARGE the request has over 100000 ops...", "-EXECABORT ..."

	c.write(exists(op.MaxRequestOps) + exists(op.MaxRequestOps+1))
	c.expect(":0", tooMany)

	c.write("MULTI\r\n" + exists(op.MaxRequestOps) + "INCR a\r\nINCR a\r\nEXEC\r\n")
	c.expect("+OK", "+QUEUED", tooMany, "+QUEUED", aborted)

	half := wire("ECHO", strings.Repeat("x", op.MaxRequestBytes/2))
	c.write("MULTI\r\nINCR a\r\n" + half + half + "EXEC\r\n")
	c.expect("+OK", "+QUEUED", "+QUEUED", "-TOO_LARGE the request is over 16777216 bytes...", aborted)

	c.ask("INCR "+strings.Repeat("k", op.MaxKeyBytes+1), "-TOO_LARGE the key is 513 bytes long...")
	c.ask("DBSIZE", ":0")
}

func TestTransactionOutlivesTheReadBuffer(t *testing.T) {
	c := dial(t, start(t, Options{}))
	c.ask("MULTI", "+OK")
	c.ask("HINCRBY first field 1", "+QUEUED")
	c.ask("ECHO overwrites-the-buffer", "+QUEUED")
	c.ask("CONFIG HELP", "+QUEUED")
	c.ask("EXEC", `[:1 "overwrites-the-buffer" [+CONFIG GET +CONFIG HELP]]`)
	c.ask("HGET first field", `"1"`)
}

func TestWholePipelineMayBeWrittenBeforeAnyRead(t *testing.T) {
	c := dial(t, start(t, Options{}))
	// Far more, in each direction, than the sockets' buffers hold.
	const rounds = 30_000
	message := strings.Repeat("x", 1000)
	c.write(strings.Repeat(wire("INCR", "a")+wire("ECHO", message), rounds) + "QUIT\r\n")
	for i := range rounds {
		c.expect(fmt.Sprint(":", i+1), `"`+message+`"`)
	}
	c.expect("+OK")
	c.expectClosed()
}

func TestClientThatNeverReadsIsDropped(t *testing.T) {
	s := NewServer(openNode(t), Options{})
	s.patience.backlogBytes, s.patience.stall = 64<<10, 200*time.Millisecond
	address := serve(t, s)
	deaf, other := dial(t, address), dial(t, address)

	echo := wire("ECHO", strings.Repeat("x", 64<<10))
	var err error
	for sent := 0; err == nil; sent += len(echo) {
		if sent > 256<<20 {
			t.Fatal("the server goes on reading")
		}
		other.ask("PING", "+PONG")
		_, err = io.WriteString(deaf.socket, echo)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the client was never dropped")
	}
	eventually(t, "one connection is left", func() bool { return s.Connections() == 1 })
	other.ask("INCR a", ":1")
}

func TestBacklogsShareOneBudget(t *testing.T) {
	const deafClients, budgetBytes = 4, 1 << 20
	s := NewServer(openNode(t), Options{})
	s.backlogs.limitBytes = budgetBytes
	address := serve(t, s)

	// Each is owed far more than its socket holds, and less than its own limit.
	message := strings.Repeat("x", 15<<20)
	var deaf []*client
	for i := range deafClients {
		deaf = append(deaf, dial(t, address))
		deaf[i].write(wire("ECHO", message))
		if _, err := deaf[i].reader.Peek(1); err != nil {
			t.Fatal(err)
		}
	}
	eventually(t, "the budget is spent", s.backlogs.spent)

	reader := dial(t, address)
	reader.write(wire("ECHO", message))
	reader.expect(`"` + message + `"`)
	if used := s.backlogs.usedBytes.Load(); used > budgetBytes+(deafClients+1)*2*backlogChunkBytes {
		t.Errorf("the backlogs hold %d bytes, with a budget of %d", used, budgetBytes)
	}

	deaf[0].expect(`"` + message + `"`)
	for _, c := range deaf {
		_ = c.socket.Close()
	}
	eventually(t, "the budget is given back", func() bool { return s.backlogs.usedBytes.Load() == 0 })
}

func TestUnfinishedRequestsShareOneBudget(t *testing.T) {
	s := NewServer(openNode(t), Options{})
	// The last doubling of the first buffer spends this, and leaves room for the whole command.
	s.requests.limitBytes = 3 << 20
	address := serve(t, s)
	message := strings.Repeat("x", 3<<20)
	echo, first := wire("ECHO", message), dial(t, address)
	first.write(echo[:len(echo)-10])
	eventually(t, "the budget is spent", s.requests.spent)

	large := dial(t, address)
	large.write(wire("ECHO", message[:4*smallRequestBytes]))
	large.expect("-" + reasonText(errCrowded))
	large.expectClosed()

	small := dial(t, address)
	small.ask("MULTI", "+OK")
	small.write(wire(append([]string{"MGET"}, slices.Repeat([]string{"a"}, 1000)...)...))
	small.expect("+QUEUED")
	small.ask("INCR a", "-"+reasonText(errCrowded))
	small.ask("DISCARD", "+OK")
	small.ask("INCR a", ":1")

	first.write(echo[len(echo)-10:])
	first.expect(`"` + message + `"`)
	_, _ = first.socket.Close(), small.socket.Close()
	eventually(t, "the budget is given back", func() bool { return s.requests.usedBytes.Load() == 0 })
}

func TestIdlePipelinesCrowdOutNoRequest(t *testing.T) {
	s := NewServer(openNode(t), Options{})
	s.requests.limitBytes = 4 * pipelineReadBytes
	address := serve(t, s)
	for range 8 {
		c := dial(t, address)
		c.write(strings.Repeat("PING\r\n", 20_000))
		c.expect(slices.Repeat([]string{"+PONG"}, 20_000)...)
	}
	c, message := dial(t, address), strings.Repeat("x", 4*smallRequestBytes)
	c.write(wire("ECHO", message))
	c.expect(`"` + message + `"`)
}

func TestOnlyGuestsTimeOut(t *testing.T) {
	s := NewServer(openNode(t), Options{Gate: gateWith(t, "s3cret")})
	s.patience.trim, s.patience.auth = time.Millisecond, 300*time.Millisecond
	address := serve(t, s)
	member := dial(t, address)
	member.ask("AUTH s3cret", "+OK")
	// Buffers are given back meanwhile, with a command half read.
	key := strings.Repeat("k", 500)
	command := wire(append([]string{"EXISTS"}, slices.Repeat([]string{key}, 100)...)...)
	member.write(wire("INCR", key) + command[:len(command)/2])
	dial(t, address).expectClosed()
	member.write(command[len(command)/2:])
	member.expect(":1", ":100")
}

func TestConnectionCap(t *testing.T) {
	s := NewServer(openNode(t), Options{MaxConnections: 1})
	address := serve(t, s)
	first := dial(t, address)
	first.ask("PING", "+PONG")

	second := dial(t, address)
	second.ask("INCR a", "-ERR max number of clients reached")
	second.expectClosed()

	_ = first.socket.Close()
	eventually(t, "the first has gone", func() bool { return s.Connections() == 0 })
	dial(t, address).ask("INCR a", ":1")
}

func TestClientListShowsEveryConnection(t *testing.T) {
	address := start(t, Options{})
	worker := dial(t, address)
	worker.ask("HELLO 3 SETNAME worker", "%[...")
	worker.ask("CLIENT SETINFO LIB-NAME redis-py", "+OK")
	admin := dial(t, address)
	admin.ask("CLIENT SETNAME admin", "+OK")

	admin.write("CLIENT LIST\r\n")
	want := regexp.MustCompile(`^"id=1 addr=` + worker.socket.LocalAddr().String() + ` .* name=worker resp=3 lib-name=redis-py lib-ver=\\n` +
		`id=2 .* name=admin resp=2 lib-name= lib-ver=\\n"$`)
	if got := admin.read(); !want.MatchString(got) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQuitRunsNothingAfterIt(t *testing.T) {
	address := start(t, Options{})
	c := dial(t, address)
	c.write("INCR a\r\nQUIT\r\nINCR a\r\n")
	c.expect(":1", "+OK")
	c.expectClosed()
	dial(t, address).ask("GET a", `"1"`)
}

func TestShutdownAnswersWhatWasRead(t *testing.T) {
	n := openNode(t)
	entered, resume := make(chan struct{}), make(chan struct{})
	s := NewServer(faultyNode{do: func(ctx context.Context, ops []op.Op) {
		close(entered)
		<-resume
		n.Do(ctx, ops)
	}}, Options{})
	address := serve(t, s)
	idle, busy := dial(t, address), dial(t, address)
	idle.ask("PING", "+PONG")
	busy.write("INCR a\r\n")
	<-entered

	stopped := make(chan error)
	go func() { stopped <- s.Shutdown(t.Context()) }()
	idle.expectClosed()
	busy.write("INCR too-late\r\n")
	close(resume)
	busy.expect(":1")
	busy.expectClosed()
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	s := NewServer(faultyNode{do: func(ctx context.Context, _ []op.Op) {
		giveUp()
		<-ctx.Done()
	}}, Options{})
	dial(t, serve(t, s)).write("INCR a\r\n")
	<-ctx.Done()
	if err := s.Shutdown(ctx); !errors.Is(err, context.Canceled) || s.Connections() != 0 {
		t.Errorf("got %v, with %d connections left", err, s.Connections())
	}
}

func TestOutageIsAnErrorNeverAMissingKey(t *testing.T) {
	c := dial(t, serve(t, NewServer(faultyNode{do: func(_ context.Context, ops []op.Op) {
		for i := range ops {
			ops[i].Err = &op.Error{Reason: op.Unavailable, Detail: "the disk failed", OutcomeUnknown: ops[i].Code.IsWrite()}
		}
	}}, Options{})))
	const failed = "-UNAVAILABLE the disk failed"
	const unknown = failed + " (outcome unknown: the write may have been applied)"
	for _, read := range []string{"GET a", "MGET a b", "EXISTS a", "HGETALL a", "TTL a", "SCAN 0"} {
		c.ask(read, failed)
	}
	c.ask("INCR a", unknown)
	c.write("MULTI\r\nGET a\r\nINCR a\r\nEXEC\r\n")
	c.expect("+OK", "+QUEUED", "+QUEUED", unknown)
}

func TestScanGoesOnFromAnyConnection(t *testing.T) {
	address := start(t, Options{})
	c := dial(t, address)
	var want []string
	for i := range 40 {
		c.ask(fmt.Sprintf("MSET a:%02d 1 page:%02d 1 z:%02d 1", i, i, i), "+OK")
		if i%10 == 3 {
			want = append(want, fmt.Sprintf("page:%02d", i))
		}
	}
	var got []string
	calls := 0
	for cursor := ""; cursor != "0"; calls++ {
		if calls == 0 {
			cursor = "0"
		}
		c = dial(t, address)
		c.write("SCAN " + cursor + " MATCH page:*3 COUNT 7\r\n")
		words := strings.FieldsFunc(c.read(), func(r rune) bool { return strings.ContainsRune(`[]" `, r) })
		cursor, got = words[0], append(got, words[1:]...)
	}
	// The keys outside the pattern's prefix are never looked at.
	if !slices.Equal(got, want) || calls != 6 {
		t.Errorf("got %q in %d calls, want %q in 6", got, calls, want)
	}
}

func TestLargeListingsOfAPipelineRunOneAtATime(t *testing.T) {
	inner, batches := openNode(t), make(chan int, 64)
	counting := func(ctx context.Context, ops []op.Op) {
		if inner.Do(ctx, ops); ops[0].Code == op.List {
			batches <- len(ops)
		}
	}
	c := dial(t, serve(t, NewServer(faultyNode{counting}, Options{})))
	members := []string{"SADD", "large"}
	for i := range smallListing + 1 {
		members = append(members, fmt.Sprint(i))
	}
	c.write(wire(members...) + wire("SADD", "small", "a"))
	c.expect(fmt.Sprint(":", smallListing+1), ":1")
	largestBatch := func(key string) (largest int) {
		const listings = 15
		c.write(strings.Repeat(wire("SMEMBERS", key), listings))
		for range listings {
			c.read()
		}
		for len(batches) > 0 {
			largest = max(largest, <-batches)
		}
		return largest
	}
	if got := largestBatch("large"); got != 1 {
		t.Errorf("%d large listings ran together", got)
	}
	if got := largestBatch("small"); got < 2 {
		t.Errorf("small listings ran %d at a time", got)
	}
}
