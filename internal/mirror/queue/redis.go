package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/rueidis"

	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// claimTime is how long other consumers leave a message to the one that has it.
	claimTime = 5 * time.Second
	// claimedPause keeps a consumer from spinning on a list of nothing but claimed messages.
	claimedPause = 50 * time.Millisecond
)

type redisList struct {
	client rueidis.Client
	key    string
}

func parseRedis(address string) (dialer, error) {
	u, key, err := cutName(address, "list")
	if err != nil {
		return nil, err
	}
	settings, err := redis.Settings(u.String())
	if err != nil {
		return nil, err
	}
	return func(context.Context) (link, error) {
		client, err := rueidis.NewClient(settings)
		return redisList{client, key}, err
	}, nil
}

func (r redisList) close() { r.client.Close() }

func (r redisList) publish(ctx context.Context, message []byte) error {
	return r.client.Do(ctx, r.client.B().Lpush().Key(r.key).Element(string(message)).Build()).Error()
}

func (r redisList) empty(ctx context.Context) (bool, error) {
	length, err := r.client.Do(ctx, r.client.B().Llen().Key(r.key).Build()).AsInt64()
	return length == 0, err
}

// consume moves each message to the list's other end rather than pop it, so a consumer that dies has nothing to give back.
func (r redisList) consume(ctx context.Context, handle Handler) error {
	for {
		message, err := r.client.Do(ctx, r.client.B().Blmove().Source(r.key).Destination(r.key).Right().Left().Timeout(1).Build()).ToString()
		if err == nil {
			err = r.take(ctx, message, handle)
		}
		if err != nil && !rueidis.IsRedisNil(err) {
			return err
		}
	}
}

func (r redisList) take(ctx context.Context, message string, handle Handler) error {
	claim := fmt.Sprintf("%s:claim:%x", r.key, xxhash.Sum64String(message))
	if err := r.client.Do(ctx, r.client.B().Set().Key(claim).Value("1").Nx().Px(claimTime).Build()).Error(); err != nil {
		upkeep.Sleep(ctx, claimedPause)
		return err
	}
	if err := handle(ctx, []byte(message)); err != nil {
		return err
	}
	return r.client.Do(ctx, r.client.B().Lrem().Key(r.key).Count(0).Element(message).Build()).Error()
}
