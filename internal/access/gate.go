// Package access decides what a caller may see and change, for every front.
//
// A Gate turns a secret into a Grant. A front runs all of a caller's ops through
// Grant.Do, which refuses those that the token does not allow and keeps other
// keys out of the results. Whatever is not known to be allowed is refused.
package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/internal/config"
)

// A Policy says who may do what. The zero value has no tokens and nothing public.
type Policy struct {
	// Admin, if not empty, is the secret of an admin token for all keys.
	Admin string
	// Config, if not nil, gives the named tokens and the public rules.
	Config *config.Config
}

// A Gate holds the policy in force. It is safe for concurrent use.
type Gate struct {
	ring      atomic.Pointer[keyring]
	replacing sync.Mutex
}

// A keyring is a policy as grants. It never changes.
type keyring struct {
	// tokens has a grant for each secret.
	tokens []*Grant
	// open is everyone's if there are no tokens, and otherwise nil.
	open          *Grant
	anonymous     *Grant
	longestSecret int
}

// NewGate returns a gate with a policy in force.
func NewGate(policy Policy) (*Gate, error) {
	ring, err := newKeyring(policy)
	if err != nil {
		return nil, err
	}
	g := &Gate{}
	g.ring.Store(ring)
	return g, nil
}

// OrOpen returns g, or if that is nil a gate with no tokens.
func (g *Gate) OrOpen() *Gate {
	if g == nil {
		g, _ = NewGate(Policy{}) // only a token can be wrong
	}
	return g
}

func newKeyring(policy Policy) (*keyring, error) {
	rules := cmp.Or(policy.Config, config.Default())
	ring := &keyring{anonymous: newAnonymousGrant(rules)}
	if policy.Admin != "" {
		ring.tokens, ring.longestSecret = []*Grant{newGrant(admin, policy.Admin)}, len(policy.Admin)
	}
	for _, token := range rules.Tokens() {
		secrets, err := token.Secrets()
		if err != nil {
			return nil, err
		}
		for _, secret := range secrets {
			grant := newGrant(token, secret)
			if other := ring.find(grant.hash); other != nil {
				return nil, fmt.Errorf("the token %q has the same secret as the token %q", token.Name, other.name)
			}
			ring.tokens, ring.longestSecret = append(ring.tokens, grant), max(ring.longestSecret, len(secret))
		}
	}
	if ring.tokens == nil {
		ring.open = Unrestricted()
	}
	return ring, nil
}

// find compares hashes, and all of them, so that its time tells nothing of a secret, not even its length.
func (r *keyring) find(hash [sha256.Size]byte) (found *Grant) {
	for _, grant := range r.tokens {
		if subtle.ConstantTimeCompare(hash[:], grant.hash[:]) == 1 {
			found = grant
		}
	}
	return found
}

// Replace puts another policy in force, and withdraws the grants that it drops
// or alters. After an error nothing has changed.
func (g *Gate) Replace(policy Policy) error {
	next, err := newKeyring(policy)
	if err != nil {
		return err
	}
	g.replacing.Lock()
	defer g.replacing.Unlock()
	old := g.ring.Load()
	if next.open != nil {
		// A file that is being written can be empty for a moment.
		if next.open = old.open; old.open == nil {
			return errors.New("no token would be left, which would let everyone in; to serve without tokens, restart")
		}
	}
	for i, grant := range next.tokens {
		if same := old.find(grant.hash); same != nil && same.equals(grant) {
			next.tokens[i] = same
		}
	}
	if old.anonymous.equals(next.anonymous) {
		next.anonymous = old.anonymous
	}
	g.ring.Store(next)

	kept := next.grants()
	for _, grant := range old.grants() {
		if !slices.Contains(kept, grant) {
			grant.withdraw()
		}
	}
	return nil
}

func (r *keyring) grants() []*Grant {
	return slices.DeleteFunc(append([]*Grant{r.open, r.anonymous}, r.tokens...), func(g *Grant) bool { return g == nil })
}

// Open returns the grant that everyone has on a server without tokens, or nil if it has some.
func (g *Gate) Open() *Grant { return g.ring.Load().open }

// Anonymous returns the grant that reads public keys and nothing else.
func (g *Gate) Anonymous() *Grant { return g.ring.Load().anonymous }

// HasPublicKeys reports whether any rule is public.
func (g *Gate) HasPublicKeys() bool { return g.Anonymous().public != nil }

// Identify returns the grant of the token with a secret, or nil.
func (g *Gate) Identify(secret []byte) *Grant { return g.ring.Load().find(sha256.Sum256(secret)) }

// Renew returns what the secret behind a withdrawn grant is given now, or nil.
func (g *Gate) Renew(withdrawn *Grant) *Grant { return g.ring.Load().find(withdrawn.hash) }

// LongestSecret returns the most bytes that a caller needs to send as a secret.
func (g *Gate) LongestSecret() int { return g.ring.Load().longestSecret }
