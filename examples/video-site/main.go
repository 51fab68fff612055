// Command video-site counts plays, visitors and likes through reckon's Go
// client, and renders its list page with one read. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/reckon/reckon"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "`address` to serve on")
	server := flag.String("reckon", "http://127.0.0.1:7380", "`URL` of reckon, or several of a cluster's between commas")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *listen)
	if err == nil {
		err = run(ctx, listener, *server)
	}
	if stop(); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, listener net.Listener, reckonURL string) (err error) {
	counts, err := reckon.DialContext(ctx, reckonURL, reckon.DialOptions{Token: os.Getenv("RECKON_TOKEN")})
	if err != nil {
		return err
	}
	// Closing delivers the last plays, so it comes after the last request.
	defer func() { err = errors.Join(err, counts.Close()) }()

	server := http.Server{Handler: newSite(counts), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	slog.Info("serving", "url", "http://"+listener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	}
}
