// Package cluster tests a cluster on real servers: how processes join, and what
// the worker and the tiers guard against. What every mode must do is in package
// contract, and whole runs under faults are in package soak.
package cluster
