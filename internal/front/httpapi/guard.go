package httpapi

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// callers says who may call a route. A route that does not say is refused to everyone.
type callers uint8

const (
	// anyPage needs no token and may come from any origin. It is for fixed files that hold no data.
	anyPage callers = iota + 1
	// anyone needs no token, but is not a page of another origin.
	anyone
	// public is readers, and for public keys anyPage.
	public
	// readers, writers and admins have a token with at least that access. Its prefixes bear on the route's ops.
	readers
	writers
	admins
	// observers have any token without prefixes, and owners an admin's.
	observers
	owners
)

// A guard decides who may be served.
type guard struct {
	gate    *access.Gate
	origins *http.CrossOriginProtection
}

func newGuard(gate *access.Gate) guard {
	return guard{gate: gate.OrOpen(), origins: http.NewCrossOriginProtection()}
}

var (
	errOtherOrigin = op.Errorf(op.Forbidden, "requests from web pages of another origin are refused")
	errNoToken     = op.Errorf(op.Unauthorized, `this server needs a token, sent as "Authorization: Bearer TOKEN"`)
	errWrongToken  = op.Errorf(op.Unauthorized, "the token is wrong")
)

// admit gives an exchange its grant. Without a route, it says who may learn that there is none.
func (g *guard) admit(x *exchange, route *route) *op.Error {
	who := readers
	if route != nil {
		who = route.callers
	}
	grant, err := g.identify(x.request)
	switch {
	case who == anyPage, who == public && err != nil && err != errWrongToken && g.gate.HasPublicKeys():
		// Only what anyone may read is shown to pages of other origins, whatever token they send.
		x.writer.Header().Set("Access-Control-Allow-Origin", "*")
		x.grant = g.gate.Anonymous()
		return nil
	case who == anyone && err == nil && grant.SeesAll():
		x.grant = grant // which may be told why the node is not ready
		return nil
	case who == anyone && (err == nil || err.Reason == op.Unauthorized):
		x.grant = g.gate.Anonymous()
		return nil
	case err != nil:
		return err
	}
	x.grant = grant
	return who.check(grant)
}

func (who callers) check(grant *access.Grant) *op.Error {
	switch who {
	case public, readers:
		return grant.Need(config.ReadAccess)
	case writers:
		return grant.Need(config.WriteAccess)
	case admins:
		return grant.Need(config.AdminAccess)
	case observers:
		return grant.NeedAll()
	case owners:
		return cmp.Or(grant.Need(config.AdminAccess), grant.NeedAll())
	default:
		return op.Errorf(op.Forbidden, "this route is open to no one")
	}
}

func (g *guard) identify(r *http.Request) (*access.Grant, *op.Error) {
	// The check lets every GET through, trusting the browser to hide the reply.
	// Shown a POST, it also keeps a page from learning a read's status or timing.
	if g.origins.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil {
		return nil, errOtherOrigin
	}
	if open := g.gate.Open(); open != nil {
		if !isLoopback(r.Host) {
			// A page can point its own DNS name at this machine, and so become the same origin.
			return nil, op.Errorf(op.Forbidden, "a server without a token answers only as localhost or a loopback address, not as %.100q", r.Host)
		}
		return open, nil
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errNoToken
	}
	if grant := g.gate.Identify([]byte(strings.TrimLeft(secret, " "))); grant != nil {
		return grant, nil
	}
	return nil, errWrongToken
}

func isLoopback(hostHeader string) bool {
	host := (&url.URL{Host: hostHeader}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
