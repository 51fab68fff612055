package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

const (
	connectTimeout = 3 * time.Second
	// tryTimeout is how long a server may take to answer, and byteTimeout more
	// for each byte that is sent or received: a link of 256 kbit/s will do.
	tryTimeout  = 5 * time.Second
	byteTimeout = time.Second / (32 << 10)
	// The pause between rounds of all the servers doubles from one to the other.
	firstPause, lastPause = 20 * time.Millisecond, 500 * time.Millisecond
	maxReplyBytes         = 256 << 20
)

// A link makes calls to whichever of some servers answers.
type link struct {
	servers []string
	token   string
	client  *http.Client
	// onChange is told of new rules before any call is made under them.
	onChange func(context.Context, *known) error

	known    atomic.Pointer[known]
	learning sync.Mutex
	// epoch is the first that this process has met. In any other, counts that it has shown may be lower.
	epoch atomic.Pointer[string]
	// inMemory says that unsent batches would not outlast a restart, so they go to any epoch. An edge's
	// wait for its restart, which first repeats those that the server took, and may have lost unapplied.
	inMemory bool
	// report is an edge's latest, and goes with each request for the greeting.
	report atomic.Pointer[wire.EdgeReport]

	mu sync.Mutex
	// current is the server to try first.
	current int
	// failure is the last try's, if that failed, as all have since failingSince.
	failure                error
	failingSince, failedAt time.Time
}

// known is what the link has learned of its servers.
type known struct {
	wire.Greeting
	rules *config.Config
}

func newLink(options Options) (*link, error) {
	servers, err := ParseURLs(options.URLs)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(options.Token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, op.Errorf(op.Invalid, "the token has a control character, such as a line break")
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     options.TLS.Clone(),
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		WriteBufferSize:     32 << 10,
		ReadBufferSize:      32 << 10,
	}
	// A redirect could take the token elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: stay}
	return &link{servers: servers, token: options.Token, client: client, inMemory: options.Journal == nil}, nil
}

// ParseURLs reads servers' URLs, between commas. Its errors quote none, since one may hold a secret.
func ParseURLs(list string) (servers []string, err error) {
	for text := range strings.SplitSeq(list, ",") {
		switch u, err := url.Parse(strings.TrimSpace(text)); {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
			return nil, op.Errorf(op.Invalid, "server URL %d must be like http://host:7380 or https://host", len(servers)+1)
		case u.User != nil || u.RawQuery != "" || u.Fragment != "":
			return nil, op.Errorf(op.Invalid, "server URL %d has a password or a query; the token is given by itself", len(servers)+1)
		default:
			servers = append(servers, strings.TrimRight(u.String(), "/?"))
		}
	}
	return servers, nil
}

// A failure is a call that got no reply, or a problem for one.
type failure struct {
	server string
	cause  error
	status int // 0 if there was no reply
	reason op.Reason
	// mayHaveRun says that the call may have been applied all the same.
	mayHaveRun bool
}

func (f *failure) Error() string { return f.server + ": " + f.cause.Error() }
func (f *failure) Unwrap() error { return f.cause }

func (f *failure) asError() error {
	if f == nil {
		return nil
	}
	return f
}

// refusal returns the answer to the ops of a call that has failed.
func (f *failure) refusal() *op.Error {
	switch f.reason {
	case op.Invalid, op.TooLarge, op.Full:
		return op.Errorf(f.reason, "%v", f)
	}
	return op.Outage(fmt.Errorf("the server cannot be used: %w", f))
}

// passing reports whether the same server may yet take the same call.
func (f *failure) passing() bool {
	return f.status == 0 || f.status >= 500 || f.status == http.StatusRequestTimeout ||
		f.status == http.StatusTooManyRequests || f.reason == op.OtherRules
}

// persist calls try on one server after another, for at least one round and
// until all calls have been failing for longer than patience.
func (l *link) persist(ctx context.Context, patience time.Duration, try func(server string) *failure) *failure {
	started := time.Now()
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		var worst *failure
		first, since := l.state(started)
		for i := range l.servers {
			index := (first + i) % len(l.servers)
			f := try(l.servers[index])
			if f == nil {
				l.note(index, nil)
				return nil
			}
			if worst == nil || f.passing() {
				worst = f
			}
			if ctx.Err() != nil {
				return worst
			}
			l.note(index, f)
		}
		if !worst.passing() || time.Since(since)+pause > patience || !upkeep.Sleep(ctx, pause) {
			return worst
		}
	}
}

// state returns the server to try first, and since when a call must count its patience.
func (l *link) state(started time.Time) (first int, since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failing() && l.failingSince.Before(started) {
		return l.current, l.failingSince
	}
	return l.current, started
}

// failing leaves out a failure that is too old to say anything of the present.
func (l *link) failing() bool { return l.failure != nil && time.Since(l.failedAt) < 2*tryTimeout }

func (l *link) note(index int, f *failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f == nil {
		l.current, l.failure = index, nil
		return
	}
	if !l.failing() {
		l.failingSince = time.Now()
	}
	if l.failure, l.failedAt = f, time.Now(); l.current == index {
		l.current = (index + 1) % len(l.servers)
	}
}

// moveOn makes the next server the first to be tried.
func (l *link) moveOn() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = (l.current + 1) % len(l.servers)
}

