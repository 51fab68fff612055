// Package edge wires a node that counts for its region, in front of a centre. It
// keeps unsent writes on disk, and goes on counting while the link is down.
package edge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/remote"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// greetInterval is how soon an idle edge learns of an outage, or of changed rules.
	greetInterval = 2 * time.Second
	diskInterval  = time.Second
	// diskReserve is kept free, for Pebble to compact in.
	diskReserve = 256 << 20
)

// Options say where an edge keeps its unsent writes, and where they go. Dir and Upstream are required.
type Options struct {
	Dir string
	// Upstream is the URL of the centre, or those of its nodes between commas.
	Upstream string
	// Name, if not empty, is what the centre's status lists the edge as.
	Name string
	// Token is the centre's.
	Token string
	// TLS, if not nil, is for https URLs.
	TLS *tls.Config
	// MaxMemory is the memory that the process plans with, as for a single node.
	MaxMemory int64
	Logger    *slog.Logger
	// FS is for tests.
	FS vfs.FS
}

type engine struct {
	*remote.Engine
	outbox *pebble.Outbox
	upkeep *upkeep.Crew

	diskFree, diskUsed atomic.Int64
}

// Open starts an edge. Only its first start needs the centre to be up.
func Open(ctx context.Context, options Options) (*node.Node, error) {
	memory, err := node.Memory(options.MaxMemory)
	if err != nil {
		return nil, err
	}
	logger := cmp.Or(options.Logger, slog.Default())
	outbox, err := pebble.OpenOutbox(cmp.Or(options.FS, vfs.Default), options.Dir, logger)
	if err != nil {
		return nil, err
	}
	greeting, err := outbox.Greeting()
	if err != nil {
		return nil, errors.Join(err, outbox.Close())
	}
	e := &engine{outbox: outbox, upkeep: upkeep.NewCrew(context.Background(), logger)}
	// Half of the memory is left for garbage and connections.
	e.Engine, err = remote.Open(ctx, remote.Options{
		URLs: options.Upstream, Token: options.Token, TLS: options.TLS, Logger: logger, MemoryBytes: memory / 2, Patience: relay.Patience,
		Journal: outbox, Greeting: greeting, OnGreeting: outbox.SetGreeting,
	})
	if err != nil {
		return nil, errors.Join(explain(err, options.Dir, greeting == nil), outbox.Close())
	}
	if err := outbox.Each(e.Relay().Restore); err != nil {
		return nil, errors.Join(fmt.Errorf("read a batch from %s: %w", options.Dir, err), e.Close())
	}
	e.upkeep.Every(0, "check the disk", e.checkDisk)
	e.upkeep.Every(0, "reach the centre", func(ctx context.Context) (time.Duration, error) { return greetInterval, e.Greet(ctx, options.Name) })
	return e.Node(e), nil
}

func explain(err error, dir string, first bool) error {
	switch {
	case errors.Is(err, op.OtherInstance):
		return fmt.Errorf("%w; name the right centre, or remove %s to join this one and give up any unsent writes", err, dir)
	case first:
		return fmt.Errorf("an edge's first start needs its centre, to learn the rules: %w", err)
	}
	return err
}

// Do makes every op lenient, RESP's too: an edge is there to be used while the link is down.
func (e *engine) Do(ctx context.Context, ops []op.Op, buffered bool) {
	for i := range ops {
		ops[i].Flags |= op.Lenient
	}
	e.Engine.Do(ctx, ops, buffered)
}

// Upstream implements centre.Engine, so that the command line can have its ops run here.
func (*engine) Upstream() relay.Upstream { return nil }

// Epoch implements centre.Engine. An edge answers for one epoch of its centre only.
func (*engine) Epoch(context.Context) (string, error) { return "", nil }

func (e *engine) checkDisk(context.Context) (time.Duration, error) {
	free, total, err := e.outbox.Space()
	if err != nil {
		return diskInterval, err
	}
	e.diskFree.Store(free)
	e.diskUsed.Store(e.outbox.Bytes())
	if reserve := min(diskReserve, total/10); free < reserve {
		e.Relay().SetFull(op.Errorf(op.Full, "the disk is nearly full: %d MiB are free, and writes need %d MiB", free>>20, reserve>>20))
	} else {
		e.Relay().SetFull(nil)
	}
	return diskInterval, nil
}

func (e *engine) Status() node.Status {
	status := e.Engine.Status()
	status.DiskFreeBytes, status.JournalBytes = e.diskFree.Load(), e.diskUsed.Load()
	return status
}

// Close leaves what is unsent in the journal, after a moment's try at sending it.
func (e *engine) Close() error {
	e.upkeep.Stop()
	if e.Engine.Status().Relay.Outage == "" {
		_ = e.Relay().AwaitApplied(context.Background()) // the next start sends the rest
	}
	return errors.Join(e.Engine.Close(), e.outbox.Close())
}
