package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/clustered"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/edge"
	"github.com/reckon/reckon/internal/front/httpapi"
	"github.com/reckon/reckon/internal/front/resp"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/internal/version"
)

type serveOptions struct {
	config, data        string
	resp, http, profile string
	token               string
	tls                 tlsFlags
	maxMemory           byteSize
	maxConnections      int
	cluster             clusterFlags
	edge                edgeFlags
}

func newServeCommand() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An unset shell variable must not quietly drop the rules, the token, TLS or the cluster.
			for name, value := range givenFlags(cmd.Flags(), "config", "data", "resp", "http", "token", "tls-cert", "tls-key",
				"kafka", "redis", "sql", "upstream", "upstream-token", "upstream-ca") {
				if value == "" {
					return exitf(exitUsage, "--%s is empty", name)
				}
			}
			if err := cmp.Or(options.edge.check(options.cluster.wanted()), options.cluster.check(cmd.Flags())); err != nil {
				return err
			}
			// The signals stay caught to the end, so that a second one cannot cut the flush short.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return serve(ctx, &options, newLogger(cmd, slog.LevelInfo))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.config, "config", "", "TOML `file` of rules and tokens; without one, keys are strong, unless a cluster or a centre already has rules")
	flags.StringVar(&options.data, "data", "./reckon-data", "`directory` of the counts, made if missing")
	flags.StringVar(&options.resp, "resp", defaultRESPAddress, "`address` for Redis clients")
	flags.StringVar(&options.http, "http", defaultHTTPAddress, "`address` for HTTP")
	flags.StringVar(&options.token, "token", "", "`secret` of an admin token; any address but loopback needs some token")
	flags.Var(&options.maxMemory, "max-memory", "memory to plan with, such as 4GiB; by default 3/4 of the machine or container")
	flags.IntVar(&options.maxConnections, "max-connections", op.DefaultMaxConnections, "most open connections on each port")
	flags.StringVar(&options.profile, "profile", "", "loopback `address` for Go's profiler; off by default")
	allowEnvironment(flags, "config", "data", "resp", "http", "token", "max-memory", "max-connections", "profile")
	options.tls.declare(flags)
	options.cluster.declare(flags)
	options.edge.declare(flags)
	return cmd
}

func serve(ctx context.Context, options *serveOptions, logger *slog.Logger) error {
	// Whatever can be refused is refused before the data directory is touched.
	if err := options.check(); err != nil {
		return err
	}
	hangups, stopCatching := catchHangups()
	defer stopCatching()
	files, err := loadSettings(options)
	if err != nil {
		return err
	}
	rules, gate := files.rules, files.gate
	ports, err := options.ports(gate.Open() == nil)
	if err != nil {
		return err
	}
	var secure *tls.Config
	if files.certificate.Load() != nil {
		secure = serverTLS(files.certificate.Load)
	}
	var bound []any
	for _, p := range ports {
		if err := p.listen(); err != nil {
			return fmt.Errorf("--%s: %w", p.name, err)
		}
		defer p.listener.Close()
		if p.name == "resp" && secure != nil {
			p.listener = respListener{p.listener, secure}
		}
		bound = append(bound, p.name, p.listener.Addr().String())
	}
	if secure != nil {
		bound = append(bound, "tls", true)
	}

	mirrors, err := options.openMirrors(ctx, rules, logger)
	if err != nil {
		return err
	}
	n, about, err := options.open(ctx, rules, logger)
	if err != nil {
		mirrors.Close()
		return err
	}
	mirrors.Serve(n)
	respServer := resp.NewServer(n, resp.Options{Gate: gate, MaxConnections: options.maxConnections, Logger: logger})
	httpServer := httpapi.NewServer(n, httpapi.Options{
		Gate: gate, TLS: secure, MaxConnections: options.maxConnections, RESPConnections: respServer.Connections, Logger: logger,
		Mirrors: mirrors.Status, Metrics: files.metrics(),
	})
	servers := map[string]server{"resp": respServer, "http": httpServer, "profile": newProfiler()}

	logger.Info("ready", slices.Concat(bound, about, []any{"version", version.String()})...)
	go files.follow(ctx, hangups, n, logger)
	err = runServers(ctx, ports, servers, logger)
	mirrors.Close()
	if err = errors.Join(err, n.Close()); err == nil {
		logger.Info("stopped")
	}
	return err
}

// open returns the node that the options ask for, and what to log of it. A nil config is no file.
func (o *serveOptions) open(ctx context.Context, rules *config.Config, logger *slog.Logger) (n *node.Node, about []any, err error) {
	if o.edge.wanted() {
		settings := o.edge.Options
		settings.Dir, settings.MaxMemory, settings.Logger = o.data, int64(o.maxMemory), logger
		n, err = edge.Open(ctx, settings)
		return n, []any{"data", o.data, "upstream", settings.Upstream}, err
	}
	if o.cluster.wanted() {
		settings := o.cluster.Options
		settings.Config, settings.MaxMemory, settings.Logger = rules, int64(o.maxMemory), logger
		n, err = clustered.Open(ctx, settings)
		return n, []any{"role", settings.Role}, err
	}
	n, err = standalone.Open(standalone.Options{Dir: o.data, Config: rules, MaxMemory: int64(o.maxMemory), Logger: logger, OwnsProcess: true})
	return n, []any{"data", o.data}, err
}

// check refuses senseless options.
func (o *serveOptions) check() error {
	if o.maxConnections < 1 {
		return exitf(exitUsage, "--max-connections must be at least 1")
	}
	if least := byteSize(node.MinMemory); o.maxMemory != 0 && o.maxMemory < least {
		return exitf(exitUsage, "--max-memory is %s, but must be at least %s", &o.maxMemory, &least)
	}
	return checkToken(o.token)
}
