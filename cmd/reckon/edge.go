package main

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/edge"
	"github.com/reckon/reckon/internal/remote"
	"github.com/reckon/reckon/internal/wire"
)

// edgeFlags are those that make a server an edge.
type edgeFlags struct {
	edge.Options
	ca string
}

func (e *edgeFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&e.Upstream, "upstream", "", "count as an edge of the centre at this `URL`, or at any of several between commas")
	flags.StringVar(&e.Token, "upstream-token", "", "the centre's `secret`")
	flags.StringVar(&e.ca, "upstream-ca", "", "PEM `file` of the authorities to trust for the centre, in place of the system's")
	flags.StringVar(&e.Name, "edge-name", "", "the edge's `name` in its centre's status; by default the host's")
	allowEnvironment(flags, "upstream", "upstream-token", "upstream-ca", "edge-name")
}

func (e *edgeFlags) wanted() bool { return e.Upstream != "" }

func (e *edgeFlags) check(inCluster bool) (err error) {
	switch {
	case !e.wanted() && e.Token != "":
		return exitf(exitUsage, "--upstream-token is for an edge, which needs --upstream")
	case !e.wanted() && e.ca != "":
		return exitf(exitUsage, "--upstream-ca is for an edge, which needs --upstream")
	case !e.wanted() && e.Name != "":
		return exitf(exitUsage, "--edge-name is for an edge, which needs --upstream")
	case !e.wanted():
		return nil
	case inCluster:
		return exitf(exitUsage, "--upstream makes an edge, and --kafka, --redis and --sql a node of a cluster; give one or the other")
	}
	if _, err := remote.ParseURLs(e.Upstream); err != nil {
		return exitf(exitUsage, "--upstream: %v", err)
	}
	host, _ := os.Hostname() // a host without one gets the fallback
	e.Name = cmp.Or(e.Name, host, "edge")
	if err := wire.CheckEdgeName(e.Name); err != nil {
		return exitf(exitUsage, "--edge-name: %s", err.Detail)
	}
	if e.TLS, err = trusting("upstream-ca", e.ca); err != nil {
		return err
	}
	return checkToken(e.Token)
}
