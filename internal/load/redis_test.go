//go:build external

package load

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

func TestAgainstRedis(t *testing.T) {
	const token = "open sesame"
	server := harness.Redis(t, "--requirepass", token)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: token})
	defer client.Close()
	base := func(work Work) Options {
		o := options(work)
		o.Addr, o.Token, o.Connections, o.Pipeline = server.Addr, token, 5, 16
		return o
	}

	t.Run("totals equal the ops reported", func(t *testing.T) {
		o := base(Commands{"INCR {key}", "SADD ids {id}"})
		o.Draw, o.Ops, o.Duration, o.Census = Zipf, 0, 100*time.Millisecond, NewCensus(o.Keys, 1)
		result, err := Run(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		var total int64
		for number, tally := range o.Census.All() {
			got, err := client.IncrBy(t.Context(), Key(o.KeyPattern, number), 0).Result()
			if err != nil || tally != (Tally{Acknowledged: got, Sent: got}) {
				t.Fatalf("key %d is %d, %v; the census says %+v", number, got, err, tally)
			}
			total += got
		}
		if ids := client.SCard(t.Context(), "ids").Val(); total == 0 || total != result.Ops || ids != total {
			t.Errorf("%d ops were reported; Redis has %d increments and %d ids", result.Ops, total, ids)
		}
	})

	t.Run("error replies are not work", func(t *testing.T) {
		o := base(Commands{"PING", "NOSUCH {key}"})
		o.Ops = 100
		result, err := Run(t.Context(), o)
		if err != nil || result.Ops != 0 || result.Refused != 100 || !strings.Contains(result.Refusal, "unknown command") {
			t.Errorf("got %+v, %v", result, err)
		}
	})

	t.Run("a pipeline may outgrow the sockets", func(t *testing.T) {
		o := base(MGet(50))
		o.Pipeline, o.Ops = 10_000, 10_001
		if result, err := Run(t.Context(), o); err != nil || result.Ops != o.Ops {
			t.Errorf("got %+v, %v", result, err)
		}
	})

	t.Run("a missing or wrong token stops the run", func(t *testing.T) {
		for token, want := range map[string]string{"": "NOAUTH", "guess": "WRONGPASS"} {
			o := base(Commands{"PING"})
			o.Token = token
			if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("token %q: got %v; want %s", token, err, want)
			}
		}
	})
}
