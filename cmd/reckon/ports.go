package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/socket"
)

const (
	defaultRESPAddress = "127.0.0.1:7379"
	defaultHTTPAddress = "127.0.0.1:7380"

	// drainTimeout is how long requests under way may take to finish. It leaves
	// most of a supervisor's usual ten seconds for the flush.
	drainTimeout = 3 * time.Second
)

// A server is a front, or the profiler.
type server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

// A port is an address to listen on, named after its flag.
type port struct {
	name     string
	address  *net.TCPAddr
	listener net.Listener
}

func (p *port) listen() error {
	listener, err := net.ListenTCP("tcp", p.address)
	if err == nil {
		p.listener = socket.Listener(listener)
	}
	return err
}

// ports refuses unsafe addresses, and returns those to listen on.
func (o *serveOptions) ports(hasTokens bool) ([]*port, error) {
	var ports []*port
	for _, flag := range []struct{ name, address string }{{"resp", o.resp}, {"http", o.http}, {"profile", o.profile}} {
		if flag.address == "" {
			continue
		}
		// The resolved address is both checked and bound, so a name cannot change in between.
		address, err := net.ResolveTCPAddr("tcp", flag.address)
		switch {
		case err != nil:
			return nil, exitf(exitUsage, "--%s %q is not a known host and a port, such as %s", flag.name, flag.address, defaultHTTPAddress)
		case address.IP.IsLoopback():
		case flag.name == "profile":
			return nil, exitf(exitUsage, "--profile %s is not a loopback address, and the profiler asks for no token", flag.address)
		case !hasTokens:
			return nil, exitf(exitUsage, "--%s %s is not a loopback address, so it needs --token, RECKON_TOKEN or a [[token]] in --config", flag.name, flag.address)
		}
		ports = append(ports, &port{name: flag.name, address: address})
	}
	return ports, nil
}

// runServers serves until ctx ends or a server fails, and then shuts them all down.
func runServers(ctx context.Context, ports []*port, servers map[string]server, logger *slog.Logger) (err error) {
	ended := make(chan error, len(ports))
	for _, p := range ports {
		go func() { ended <- fmt.Errorf("serving --%s: %w", p.name, servers[p.name].Serve(p.listener)) }()
	}
	select {
	case <-ctx.Done():
	case err = <-ended:
	}

	logger.Info("stopping")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	var draining sync.WaitGroup
	for _, p := range ports {
		draining.Go(func() {
			if err := servers[p.name].Shutdown(drain); err != nil {
				logger.Warn("cut connections that were still busy", "port", p.name, "error", err)
			}
		})
	}
	draining.Wait()
	return err
}
