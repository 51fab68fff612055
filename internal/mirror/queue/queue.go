// Package queue carries messages through a Redis list, RabbitMQ or Kafka, at
// least once while the server keeps them. It knows nothing of what they hold.
package queue

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	defaultName = "reckon-mirror"
	// callTimeout bounds a connect, a publish or a look at the queue.
	callTimeout = 5 * time.Second
)

// A Handler is given one message at a time, which leaves the queue only if it returns nil.
type Handler func(ctx context.Context, message []byte) error

// A link is a connection to one queue, which exists. After any error it is closed.
type link interface {
	publish(ctx context.Context, message []byte) error
	empty(ctx context.Context) (bool, error)
	consume(ctx context.Context, handle Handler) error
	close()
}

type dialer func(ctx context.Context) (link, error)

// A Queue is safe for concurrent use.
type Queue struct {
	dial dialer

	mu   sync.Mutex
	link link // for all but Consume, which has its own
}

// Open checks a URL, of which its errors quote nothing. It contacts no server.
func Open(address string) (*Queue, error) {
	scheme, _, _ := strings.Cut(address, "://")
	parse, known := map[string]func(string) (dialer, error){
		"redis": parseRedis, "rediss": parseRedis, "amqp": parseRabbit, "amqps": parseRabbit, "kafka": parseKafka,
	}[scheme]
	if !known {
		return nil, errors.New("the URL must start with redis://, rediss://, amqp://, amqps:// or kafka://")
	}
	dial, err := parse(address)
	if err != nil {
		return nil, err
	}
	return &Queue{dial: dial}, nil
}

// Publish returns nil once the server has the message.
func (q *Queue) Publish(ctx context.Context, message []byte) error {
	return q.call(ctx, func(ctx context.Context, l link) error { return l.publish(ctx, message) })
}

// Empty reports whether no message is waiting for a consumer.
func (q *Queue) Empty(ctx context.Context) (empty bool, err error) {
	err = q.call(ctx, func(ctx context.Context, l link) (err error) {
		empty, err = l.empty(ctx)
		return err
	})
	return empty, err
}

func (q *Queue) call(ctx context.Context, do func(context.Context, link) error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if q.link == nil {
		l, err := q.dial(ctx)
		if err != nil {
			return err
		}
		q.link = l
	}
	err := do(ctx, q.link)
	if err != nil {
		q.drop()
	}
	return err
}

// Consume goes on until ctx ends, the handler fails or the connection does.
func (q *Queue) Consume(ctx context.Context, handle Handler) error {
	connecting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	l, err := q.dial(connecting)
	if err != nil {
		return err
	}
	defer l.close()
	return l.consume(ctx, handle)
}

// Close drops the connection.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.drop()
}

func (q *Queue) drop() {
	if q.link != nil {
		q.link.close()
		q.link = nil
	}
}

// cutName takes from a URL the parameter that names the queue.
func cutName(address, parameter string) (rest *url.URL, name string, err error) {
	malformed := errors.New("want SCHEME://user:password@host:port?" + parameter + "=NAME, with special characters percent-encoded")
	u, err := url.Parse(address)
	// An @ after the host means that a password's / or ? was taken for the host's end.
	if err != nil || u.Hostname() == "" || strings.Contains(address, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, "", malformed
	}
	query, err := url.ParseQuery(u.RawQuery)
	if name = defaultName; query.Has(parameter) {
		name = query.Get(parameter)
	}
	if err != nil || name == "" {
		return nil, "", malformed
	}
	query.Del(parameter)
	u.RawQuery = query.Encode()
	return u, name, nil
}
