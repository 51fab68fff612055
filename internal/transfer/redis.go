package transfer

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/sketch"
)

// scanCount is how many keys, fields or members Redis is asked for at a time.
const scanCount = 500

// TTLPolicy says what becomes of the TTL of a Redis key. Under the empty one, a TTL is an error.
type TTLPolicy string

// The policies.
const (
	KeepTTL TTLPolicy = "keep"
	DropTTL TTLPolicy = "drop"
)

// RedisOptions say what to take from a Redis. Only URL is required.
type RedisOptions struct {
	URL string
	// Match is a pattern of SCAN's for the keys to take, besides those of Visitors.
	Match    string
	TTL      TTLPolicy
	Visitors []VisitorPattern
}

type redisReader struct {
	RedisOptions
	client rueidis.Client
	in     *Intake
}

// A redisKey is a key on its way in.
type redisKey struct {
	name, holds string
	ttlMillis   int64
	// visitors is where its members go, if they are a counter's visitors.
	visitors *visitorTarget
}

// Redis reads a server, or all the masters of a cluster, and writes nothing there.
func Redis(options RedisOptions) Source {
	return func(ctx context.Context, in *Intake) error {
		client, err := redis.Connect(options.URL)
		if err != nil {
			return fmt.Errorf("connect to Redis: %w", err)
		}
		defer client.Close()
		r := redisReader{options, client, in}
		for _, server := range client.Nodes() {
			if err := r.readServer(ctx, server); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *redisReader) readServer(ctx context.Context, server rueidis.Client) error {
	if r.client.Mode() == rueidis.ClientModeCluster {
		role, err := server.Do(ctx, server.B().Role().Build()).ToArray()
		if err != nil {
			return fmt.Errorf("read from Redis: %w", err)
		}
		if name, _ := role[0].ToString(); name != "master" {
			return nil
		}
	}
	err := r.scan(ctx, server, r.Match, nil)
	for i := 0; i < len(r.Visitors) && err == nil; i++ {
		err = r.scan(ctx, server, r.Visitors[i].glob, &r.Visitors[i])
	}
	return err
}

// scan takes the keys that a visitor pattern is the first to match or, with none, those that none does.
func (r *redisReader) scan(ctx context.Context, server rueidis.Client, glob string, wanted *VisitorPattern) error {
	for cursor := uint64(0); ; {
		page, err := server.Do(ctx, server.B().Scan().Cursor(cursor).Match(glob).Count(scanCount).Build()).AsScanEntry()
		if err != nil {
			return fmt.Errorf("read from Redis: %w", err)
		}
		var keys []redisKey
		for _, name := range page.Elements {
			if pattern, target := r.visitorsIn(name); pattern == wanted {
				keys = append(keys, redisKey{name: name, visitors: target})
			}
		}
		if cursor = page.Cursor; len(keys) > 0 {
			err = r.readKeys(ctx, keys)
		}
		if err != nil || cursor == 0 {
			return err
		}
	}
}

func (r *redisReader) visitorsIn(key string) (*VisitorPattern, *visitorTarget) {
	for i := range r.Visitors {
		if target, ok := r.Visitors[i].match(key); ok {
			return &r.Visitors[i], &target
		}
	}
	return nil, nil
}

func (r *redisReader) readKeys(ctx context.Context, keys []redisKey) (err error) {
	var commands rueidis.Commands
	for _, k := range keys {
		commands = append(commands, r.client.B().Type().Key(k.name).Build(), r.client.B().Pttl().Key(k.name).Build())
	}
	replies, asked := r.client.DoMulti(ctx, commands...), keys[:0]
	commands = commands[:0]
	for i, k := range keys {
		if k.holds, err = replies[2*i].ToString(); err == nil {
			k.ttlMillis, err = replies[2*i+1].AsInt64()
		}
		switch {
		case err != nil:
			return fmt.Errorf("read %q from Redis: %w", k.name, err)
		case k.holds == "none" || k.ttlMillis == -2: // it has just gone
		case k.holds != "string" && k.holds != "set" && (k.holds != "hash" || k.visitors != nil):
			r.skip(&k, "it is a "+k.holds)
		case k.name == "" || len(k.name) > op.MaxKeyBytes && k.visitors == nil:
			r.skip(&k, fmt.Sprintf("a key must have 1 to %d bytes", op.MaxKeyBytes))
		default:
			asked, commands = append(asked, k), append(commands, r.contents(&k, 0))
		}
	}
	for i, reply := range r.client.DoMulti(ctx, commands...) {
		if err := r.readKey(ctx, &asked[i], reply); err != nil {
			return err
		}
	}
	return nil
}

func (r *redisReader) skip(k *redisKey, why string) { r.in.Skip(fmt.Sprintf("%.100q", k.name), why) }

func (r *redisReader) contents(k *redisKey, cursor uint64) rueidis.Completed {
	switch k.holds {
	case "hash":
		return r.client.B().Hscan().Key(k.name).Cursor(cursor).Count(scanCount).Build()
	case "set":
		return r.client.B().Sscan().Key(k.name).Cursor(cursor).Count(scanCount).Build()
	}
	// The rest of a longer string, such as a cached page, is of no interest.
	return r.client.B().Getrange().Key(k.name).Start(0).End(sketch.MaxRedisBytes).Build()
}

func (r *redisReader) readKey(ctx context.Context, k *redisKey, reply rueidis.RedisResult) error {
	if k.holds == "string" {
		text, err := reply.AsBytes()
		if err != nil {
			return fmt.Errorf("read %q from Redis: %w", k.name, err)
		}
		return r.takeString(k, text)
	}
	for {
		page, err := reply.AsScanEntry()
		switch {
		case err != nil:
			return fmt.Errorf("read %q from Redis: %w", k.name, err)
		case k.holds == "hash":
			err = r.takeFields(k, page.Elements)
		default:
			err = r.takeMembers(k, page.Elements)
		}
		if err != nil || page.Cursor == 0 {
			return err
		}
		reply = r.client.Do(ctx, r.contents(k, page.Cursor))
	}
}

func (r *redisReader) takeString(k *redisKey, text []byte) error {
	if sketch.IsRedis(text) {
		members, err := sketch.FromRedis(text)
		switch {
		case err != nil:
			r.skip(k, err.Error())
			return nil
		case k.visitors != nil:
			return r.addVisitors(k.visitors, count.Fact{Sort: count.VisitorSketchFact, When: int64(k.visitors.date), Bytes: members})
		}
		return r.add(k, Row{Kind: op.Sketch}, &count.Fact{Sort: count.SketchFact, Bytes: members})
	}
	switch value, err := strconv.ParseInt(string(text), 10, 64); {
	case k.visitors != nil:
		r.skip(k, "visitors must be a sketch or a set")
	case err != nil:
		r.skip(k, "its value is not an integer")
	default:
		return r.add(k, Row{Kind: op.Counter, Value: value}, nil)
	}
	return nil
}

func (r *redisReader) takeFields(k *redisKey, pairs []string) error {
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		skip := func(why string) { r.in.Skip(fmt.Sprintf("field %.100q of %.100q", pairs[0], k.name), why) }
		switch value, err := strconv.ParseInt(pairs[1], 10, 64); {
		case err != nil:
			skip("its value is not an integer")
		case len(pairs[0]) > op.MaxFieldBytes:
			skip(fmt.Sprintf("a field may have at most %d bytes", op.MaxFieldBytes))
		default:
			if err := r.add(k, Row{Kind: op.Hash, Name: []byte(pairs[0]), Value: value}, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *redisReader) takeMembers(k *redisKey, members []string) (err error) {
	for i := 0; i < len(members) && err == nil; i++ {
		switch member := []byte(members[i]); {
		case k.visitors != nil && len(member) > 0:
			err = r.addVisitors(k.visitors, count.VisitBy(member, int64(k.visitors.date)))
		case k.visitors != nil || len(member) > op.MaxMemberBytes:
			r.in.Skip(fmt.Sprintf("member %.100q of %.100q", member, k.name), fmt.Sprintf("it must have 1 to %d bytes", op.MaxMemberBytes))
		default:
			err = r.add(k, Row{Kind: op.MemberSet}, &count.Fact{Sort: count.MemberFact, Name: member})
		}
	}
	return err
}

// addVisitors has no use for a TTL, since the counter's rule says how long its visitors are kept.
func (r *redisReader) addVisitors(to *visitorTarget, f count.Fact) error {
	f.Name = to.field
	return r.in.addFact(NumberRow(0, to.key, to.field, 0), f)
}

func (r *redisReader) add(k *redisKey, row Row, f *count.Fact) error {
	switch row.Key = []byte(k.name); {
	case k.ttlMillis < 0 || r.TTL == DropTTL:
	case r.TTL == KeepTTL:
		row.ExpiresAt = time.Now().UnixMilli() + k.ttlMillis
	default:
		return r.in.bad(0, "%q has a TTL, with %d s left. If Redis only caches these counts, give --ttl drop; if they are meant to expire, --ttl keep",
			k.name, k.ttlMillis/1000)
	}
	if f != nil {
		return r.in.addFact(row, *f)
	}
	return r.in.Add(row)
}
