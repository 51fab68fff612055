// Package cluster joins a reckon cluster from inside the program. The program
// becomes one of the cluster's nodes: it counts in its own memory and talks to
// Kafka, Redis and the database itself, with no server in between.
package cluster

import (
	"context"
	"log/slog"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/clustered"
	"github.com/reckon/reckon/internal/config"
)

// Options say which cluster to join and how.
type Options struct {
	// Kafka, Redis and SQL are required, and are written as for "reckon serve".
	Kafka, Redis, SQL string
	// ConfigFile names the TOML file of rules. Without one, the program takes
	// those that the cluster has stored, and in a new cluster every key is strong.
	ConfigFile string
	// NodeOnly leaves applying the log to other processes. Without it the
	// program takes its share of the partitions.
	NodeOnly bool
	// Partitions is how many workers can share the load. It matters only to the
	// first process of a new cluster. The default is 8.
	Partitions int
	// MaxMemory is the bytes that the node may use, at least 64 MiB. The default
	// is three quarters of what the container or the machine has; it uses only
	// what the counts need.
	MaxMemory int64
	// Logger gets the node's warnings and errors. The default is slog.Default().
	Logger *slog.Logger
}

// Open joins a cluster, and sets it up if it is new. It needs all three servers
// to be up, and ctx bounds only the joining. Close the client before the
// program ends, or the last moment's buffered writes are lost.
func Open(ctx context.Context, options Options) (_ *reckon.Client, err error) {
	settings := clustered.Options{
		Kafka: options.Kafka, Redis: options.Redis, SQL: options.SQL,
		Partitions: options.Partitions, MaxMemory: options.MaxMemory, Logger: options.Logger,
	}
	if options.NodeOnly {
		settings.Role = clustered.RoleNode
	}
	if options.ConfigFile != "" {
		if settings.Config, err = config.Load(options.ConfigFile); err != nil {
			return nil, err
		}
	}
	node, err := clustered.Open(ctx, settings)
	if err != nil {
		return nil, err
	}
	return reckon.NewClient(node, node.Config().Calendar), nil
}
