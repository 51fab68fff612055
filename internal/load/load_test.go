package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

func options(work Work) Options {
	return Options{Work: work, Connections: 1, Pipeline: 1, KeyPattern: "k:{n}", Keys: 1000, Draw: Sequential, Members: 1, Ops: 1}
}

// encoder returns a connection that can encode but not send.
func encoder(tb testing.TB, o Options) *connection {
	tb.Helper()
	r, err := newRun(o)
	if err != nil {
		tb.Fatal(err)
	}
	r.idBase, r.FirstSerial = 0xa0, 90
	return &connection{run: r, values: make([]value, len(r.template.sources))}
}

func TestEncoding(t *testing.T) {
	tests := []struct {
		work Work
		want string // ops 9 and 10, with spaces for line ends
	}{
		{Commands{"INCR {key}"}, "*2 $4 INCR $3 k:9 *2 $4 INCR $4 k:10 "},
		{Commands{"A visitors:{key}:{n}"}, "*2 $1 A $14 visitors:k:9:9 *2 $1 A $16 visitors:k:10:10 "},
		{MGet(2), "*3 $4 MGET $4 k:18 $4 k:19 *3 $4 MGET $4 k:20 $4 k:21 "},
		{Commands{"{key} {newkey} {key}"}, "*3 $4 k:18 $4 k:19 $4 k:19 *3 $4 k:20 $4 k:21 $4 k:21 "},
		{Commands{"{id}", "{id}/{member}"}, "*1 $16 00000000000000a9 *1 $18 00000000000000a9/0 *1 $16 00000000000000aa *1 $18 00000000000000aa/0 "},
		{Commands{"u:{serial}0 u:{serial}1"}, "*2 $5 u:990 $5 u:991 *2 $6 u:1000 $6 u:1001 "},
		{Commands{"A {group}/{slug}"}, fmt.Sprintf("*2 $1 A $%d 9/%s *2 $1 A $%d 10/%s ",
			len(Key("9/{slug}", 9)), Key("{slug}", 9), len(Key("10/{slug}", 10)), Key("{slug}", 10))},
		{Commands{"A {uuid}"}, fmt.Sprintf("*2 $1 A $36 %s *2 $1 A $36 %s ", Key("{uuid}", 9), Key("{uuid}", 10))},
	}
	for _, test := range tests {
		c := encoder(t, options(test.work))
		c.encode(9, 2)
		if got := strings.ReplaceAll(string(c.request), "\r\n", " "); got != test.want {
			t.Errorf("%v:\n got %q\nwant %q", test.work, got, test.want)
		}
	}
	if key := Key("{uuid}", 7); !regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(key) {
		t.Errorf("%q is not shaped like a UUID", key)
	}
}

func TestARunOutlastsItsDurationOnlyWhileProlonged(t *testing.T) {
	o := options(Commands{"PING"})
	o.Ops, o.Duration, o.Prolong = 0, time.Second, new(atomic.Bool)
	c := encoder(t, o)
	for _, prolonged := range []bool{true, false} {
		o.Prolong.Store(prolonged)
		if _, ops := c.claim(o.Duration); (ops > 0) != prolonged {
			t.Errorf("prolonged: %t, yet the next pipeline has %d ops", prolonged, ops)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"connections":        func(o *Options) { o.Connections = 0 },
		"pipeline":           func(o *Options) { o.Pipeline = MaxPipeline + 1 },
		"keys":               func(o *Options) { o.Keys = -1 },
		"duration":           func(o *Options) { o.Ops = 0 },
		"unknown draw":       func(o *Options) { o.Draw = "normal" },
		"key pattern":        func(o *Options) { o.KeyPattern = "{key}" },
		"placeholder {kye}":  func(o *Options) { o.Work = Commands{"GET {kye}"} },
		"a command is empty": func(o *Options) { o.Work = Commands{" "} },
		"members":            func(o *Options) { o.Work, o.Members = Commands{"A {member}"}, 0 },
	} {
		o := options(Commands{"PING"})
		spoil(&o)
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error about %s", err, want)
		}
	}
}

func TestRepliesAreFramedHoweverTheyArrive(t *testing.T) {
	large := strings.Repeat("\n", 3*readBufferBytes)
	stream := ":1\r\n+OK\r\n" +
		"$-1\r\n*3\r\n$4\r\n-x\r\n\r\n*-1\r\n*1\r\n:2\r\n" +
		"*2\r\n:1\r\n-ERR inner\r\n-ERR second\r\n" +
		fmt.Sprintf("$%d\r\n%s\r\n*0\r\n", len(large), large) +
		"HTTP/1.1 400 Bad Request\r\n"
	for _, r := range []reader{newReader(strings.NewReader(stream)), newReader(iotest.OneByteReader(strings.NewReader(stream)))} {
		for i, want := range []string{"", "", "ERR inner", ""} {
			if refusal, err := (resp{repliesPerOp: 2}).readOp(&r); refusal != want || err != nil {
				t.Fatalf("op %d: %q, %v; want %q", i, refusal, err, want)
			}
		}
		for _, want := range []string{"not RESP2", "closed"} {
			if _, err := (resp{repliesPerOp: 1}).readOp(&r); err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v; want %q", err, want)
			}
		}
	}
}

