// Package kafka keeps a cluster's log in one topic of Apache Kafka. It knows
// nothing of what the records hold.
//
// Where a Kafka client would quietly skip ahead or start over, this package
// gives [ErrBroken]: a record that is missed is a count that is wrong for good.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reckon/reckon/internal/wire"
)

// ErrBroken means that the log is not the one that was written or read before:
// it has a gap, it was truncated, or its topic was deleted. Retrying cannot help.
var ErrBroken = errors.New("the Kafka log is broken")

const (
	// replyTimeout is how long a broker may be silent, beyond any wait that the request asks for.
	replyTimeout = 5 * time.Second
	// retryPause separates attempts, and so bounds how late the end of an outage is noticed.
	retryPause = 200 * time.Millisecond
)

// Options says where the log is.
type Options struct {
	// Address is HOST:PORT,… or
	//
	//	kafka://[user:pass@]HOST:PORT,…[/TOPIC][?sasl=MECHANISM&tls=true&ca=FILE&cert=FILE&key=FILE]
	//
	// where MECHANISM is plain, scram-sha-256 or scram-sha-512. The topic
	// defaults to "reckon", and the consumer group is named after it.
	Address string
	// Logger hears of outages that are being waited out. Nil discards.
	Logger *slog.Logger
}

// A Log is one topic. It is safe for concurrent use.
type Log struct {
	name       string // of the topic and of the group
	logger     *slog.Logger
	connection []kgo.Opt
	client     *kgo.Client // for all but Follow and Share, which have their own
	admin      *kadm.Client
	expected   atomic.Pointer[wire.TopicID]
	producer   producer
	now        func() time.Time
}

// Open checks the address and reads the files that it names. It contacts no broker.
func Open(options Options) (*Log, error) {
	address, err := parseAddress(options.Address)
	if err != nil {
		return nil, fmt.Errorf("bad Kafka address: %w", err)
	}
	l := &Log{
		name:       address.topic,
		logger:     cmp.Or(options.Logger, slog.New(slog.DiscardHandler)).With("topic", address.topic),
		connection: address.options,
		now:        time.Now,
		producer:   producer{binding: make(chan struct{}, 1), abandoned: map[int]*flight{}},
	}
	if l.client, err = l.newClient(producerOptions()...); err != nil {
		return nil, err
	}
	l.admin = kadm.NewClient(l.client)
	return l, nil
}

// NewClient returns a client for uses other than the log, at an address as
// Options describes it, and the topic that the address names or defaults to.
func NewClient(text string, options func(topic string) []kgo.Opt) (client *kgo.Client, topic string, err error) {
	address, err := parseAddress(text)
	if err != nil {
		return nil, "", fmt.Errorf("bad Kafka address: %w", err)
	}
	client, err = (&Log{connection: address.options}).newClient(options(address.topic)...)
	return client, address.topic, err
}

// Close drops the connections. Calls in progress fail, Follow and Share included.
func (l *Log) Close() { l.client.Close() }

func (l *Log) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{
		kgo.ClientID("reckon"),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(replyTimeout),
		kgo.RequestTimeoutOverhead(replyTimeout),
		kgo.RetryTimeout(replyTimeout),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		kgo.MetadataMinAge(retryPause),
		kgo.MetadataMaxAge(10 * time.Second),
	}
	client, err := kgo.NewClient(slices.Concat(common, l.connection, options)...)
	if err != nil {
		return nil, fmt.Errorf("set up the Kafka client: %w", err)
	}
	return client, nil
}

// whileOpen returns a context that also ends when the log is closed.
func (l *Log) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.client.Context(), func() { cancel(kgo.ErrClientClosed) })
	return ctx, func() { stop(); cancel(nil) }
}

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBroken, fmt.Sprintf(format, args...))
}

// await waits for a channel, unless ctx ends first.
func await[T any](ctx context.Context, c <-chan T) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func pause(ctx context.Context) error { return await(ctx, time.After(retryPause)) }
