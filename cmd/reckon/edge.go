package main

import (
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/edge"
	"github.com/reckon/reckon/internal/remote"
)

// edgeFlags are those that make a server an edge.
type edgeFlags struct{ edge.Options }

func (e *edgeFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&e.Upstream, "upstream", "", "count as an edge of the centre at this `URL`, or at any of several between commas")
	flags.StringVar(&e.Token, "upstream-token", "", "the centre's `secret`")
	allowEnvironment(flags, "upstream", "upstream-token")
}

func (e *edgeFlags) wanted() bool { return e.Upstream != "" }

func (e *edgeFlags) check(hasConfig, inCluster bool) error {
	switch {
	case !e.wanted() && e.Token != "":
		return exitf(exitUsage, "--upstream-token is for an edge, which needs --upstream")
	case !e.wanted():
		return nil
	case hasConfig:
		return exitf(exitUsage, "--config is not for an edge: with --upstream, the rules are the centre's")
	case inCluster:
		return exitf(exitUsage, "--upstream makes an edge, and --kafka, --redis and --sql a node of a cluster; give one or the other")
	}
	if _, err := remote.ParseURLs(e.Upstream); err != nil {
		return exitf(exitUsage, "--upstream: %v", err)
	}
	return checkToken(e.Token)
}
