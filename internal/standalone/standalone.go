// Package standalone wires a single node: a ledger on Pebble, in one directory.
package standalone

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/table"
)

const (
	// baseMemory is what the program, the journal and Pebble take whatever is stored.
	baseMemory = 48 << 20
	// programBytes is the part of that which the collector does not see: the code.
	programBytes = 32 << 20
	// checkpointBytes weighs the work of checkpoints against the time of a replay.
	checkpointBytes = 512 << 20
)

// Options say where a node keeps its data and how. Only Dir is required.
type Options struct {
	Dir    string
	Config *config.Config
	// MaxMemory is the memory that the node plans with. The default is three
	// quarters of what the container or the machine has.
	MaxMemory int64
	Logger    *slog.Logger
	// OwnsProcess lets the node steer Go's garbage collector, which is not for
	// a library to do inside someone else's program.
	OwnsProcess bool

	// The rest is for tests.

	Now             func() time.Time
	FS              vfs.FS
	CellBytes       int64 // in place of the cells' share of MaxMemory
	CheckpointBytes int64
	// OnOpen is shown the ledger and its store, which the node goes on owning.
	OnOpen func(*ledger.Ledger, ledger.Store)
}

// Open opens or creates a data directory and starts a node on it.
func Open(options Options) (*node.Node, error) {
	e, err := openEngine(options)
	if err != nil {
		return nil, err
	}
	if err := e.startUpkeep(); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return node.New(e, e.config.Load()), nil
}

func openEngine(options Options) (*engine, error) {
	memory, err := node.Memory(options.MaxMemory)
	if err != nil {
		return nil, err
	}
	// Cells get ten sixteenths, the store's cache two and the buffer one. The
	// rest is for checkpoints, connections and garbage.
	share := (memory - baseMemory) / 16
	rules, logger := cmp.Or(options.Config, config.Default()), cmp.Or(options.Logger, slog.Default())

	dir, err := pebble.Open(cmp.Or(options.FS, vfs.Default), options.Dir, 2*share, logger)
	if err != nil {
		return nil, err
	}
	settings := ledger.Options{
		Store: dir.Store, Journal: dir.Journal, Config: rules, Logger: logger, Now: options.Now,
		MemoryBytes:     cmp.Or(options.CellBytes, 10*share),
		CheckpointBytes: cmp.Or(options.CheckpointBytes, checkpointBytes),
		OnOverflow:      dir.Store.GrowCache,
	}
	if settings.Now == nil {
		settings.Now = time.Now
	}
	if options.OwnsProcess {
		settings.OnSettled = debug.FreeOSMemory
		// With much less than baseMemory the collector would never rest.
		heap := memory - table.OutsideHeap(settings.MemoryBytes)
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), max(heap-programBytes, min(heap, baseMemory))))
	}
	l, err := ledger.Open(settings)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", options.Dir, err), dir.Close())
	}
	if options.OnOpen != nil {
		options.OnOpen(l, dir.Store)
	}
	return newEngine(l, dir, rules, logger, share), nil
}
