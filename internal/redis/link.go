package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

// redialPause is the least time between two searches for a primary.
const redialPause = time.Second

// A link is a client that keeps to the primary.
type link struct {
	settings rueidis.ClientOption
	logger   *slog.Logger
	client   atomic.Pointer[rueidis.Client]
	away     atomic.Bool

	// dialing is held while the client is replaced or closed.
	dialing  sync.Mutex
	nextDial time.Time
	closed   bool
}

func dial(settings rueidis.ClientOption, logger *slog.Logger) (*link, error) {
	client, err := rueidis.NewClient(settings)
	if err != nil {
		return nil, err
	}
	l := &link{settings: settings, logger: logger}
	l.client.Store(&client)
	return l, nil
}

func (l *link) close() {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	l.closed = true
	(*l.client.Load()).Close()
}

// run runs a script, and logs the start and the end of each outage.
func (l *link) run(ctx context.Context, script *rueidis.Lua, keys, args []string) rueidis.RedisResult {
	result := script.Exec(ctx, *l.client.Load(), keys, args)
	switch err := result.NonRedisError(); {
	case err == nil:
		if l.away.Load() && l.away.Swap(false) {
			l.logger.Info("Redis answers again")
		}
		if refusal, ok := rueidis.IsRedisErr(result.Error()); ok && strings.HasPrefix(refusal.Error(), "READONLY") && l.dialing.TryLock() {
			go l.redial()
		}
	case ctx.Err() == nil && !errors.Is(err, rueidis.ErrClosing) && !l.away.Swap(true):
		l.logger.Warn("Redis does not answer", "error", err)
	}
	return result
}

// redial is given the lock. A hosted Redis fails over by moving its name to another server,
// and the client would keep its connections to the old one, now a replica, for good.
func (l *link) redial() {
	defer l.dialing.Unlock()
	if l.closed || time.Now().Before(l.nextDial) {
		return
	}
	if client, err := rueidis.NewClient(l.settings); err == nil {
		(*l.client.Swap(&client)).Close()
	}
	l.nextDial = time.Now().Add(redialPause)
}

// Scripts have flags from Redis 7.0 on. Every Valkey says that it is 7.2 or later.
var oldVersion = regexp.MustCompile(`redis_version:([0-6]\.\S+)`)

// tooOld returns nil unless the server says that it is.
func (l *link) tooOld(ctx context.Context) error {
	client := *l.client.Load()
	info, _ := client.Do(ctx, client.B().Info().Section("server").Build()).ToString() // an account may be denied it
	if found := oldVersion.FindStringSubmatch(info); found != nil {
		return fmt.Errorf("redis: the server is too old: it is Redis %s, and reckon needs 7.0 or later", found[1])
	}
	return nil
}
