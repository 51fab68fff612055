// Package redis keeps recent cells in Redis or Valkey: standalone, behind
// Sentinel, or as a Redis Cluster. It stores only absolute values, so losing
// any of it loses nothing.
//
// The keys of a partition share a hash tag, and each call is one script:
//
//	reckon:instance                                the instance id
//	reckon:{INSTANCE:PARTITION}:live               the live hash: the head, and each cell changed since the checkpoint
//	reckon:{INSTANCE:PARTITION}:index              a sorted set of the live hash's present, listed names
//	reckon:{INSTANCE:PARTITION}:<generation><name> a cache key: a cell as of the checkpoint, with a TTL
//
// No cell has the empty name. Under it the live hash keeps its head, and the
// index a member that keeps it from ever being empty. The live hash is whole
// while both are there, and missing otherwise.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
)

var (
	// ErrForeign means that the database carries another instance's id.
	ErrForeign = errors.New("this Redis database belongs to another reckon instance")
	// ErrMissing means that a partition has no whole live hash.
	ErrMissing = errors.New("the live hash is missing")
	// ErrDiverged means that the live hash is missing, or not as the publisher left it.
	ErrDiverged = errors.New("the live hash is not the one last published")
	// ErrAhead means that the live hash is newer than what was to replace it.
	ErrAhead = errors.New("the live hash is ahead")
)

const claimKey = "reckon:instance"

// Options say which Redis to use, and for whom.
type Options struct {
	// URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?PARAMETERS], or
	// rediss:// for TLS. A Redis Cluster is recognised by itself. The parameters:
	//
	//	addr                 one more HOST:PORT of a Redis Cluster or of the Sentinels; may be repeated
	//	master_set           the hosts are Sentinels, and this is their name for the primary
	//	sentinel_username    for the Sentinels, if they ask
	//	sentinel_password
	//	ca                   a file of PEM certificates to trust in place of the system's
	//	cert, key            the files of a PEM client certificate and its key
	//	skip_verify          trust any certificate
	//	dial_timeout         how long connecting may take (1s)
	//	write_timeout        how long a connection may stay silent (3s)
	//	db, client_name, protocol
	URL string
	// Instance is the id that SQL and the topic carry too.
	Instance string
	// Logger hears when Redis goes away and comes back. Nil discards that.
	Logger *slog.Logger
}

// A Cache is one instance's part of a Redis database. It is safe for
// concurrent use, and keeps none of the bytes that it is given.
//
// No call is retried. While Redis is away calls fail, at once or within the
// URL's timeouts, and they work again when it is back. A write that failed for
// that reason may have happened, or may still happen.
type Cache struct {
	link     *link
	instance string
}

// Open connects and claims the database for the instance. It fails with
// ErrForeign if the database carries another id.
func Open(ctx context.Context, options Options) (*Cache, error) {
	if options.Instance == "" || strings.ContainsAny(options.Instance, "{}") {
		return nil, fmt.Errorf("redis: the instance id %q is empty or holds a brace", options.Instance)
	}
	settings, err := Settings(options.URL)
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	link, err := dial(settings, cmp.Or(options.Logger, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, fmt.Errorf("redis: connect to %s: %w", strings.Join(settings.InitAddress, ", "), err)
	}
	c := &Cache{link: link, instance: options.Instance}
	if err := c.Claim(ctx); err != nil {
		defer c.Close()
		return nil, cmp.Or(link.tooOld(ctx), err)
	}
	return c, nil
}

// Close closes the connections.
func (c *Cache) Close() { c.link.close() }

// Claim makes Open's claim again. Call it now and then: Redis may have been emptied.
func (c *Cache) Claim(ctx context.Context) error {
	owner, err := c.link.run(ctx, claimScript, []string{claimKey}, []string{c.instance}).ToString()
	if err != nil {
		return fmt.Errorf("redis: claim the database: %w", err)
	}
	if owner != c.instance {
		return fmt.Errorf("%w: it carries the id %q, not %q; use another database, or delete the key %s if that instance is gone",
			ErrForeign, owner, c.instance, claimKey)
	}
	return nil
}
