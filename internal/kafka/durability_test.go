package kafka

import (
	"strings"
	"testing"
)

func TestWeaknessesByNumberOfReplicas(t *testing.T) {
	for _, c := range []struct {
		replicas      int
		inSync, flush string
		want          []string
	}{
		{3, "2", "1000", nil},
		{3, "1", "1000", []string{"set min.insync.replicas=2"}},
		{2, "1", "1000", []string{"raise it to 3", "set min.insync.replicas=2"}},
		{1, "1", "1000", []string{"raise it to 3", "set flush.messages=1"}},
		{1, "1", "1", []string{"raise it to 3"}},
	} {
		settings := map[string]string{"min.insync.replicas": c.inSync, "flush.messages": c.flush}
		for _, s := range safeSettings {
			settings[s.name] = s.value
		}
		wantProblems(t, weaknesses("t", c.replicas, settings), c.want...)
	}
}

func TestATopicThatRefusesLargeBatchesIsAWeakness(t *testing.T) {
	settings := map[string]string{"min.insync.replicas": "2", "max.message.bytes": "262144"}
	for _, s := range safeSettings {
		settings[s.name] = s.value
	}
	wantProblems(t, weaknesses("t", 3, settings), "set max.message.bytes=1048588")
	settings["max.message.bytes"] = "1000000"
	wantProblems(t, weaknesses("t", 3, settings))
}

func wantProblems(t *testing.T, problems []string, endings ...string) {
	t.Helper()
	if len(problems) != len(endings) {
		t.Fatalf("got problems %q, want them to end in %q", problems, endings)
	}
	for i, ending := range endings {
		if !strings.HasSuffix(problems[i], ending) {
			t.Errorf("%q does not end in %q", problems[i], ending)
		}
	}
}