func TestZipfFollowsItsLaw(t *testing.T) {
	const keys, draws = 1000, 2_000_000
	picker, err := NewPicker(Zipf, keys)
	if err != nil {
		t.Fatal(err)
	}
	var counts [keys]float64
	random := rand.NewPCG(1, 2)
	for range draws {
		counts[picker.Pick(0, random)]++
	}
	var sum float64
	for rank := range keys {
		sum += math.Pow(float64(rank+1), -zipfExponent)
	}
	for rank := range uint64(keys) {
		got, want := counts[rank*picker.stride%keys], draws*math.Pow(float64(rank+1), -zipfExponent)/sum
		if math.Abs(got-want) > 0.03*want+4*math.Sqrt(want) {
			t.Errorf("rank %d was drawn %.0f times; want about %.0f", rank, got, want)
		}
	}
}

func TestPicksStayInRange(t *testing.T) {
	random := rand.NewPCG(3, 4)
	for _, draw := range []Draw{Hot, Zipf, Uniform, Sequential} {
		for _, keys := range []int{1, 2, 3, 1024, MaxKeys} {
			picker, err := NewPicker(draw, keys)
			if err != nil {
				t.Fatal(err)
			}
			for turn := range uint64(5000) {
				if key := picker.Pick(turn, random); key >= uint64(keys) {
					t.Fatalf("%s over %d keys gave %d", draw, keys, key)
				}
			}
		}
	}
}

func TestQuantiles(t *testing.T) {
	for _, unit := range []time.Duration{1, time.Microsecond, time.Second} {
		var h histogram
		for i := range 1000 {
			h.record(time.Duration(i+1) * unit)
		}
		for q, want := range map[float64]time.Duration{0.5: 500 * unit, 0.99: 990 * unit} {
			if got := h.quantile(q); got < want || got > want+want/100 {
				t.Errorf("quantile %v = %v; want %v", q, got, want)
			}
		}
	}
}

func TestHTTPRunCountsWhatTheServerSaw(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Key string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body.Key == "k:4" {
			http.Error(w, "not that one", http.StatusConflict)
			return
		}
		mu.Lock()
		seen[body.Key]++
		mu.Unlock()
		fmt.Fprint(w, strings.Repeat("long enough to be chunked\n", 200*(len(body.Key)%2)))
	}))
	defer server.Close()

	o := options(Request{Method: http.MethodPost, Target: "/", Body: `{"key":"{key}"}`})
	o.Addr, o.Connections, o.Keys, o.Ops, o.Census = server.Listener.Addr().String(), 4, 20, 200, NewCensus(20, 2)
	result, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if result.Ops != 190 || result.Refused != 10 || result.Refusal != "409 Conflict: not that one\n" {
		t.Errorf("got %+v; want 190 ops and 10 conflicts", result)
	}
	sampled := 0
	for number, tally := range o.Census.All() {
		sampled++
		if want := (Tally{Acknowledged: seen[Key(o.KeyPattern, number)], Sent: 10}); tally != want {
			t.Errorf("key %d: %+v; want %+v", number, tally, want)
		}
	}
	if sampled != 10 {
		t.Errorf("%d keys were sampled; want 10", sampled)
	}
}

func TestCancellingEndsARunOnASilentServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	o := options(Request{Method: http.MethodGet, Target: "/"})
	o.Addr = server.Listener.Addr().String()
	if _, err := Run(ctx, o); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v; want cancellation", err)
	}
}

// pipeline returns a function that does all the work of 64 ops but the system calls.
func pipeline(tb testing.TB) func() {
	o := options(Commands{"INCR {key}"})
	o.KeyPattern, o.Keys, o.Draw = "video:{n}", 10_000_000, Zipf
	o.Census = NewCensus(o.Keys, 1024)
	c, replies := encoder(tb, o), strings.NewReader("")
	c.replies = newReader(replies)
	stream := strings.Repeat(":1234\r\n", 64)
	return func() {
		c.encode(0, 64)
		c.Census.noteSent(c.sampled)
		replies.Reset(stream)
		if err := c.readReplies(64); err != nil {
			tb.Fatal(err)
		}
		c.Census.noteAcknowledged(c.sampled)
	}
}

func TestAPipelineAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(100, pipeline(t)); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func BenchmarkPipelineOf64(b *testing.B) {
	for send := pipeline(b); b.Loop(); {
		send()
	}
}
