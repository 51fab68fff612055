// Package cluster tests a cluster on real servers: how processes join, what the
// worker and the tiers guard against, and whole runs under faults. What every
// mode must do is in package contract.
package cluster
