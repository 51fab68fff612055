package queue

import (
	"strings"
	"testing"
)

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"nats://u:secret@127.0.0.1:1":             "must start with",
		"u:secret@127.0.0.1:1":                    "must start with",
		"redis://u:secret/x@127.0.0.1:1":          "percent-encoded",
		"redis://u:secret@127.0.0.1:1?list=":      "list=NAME",
		"redis://u:secret@127.0.0.1:1?queue=q":    "a parameter other than",
		"amqp://u:secret%@127.0.0.1:1":            "percent-encoded",
		"amqp://u:secret@127.0.0.1:1?list=q":      "a parameter other than queue",
		"kafka://u:secret@127.0.0.1:1/t":          "sasl=",
		"kafka://u:secret@127.0.0.1:1?sasl=plain": "TOPIC",
	} {
		if _, err := Open(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", url, err, want)
		}
	}
}
