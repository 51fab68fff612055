package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/reckon/reckon/internal/trust"
)

const (
	dialTimeout    = time.Second
	silenceTimeout = 3 * time.Second
	// topologyInterval bounds how long a failover goes unnoticed if no connection breaks and no event arrives.
	topologyInterval = 5 * time.Second
	maxRedirects     = 4
)

var (
	tlsParameters = []string{"ca", "cert", "key", "skip_verify"}
	parameters    = append([]string{
		"addr", "master_set", "sentinel_username", "sentinel_password",
		"dial_timeout", "write_timeout", "db", "client_name", "protocol",
	}, tlsParameters...)

	// An unescaped password can spill into any part of a URL, so these errors quote none of it.
	errMalformedURL = errors.New("the URL must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] or rediss://…, " +
		"with the password percent-encoded and timeouts such as 2s")
	errUnknownParameter = errors.New("the URL has a parameter other than " + strings.Join(parameters, ", "))
)

// Settings turns the URL that Options describes into the client's settings.
func Settings(text string) (rueidis.ClientOption, error) {
	settings, err := rueidis.ParseURL(text)
	if err != nil {
		return settings, errMalformedURL
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Fragment != "" {
		return settings, errMalformedURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return settings, errMalformedURL
	}
	for name := range query {
		if !slices.Contains(parameters, name) {
			return settings, errUnknownParameter
		}
		if settings.TLSConfig == nil && slices.Contains(tlsParameters, name) {
			return settings, fmt.Errorf("the parameter %s needs a rediss:// URL", name)
		}
	}
	if settings.TLSConfig != nil {
		files := trust.Files{CA: query.Get("ca"), Cert: query.Get("cert"), Key: query.Get("key")}
		if err := files.AddTo(settings.TLSConfig); err != nil {
			return settings, err
		}
		settings.DialCtxFn = dialTLS
	}

	settings.DisableCache = true
	settings.DisableRetry = true
	// Otherwise a lone call ignores cancellation, and its deadline closes the shared connection.
	settings.AlwaysPipelining = true
	settings.Dialer.Timeout = cmp.Or(settings.Dialer.Timeout, dialTimeout)
	settings.Dialer.KeepAlive = rueidis.DefaultTCPKeepAlive
	settings.ConnWriteTimeout = cmp.Or(settings.ConnWriteTimeout, silenceTimeout)
	settings.ClusterOption = rueidis.ClusterOption{ShardsRefreshInterval: topologyInterval, MaxMovedRedirections: maxRedirects}
	settings.Sentinel = rueidis.SentinelOption{
		MasterSet:               settings.Sentinel.MasterSet,
		Username:                query.Get("sentinel_username"),
		Password:                query.Get("sentinel_password"),
		Dialer:                  settings.Dialer,
		TLSConfig:               settings.TLSConfig,
		TopologyRefreshInterval: topologyInterval,
	}
	return settings, nil
}

// dialTLS checks each server's certificate against that server's own host. The
// exception is a bare IP address that was found through a named host: hosted
// clusters announce those, and have a certificate only for the name.
func dialTLS(ctx context.Context, addr string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(addr); net.ParseIP(host) == nil || net.ParseIP(config.ServerName) != nil {
		config = config.Clone()
		config.ServerName = host
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", addr)
}
