package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/front/httpapi"
	"github.com/reckon/reckon/internal/front/resp"
	"github.com/reckon/reckon/internal/standalone"
)

const (
	demoMemory = 512 << 20

	demoWelcome = `This is a demo: all its traffic is simulated, and nothing is kept. Ctrl-C ends it.

  dashboard  http://%[1]s/
  count      redis-cli -u redis://%[2]s INCRBY %[3]s 100000
  watch      curl 'http://%[1]s/v1/watch?key=%[3]s'
  widget     <script async src="http://%[1]s/widget.js"></script> <span data-reckon="%[3]s"></span>

`
)

func newDemoCommand() *cobra.Command {
	var respAddress, httpAddress string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a throwaway server with simulated traffic, to see the dashboard",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A hangup is the terminal closing, which must not leave the data behind either.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			var ports []*port
			for _, flag := range [][2]string{{"resp", respAddress}, {"http", httpAddress}} {
				p, err := listenForDemo(flag[0], flag[1])
				if err != nil {
					return err
				}
				defer p.listener.Close()
				ports = append(ports, p)
			}
			logger := newLogger(cmd, slog.LevelWarn)
			return demo(ctx, ports[0], ports[1], cmd.OutOrStdout(), logger)
		},
	}
	cmd.Flags().StringVar(&respAddress, "resp", defaultRESPAddress, "loopback `address` for Redis clients")
	cmd.Flags().StringVar(&httpAddress, "http", defaultHTTPAddress, "loopback `address` for HTTP")
	return cmd
}

func listenForDemo(name, text string) (*port, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil || !address.IP.IsLoopback() {
		return nil, exitf(exitUsage, "--%s %q must be a loopback address such as %s, since a demo asks for no token", name, text, defaultHTTPAddress)
	}
	p := &port{name: name, address: address}
	if err := p.listen(); err != nil {
		return nil, fmt.Errorf("%w; --%s 127.0.0.1:0 takes any free port", err, name)
	}
	return p, nil
}

func demo(ctx context.Context, respPort, httpPort *port, out io.Writer, logger *slog.Logger) (err error) {
	rules, err := config.Parse("the demo's rules", []byte(demoRules))
	if err != nil {
		return err
	}
	gate, err := access.NewGate(access.Policy{Config: rules})
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reckon-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	n, err := standalone.Open(standalone.Options{Dir: dir, Config: rules, MaxMemory: demoMemory, Logger: logger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()

	site := newSimulation(n)
	if err := site.backfill(context.WithoutCancel(ctx), time.Now()); err != nil {
		return fmt.Errorf("make up the demo's history: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	traffic.Go(func() { site.run(ctx) })

	respServer := resp.NewServer(n, resp.Options{Logger: logger})
	httpServer := httpapi.NewServer(n, httpapi.Options{Gate: gate, Logger: logger, RESPConnections: respServer.Connections, DemoKey: demoVideos[0]})
	fmt.Fprintf(out, demoWelcome, httpPort.listener.Addr(), respPort.listener.Addr(), demoVideos[0])
	return runServers(ctx, []*port{respPort, httpPort}, map[string]server{"resp": respServer, "http": httpServer}, logger)
}
