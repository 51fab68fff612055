//go:build external

package kafka

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/reckon/reckon/internal/wire"
)

// Setting the sender's clock back is the same as setting the broker's ahead.
func TestNoOneClockMovesTheLogsTimeFarAhead(t *testing.T) {
	l := newLog(t, 1)
	const month = 30 * 24 * time.Hour
	started, skews := time.Now(), []time.Duration{-month, -30 * time.Minute, month}
	for _, skew := range skews {
		l.now = func() time.Time { return started.Add(skew) }
		fill(t, l, "record")
	}
	records, err := read(t, l, wire.Position{}, len(skews))
	check(t, err)
	expect := func(record int, before, want time.Time) {
		t.Helper()
		if got := time.UnixMilli(records[record].Advance(before.UnixMilli())); got.Sub(want).Abs() > 2*patience {
			t.Errorf("with the sender %v ahead the time goes from %v to %v, want %v", skews[record], before, got, want)
		}
	}
	for i, want := range []time.Time{started.Add(-month), started, started} {
		expect(i, started.Add(-2*month), want)
	}
	// The log's own time shows that it is the sender who is wrong.
	expect(0, started.Add(-20*time.Minute), started)
	expect(0, time.UnixMilli(0), started)
}

func TestABrokerThatCannotFetchByIDIsRefused(t *testing.T) {
	l := newLog(t, 1)
	as := func(versions *kversion.Versions) error {
		client, err := l.newClient(kgo.MaxVersions(versions))
		check(t, err)
		defer client.Close()
		return errOf(l.lookUp(deadline(t), client, l.expected.Load()))
	}
	check(t, as(kversion.V3_1_0()))
	if err := as(kversion.V3_0_0()); err == nil || !strings.Contains(err.Error(), "older than Kafka 3.1") {
		t.Errorf("speaking as Kafka 3.0 gave %v", err)
	}
}
