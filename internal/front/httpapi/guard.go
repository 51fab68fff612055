package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

// A guard decides who may be served.
type guard struct {
	hasToken bool
	// tokenHash is compared instead of the token, so that timing does not give away its length.
	tokenHash [sha256.Size]byte
	origins   *http.CrossOriginProtection
}

func newGuard(token string) guard {
	return guard{hasToken: token != "", tokenHash: sha256.Sum256([]byte(token)), origins: http.NewCrossOriginProtection()}
}

func (g *guard) admit(r *http.Request, open bool) *op.Error {
	// The check lets every GET through, trusting the browser to hide the reply.
	// Shown a POST, it also keeps a page from learning a read's status or timing.
	if g.origins.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil {
		return op.Errorf(forbidden, "requests from web pages of another origin are refused")
	}
	switch {
	case !g.hasToken && !isLoopback(r.Host):
		// A page can point its own DNS name at this machine, and so become the same origin.
		return op.Errorf(forbidden, "a server without a token answers only as localhost or a loopback address, not as %.100q", r.Host)
	case !g.hasToken || open:
		return nil
	}

	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return op.Errorf(unauthorized, `this server needs a token, sent as "Authorization: Bearer TOKEN"`)
	}
	if hash := sha256.Sum256([]byte(strings.TrimLeft(token, " "))); subtle.ConstantTimeCompare(hash[:], g.tokenHash[:]) != 1 {
		return op.Errorf(unauthorized, "the token is wrong")
	}
	return nil
}

func isLoopback(hostHeader string) bool {
	host := (&url.URL{Host: hostHeader}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
