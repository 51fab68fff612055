package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/front/httpapi"
	"github.com/reckon/reckon/internal/front/resp"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/internal/version"
)

const (
	defaultRESPAddress = "127.0.0.1:7379"
	defaultHTTPAddress = "127.0.0.1:7380"

	// drainTimeout is how long requests under way may take to finish. It leaves
	// most of a supervisor's usual ten seconds for the flush.
	drainTimeout = 3 * time.Second
)

type serveOptions struct {
	config, data        string
	resp, http, profile string
	token               string
	maxMemory           byteSize
	maxConnections      int
}

func newServeCommand() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An unset shell variable must not quietly drop the rules or the token.
			for name, value := range givenFlags(cmd.Flags(), "config", "data", "resp", "http", "token") {
				if value == "" {
					return exitf(exitUsage, "--%s is empty", name)
				}
			}
			// The signals stay caught to the end, so that a second one cannot cut the flush short.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return serve(ctx, &options, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.config, "config", "", "TOML `file` of rules; without one, every key is strong")
	flags.StringVar(&options.data, "data", "./reckon-data", "`directory` of the counts, made if missing")
	flags.StringVar(&options.resp, "resp", defaultRESPAddress, "`address` for Redis clients")
	flags.StringVar(&options.http, "http", defaultHTTPAddress, "`address` for HTTP")
	flags.StringVar(&options.token, "token", "", "`secret` that clients must give; needed for any address but loopback")
	flags.Var(&options.maxMemory, "max-memory", "memory to plan with, such as 4GiB; by default 3/4 of the machine or container")
	flags.IntVar(&options.maxConnections, "max-connections", httpapi.DefaultMaxConnections, "most open connections on each port")
	flags.StringVar(&options.profile, "profile", "", "loopback `address` for Go's profiler; off by default")
	allowEnvironment(flags, "config", "data", "resp", "http", "token", "max-memory", "max-connections", "profile")
	return cmd
}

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

func serve(ctx context.Context, options *serveOptions, logger *slog.Logger) error {
	// Whatever can be refused is refused before the data directory is touched.
	ports, err := options.check()
	if err != nil {
		return err
	}
	rules := config.Default()
	if options.config != "" {
		if rules, err = config.Load(options.config); err != nil {
			return exitError{err, exitUsage}
		}
	}
	var bound []any
	for _, p := range ports {
		if p.listener, err = net.ListenTCP("tcp", p.address); err != nil {
			return fmt.Errorf("--%s: %w", p.name, err)
		}
		defer p.listener.Close()
		bound = append(bound, p.name, p.listener.Addr().String())
	}

	n, err := standalone.Open(standalone.Options{
		Dir: options.data, Config: rules, MaxMemory: int64(options.maxMemory), Logger: logger, OwnsProcess: true,
	})
	if err != nil {
		return err
	}
	respServer := resp.NewServer(n, resp.Options{Token: options.token, MaxConnections: options.maxConnections, Logger: logger})
	httpServer := httpapi.NewServer(n, httpapi.Options{
		Token: options.token, MaxConnections: options.maxConnections, RESPConnections: respServer.Connections, Logger: logger,
	})
	servers := map[string]server{"resp": respServer, "http": httpServer, "profile": newProfiler()}

	logger.Info("ready", append(bound, "data", options.data, "version", version.String())...)
	err = errors.Join(runServers(ctx, ports, servers, logger), n.Close())
	if err == nil {
		logger.Info("stopped")
	}
	return err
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

// check refuses unsafe or senseless options, and returns the ports to listen on.
func (o *serveOptions) check() ([]*port, error) {
	if o.maxConnections < 1 {
		return nil, exitf(exitUsage, "--max-connections must be at least 1")
	}
	if least := byteSize(node.MinMemory); o.maxMemory != 0 && o.maxMemory < least {
		return nil, exitf(exitUsage, "--max-memory is %s, but must be at least %s", &o.maxMemory, &least)
	}
	if err := checkToken(o.token); err != nil {
		return nil, err
	}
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
		case o.token == "":
			return nil, exitf(exitUsage, "--%s %s is not a loopback address, so it needs --token or RECKON_TOKEN", flag.name, flag.address)
		}
		ports = append(ports, &port{name: flag.name, address: address})
	}
	return ports, nil
}
