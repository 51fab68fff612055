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
	"sync/atomic"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
)

// settings are what a server reads from files: at its start, and again on SIGHUP.
type settings struct {
	options *serveOptions
	// rules is nil without a file.
	rules       *config.Config
	gate        *access.Gate
	certificate atomic.Pointer[tls.Certificate]
	// refused says that the files hold something that is not in force.
	refused atomic.Bool
}

// A reconfigurer is an engine that can take up what passes config.CheckLiveChange.
type reconfigurer interface{ Reconfigure(*config.Config) }

func loadSettings(options *serveOptions) (*settings, error) {
	s := &settings{options: options}
	rules, certificate, err := s.read()
	if err == nil {
		s.gate, err = access.NewGate(access.Policy{Admin: options.token, Config: rules})
	}
	if err != nil {
		return nil, exitError{err, exitUsage}
	}
	s.rules = rules
	s.certificate.Store(certificate)
	return s, nil
}

func (s *settings) read() (rules *config.Config, certificate *tls.Certificate, err error) {
	if s.options.config != "" {
		if rules, err = config.Load(s.options.config); err != nil {
			return nil, nil, err
		}
		if s.options.edge.wanted() && !rules.IsAccessOnly() {
			return nil, nil, errors.New("an edge's --config takes only tokens, and rules with prefix and public: " +
				"with --upstream, the other rules are the centre's")
		}
	}
	certificate, err = s.options.tls.load()
	return rules, certificate, err
}

// reload puts all of the files in force, or nothing of them.
func (s *settings) reload(n *node.Node) error {
	rules, certificate, err := s.read()
	if err != nil {
		return err
	}
	engine, live := n.Engine().(reconfigurer)
	recount := rules != nil && !s.options.edge.wanted() && !s.rules.CountsAs(rules)
	if recount && !live {
		return errors.New("a cluster's rules and mirrors change only by a restart; tokens and an existing rule's public need none")
	}
	if recount {
		if err := s.rules.CheckLiveChange(rules); err != nil {
			return fmt.Errorf("%w, which needs a restart", err)
		}
	}
	if err := s.gate.Replace(access.Policy{Admin: s.options.token, Config: rules}); err != nil {
		return err
	}
	if recount {
		engine.Reconfigure(rules)
		n.Adopt(rules)
	}
	s.rules = rules
	s.certificate.Store(certificate)
	return nil
}

// catchHangups keeps SIGHUP from ending the process. One that comes during a long start waits.
func catchHangups() (hangups chan os.Signal, stop func()) {
	hangups = make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups, func() { signal.Stop(hangups) }
}

// follow reloads at each hangup until ctx ends.
func (s *settings) follow(ctx context.Context, hangups <-chan os.Signal, n *node.Node, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		err := s.reload(n)
		if s.refused.Store(err != nil); err != nil {
			logger.Error("not reloaded; the old settings stay in force", "error", err)
		} else {
			logger.Info("reloaded", "tokens", len(cmp.Or(s.rules, config.Default()).Tokens()))
		}
	}
}

func (s *settings) metrics() []prometheus.Collector {
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	metrics := []prometheus.Collector{gauge("reckon_reload_refused", "1 if the last reload left the old settings in force, otherwise 0.", func() float64 {
		if s.refused.Load() {
			return 1
		}
		return 0
	})}
	if s.certificate.Load() == nil {
		return metrics
	}
	return append(metrics, gauge("reckon_certificate_expiry_timestamp_seconds", "When the certificate in force expires.", func() float64 {
		return float64(s.certificate.Load().Leaf.NotAfter.Unix())
	}))
}
