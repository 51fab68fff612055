package access

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync/atomic"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A Grant is what one caller may do. It never changes, but may be withdrawn.
type Grant struct {
	name  string
	level config.Access
	// prefixes is nil for all keys.
	prefixes config.Prefixes
	hash     [sha256.Size]byte
	// unchecked says that nothing is refused.
	unchecked bool

	anonymous bool
	// public has the rules that say what an anonymous caller reads, or is nil if that is nothing.
	public *config.Config

	ended   context.Context
	end     context.CancelFunc
	isEnded atomic.Bool
}

// admin is the token of Policy.Admin.
var admin = &config.Token{Name: config.DefaultTokenName, Access: config.AdminAccess}

var errWithdrawn = op.Errorf(op.Unauthorized, "the token has been withdrawn or changed")

func newGrant(token *config.Token, secret string) *Grant {
	g := &Grant{name: token.Name, level: token.Access, prefixes: token.Prefixes, hash: sha256.Sum256([]byte(secret))}
	g.unchecked = g.level == config.AdminAccess && g.prefixes == nil
	g.ended, g.end = context.WithCancel(context.Background())
	return g
}

// Unrestricted returns the grant of a server without tokens, which refuses nothing.
func Unrestricted() *Grant { return newGrant(admin, "") }

func newAnonymousGrant(rules *config.Config) *Grant {
	g := newGrant(&config.Token{}, "")
	if g.anonymous = true; slices.ContainsFunc(rules.Rules(), func(r *config.Rule) bool { return r.Public }) {
		g.public = rules
	}
	return g
}

func (g *Grant) equals(other *Grant) bool {
	return g.name == other.name && g.level == other.level && slices.Equal(g.prefixes, other.prefixes) &&
		g.agreesOnPublic(other) && other.agreesOnPublic(g)
}

func (g *Grant) agreesOnPublic(other *Grant) bool {
	return g.public == nil || !slices.ContainsFunc(g.public.Rules(), func(r *config.Rule) bool {
		return r.Public != other.isPublic([]byte(r.Prefix))
	})
}

func (g *Grant) isPublic(key []byte) bool { return g.public != nil && g.public.Rule(key).Public }

func (g *Grant) withdraw() {
	g.isEnded.Store(true)
	g.end()
}

// Withdrawn returns a channel that is closed when a new policy drops or alters the grant.
func (g *Grant) Withdrawn() <-chan struct{} { return g.ended.Done() }

// IsWithdrawn reports the same as Withdrawn, for the price of one load.
func (g *Grant) IsWithdrawn() bool { return g.isEnded.Load() }

// While returns a context that also ends when the grant is withdrawn.
func (g *Grant) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(g.ended, func() { cancel(errWithdrawn) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Name returns the name of the token.
func (g *Grant) Name() string { return g.name }

// IsAnonymous reports whether the grant is that of a caller without a token.
func (g *Grant) IsAnonymous() bool { return g.anonymous }

// SeesAll reports whether the grant reaches every key, and so may know the figures of the whole server.
func (g *Grant) SeesAll() bool { return !g.anonymous && g.prefixes == nil }

// Covers reports whether the grant reaches any key that starts with prefix.
func (g *Grant) Covers(prefix string) bool {
	if !g.anonymous {
		return g.prefixes == nil || len(g.prefixes.Narrow(prefix)) > 0
	}
	return g.isPublic([]byte(prefix)) || g.public != nil && slices.ContainsFunc(g.public.Rules(), func(r *config.Rule) bool {
		return r.Public && config.Prefixes{prefix}.Cover([]byte(r.Prefix))
	})
}

// Need refuses a grant whose access is below a level.
func (g *Grant) Need(level config.Access) *op.Error {
	switch {
	case g.level >= level:
		return nil
	case g.anonymous:
		return op.Errorf(op.Unauthorized, "without a token, only the counts of public keys can be read")
	}
	return op.Errorf(op.Forbidden, "this needs %s access, and the token %q has %s access", level, g.name, g.level)
}

// NeedAll refuses a grant that does not reach every key.
func (g *Grant) NeedAll() *op.Error {
	if g.SeesAll() {
		return nil
	}
	return op.Errorf(op.Forbidden, "this concerns the whole server, and the token %q has prefixes", g.name)
}

// MayRead refuses a key whose count the grant does not show.
func (g *Grant) MayRead(key []byte) *op.Error {
	switch {
	case g.anonymous && !g.isPublic(key):
		return op.Errorf(op.Unauthorized, "%.100q is not under a rule with public = true, so it needs a token", key)
	case g.prefixes != nil && !g.prefixes.Cover(key):
		return op.Errorf(op.Forbidden, "%.100q is outside the prefixes of the token %q", key, g.name)
	}
	return nil
}

// Rules returns what a relay with the grant learns of a server's rules.
func (g *Grant) Rules(all *config.Config) *config.Config {
	switch {
	case g.level < config.WriteAccess:
		return all.Within(config.Prefixes{})
	case g.prefixes != nil:
		return all.Within(g.prefixes)
	}
	return all
}
