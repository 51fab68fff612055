package kafka

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for text, topic := range map[string]string{
		"127.0.0.1:1":                                         "reckon",
		"127.0.0.1:1, [::1]:2":                                "reckon",
		"kafka://127.0.0.1:1,127.0.0.1:2/":                    "reckon",
		"kafka://127.0.0.1:1/likes.v2?tls=true":               "likes.v2",
		"kafka://me:a%40b@127.0.0.1:1?sasl=plain":             "reckon",
		"kafka://me:a/b?c@d@127.0.0.1:1/t?sasl=scram-sha-512": "t",
	} {
		if a, err := parseAddress(text); err != nil || a.topic != topic {
			t.Errorf("%s: topic %q, %v; want %q", text, a.topic, err, topic)
		}
	}
}

func TestBadAddressesAreExplainedWithoutThePassword(t *testing.T) {
	const base = "kafka://me:hunter2@127.0.0.1:1"
	for text, want := range map[string]string{
		"":                               "broker 1 is not HOST:PORT",
		"127.0.0.1:1,127.0.0.1":          "broker 2 is not HOST:PORT",
		"127.0.0.1:70000":                "broker 1 is not HOST:PORT",
		"kafka://me:hunter2":             "broker 1 is not HOST:PORT",
		"me:hunter2@127.0.0.1:1":         "starts with kafka://",
		"redis://me:hunter2@127.0.0.1:1": "starts with kafka://",
		"kafka://127.0.0.1:1?sasl=plain": "needs user:pass@",
		"kafka://me:hunter2%@127.0.0.1:1?sasl=plain": "%25",
		base:                                             "needs sasl=plain",
		base + "?sasl=gssapi":                            "needs sasl=plain",
		base + "/a/b":                                    "topic's name",
		base + "?password=hunter2":                       `unknown parameter "password"`,
		base + "?sasl=plain&sasl=plain":                  "takes one value",
		base + "?sasl=%zz":                               "percent-encoded",
		base + "?sasl=plain&tls=yes":                     "true or false",
		base + "?sasl=plain&ca=x":                        "need tls=true",
		base + "?sasl=plain&tls=true&ca=absent.pem":      "absent.pem",
		base + "?sasl=plain&tls=true&ca=address.go":      "no PEM certificate",
		base + "?sasl=plain&tls=true&cert=x":             "go together",
		base + "?sasl=plain&tls=true&cert=absent&key=no": "cert and key: ",
	} {
		_, err := Open(Options{Address: text})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", text, err, want)
		}
	}
}
