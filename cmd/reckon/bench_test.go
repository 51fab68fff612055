package main

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestBenchLoadsAServerUnderItsOwnPrefix(t *testing.T) {
	server := harness.Reckon(t, harness.Options{Flags: []string{"--token", "bench-test-token"}})
	t.Setenv("RECKON_TOKEN", "bench-test-token")
	bench := func(args ...string) []string {
		return append([]string{"bench", "--resp", server.RESP, "--ops", "1000", "--draw", "hot"}, args...)
	}
	for _, step := range []struct {
		args []string
		exit int
		want string
	}{
		{bench(), 0, "ops     1000 "},
		{bench("hincrby", "get", "mget"), 0, "errors  0\n"},
		{bench("NOSUCH {key}"), exitFailed, "rate    0 ops/s"},
		{bench("INCR {kye}"), exitUsage, "unknown placeholder"},
		{[]string{"get", "--server", server.URL(), "reckon-bench:0"}, 0, "1000\n"},
	} {
		var output strings.Builder
		if exit := run(t.Context(), step.args, &output, &output); exit != step.exit || !strings.Contains(output.String(), step.want) {
			t.Errorf("%q: exit %d, with\n%s\nwant exit %d, with %q", step.args, exit, &output, step.exit, step.want)
		}
	}
}