// outage returns why the last try failed, if it did.
func (l *link) outage() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// call makes one of the POSTs, which are all safe to repeat. It also reports
// whether a try that gave no reply may have been applied.
func (l *link) call(ctx context.Context, patience time.Duration, path string, partition int, body []byte) (reply []byte, mayHaveRun bool, f *failure) {
	post := func(server string) (f *failure) {
		if l.epoch.Load() == nil { // an edge that started without its centre
			if f := l.learn(ctx, server); f != nil {
				return f
			}
		}
		k := l.known.Load()
		head := wire.Head{Instance: k.Instance, Epoch: *l.epoch.Load(), RulesVersion: k.RulesVersion, Partition: partition}
		if l.inMemory && path == wire.SendPath {
			head.Epoch = wire.AnyEpoch
		}
		reply, f = l.exchange(ctx, server, http.MethodPost, path, append(head.Append(make([]byte, 0, 64+len(body))), body...))
		mayHaveRun = mayHaveRun || f != nil && f.mayHaveRun
		return f
	}
	f = l.persist(ctx, patience, func(server string) *failure {
		if f := post(server); f == nil || f.reason != op.OtherRules {
			return f
		}
		if f := l.learn(ctx, server); f != nil {
			return f
		}
		return post(server)
	})
	return reply, mayHaveRun, f
}

// greet learns the rules from any server, in one round of them.
func (l *link) greet(ctx context.Context) *failure {
	return l.persist(ctx, 0, func(server string) *failure { return l.learn(ctx, server) })
}

func (l *link) learn(ctx context.Context, server string) *failure {
	reply, f := l.exchange(ctx, server, http.MethodGet, wire.GreetingPath, nil)
	if f != nil {
		return f
	}
	l.learning.Lock()
	defer l.learning.Unlock()
	next, err := decodeGreeting(reply)
	switch last := l.known.Load(); {
	case err != nil:
	case last != nil && (next.Instance != last.Instance || next.Partitions != last.Partitions):
		err = op.Errorf(op.OtherInstance, "this relay counts for instance %q, and the server is %.64q: "+
			"it is another server, or has been emptied", last.Instance, next.Instance)
	case last == nil || next.RulesVersion != last.RulesVersion:
		if err = l.onChange(ctx, next); err == nil {
			l.known.Store(next)
		}
	}
	if err != nil {
		return &failure{server: server, cause: err, status: http.StatusOK}
	}
	l.epoch.CompareAndSwap(nil, &next.Epoch)
	return nil
}

// maxPartitions is far more than any cluster has.
const maxPartitions = 4096

func decodeGreeting(text []byte) (*known, error) {
	k := &known{}
	err := json.Unmarshal(text, &k.Greeting)
	switch {
	case err == nil && k.Version > 0 && k.Version != wire.CallVersion:
		return nil, fmt.Errorf("it speaks version %d of the relay calls, and this reckon version %d", k.Version, wire.CallVersion)
	case err != nil || k.Version < 1 || k.Instance == "" || k.Partitions < 1 || k.Partitions > maxPartitions:
		return nil, errors.New("it does not answer as a reckon server does")
	}
	k.rules, err = config.Decode(k.Rules)
	return k, err
}

var errTimeout = errors.New("no answer in time")

// exchange is one try.
func (l *link) exchange(ctx context.Context, server, method, path string, body []byte) ([]byte, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(tryTimeout+time.Duration(len(body))*byteTimeout, func() { cancel(errTimeout) })
	defer timer.Stop()
	broken := func(err error) *failure {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		network, _ := errors.AsType[*net.OpError](err)
		return &failure{server: server, cause: cmp.Or(context.Cause(ctx), err), mayHaveRun: network == nil || network.Op != "dial"}
	}

	request, err := http.NewRequestWithContext(ctx, method, server+path, bytes.NewReader(body))
	if err != nil {
		return nil, broken(err)
	}
	if body != nil {
		request.Header.Set("Content-Type", wire.CallType)
	} else if report := l.report.Load(); report != nil {
		request.Header.Set(wire.EdgeHeader, report.Encode())
	}
	if l.token != "" {
		request.Header.Set("Authorization", "Bearer "+l.token)
	}
	response, err := l.client.Do(request)
	if err != nil {
		return nil, broken(err)
	}
	defer response.Body.Close()
	size := min(max(response.ContentLength, 0), maxReplyBytes)
	timer.Reset(tryTimeout + time.Duration(size)*byteTimeout)
	reply := bytes.NewBuffer(make([]byte, 0, min(size, 1<<20)+bytes.MinRead))
	switch n, err := reply.ReadFrom(io.LimitReader(response.Body, maxReplyBytes+1)); {
	case err != nil:
		return nil, broken(err)
	case n > maxReplyBytes:
		tooLarge := op.Errorf(op.TooLarge, "the reply is over %d MiB long", maxReplyBytes>>20)
		return nil, &failure{server: server, cause: tooLarge, status: http.StatusOK, reason: op.TooLarge, mayHaveRun: true}
	case response.StatusCode != http.StatusOK:
		return nil, problemIn(server, response.StatusCode, reply.Bytes())
	case body != nil && response.Header.Get("Content-Type") != wire.CallType:
		// Whatever stands in front of a server must not be able to acknowledge a batch for it.
		return nil, broken(errors.New("the reply is not a reckon server's"))
	}
	return reply.Bytes(), nil
}

func problemIn(server string, status int, body []byte) *failure {
	if bytes.Contains(body, []byte("HTTP request to an HTTPS server")) {
		return &failure{server: server, cause: errors.New("it takes only TLS; use https://"), status: status}
	}
	var problem struct{ Code, Detail, Outcome string }
	if json.Unmarshal(body, &problem) != nil || problem.Code == "" {
		// A proxy's: who knows whether the call got through.
		return &failure{server: server, cause: fmt.Errorf("HTTP status %d", status), status: status, mayHaveRun: status >= 500}
	}
	refusal := &op.Error{Reason: op.Reason(problem.Code), Detail: problem.Detail}
	return &failure{server: server, cause: refusal, status: status, reason: refusal.Reason, mayHaveRun: problem.Outcome == "unknown"}
}
