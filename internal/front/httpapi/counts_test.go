package httpapi

import (
	"strings"
	"testing"
)

func TestStrangersReadOnlySoManyKeysAndEachOnce(t *testing.T) {
	s := start(t, Options{Gate: publicGate(t)})
	const twice = "GET /v1/counts?key=open:1&key=open:1"
	s.refuse(400, "only once", twice, "")
	s.refuse(413, "the limit without a token is 500", "GET /v1/counts?"+strings.Repeat("key=open:1&", maxPublicKeys+1), "")
	s.expect(`{"counts":[{"key":"open:1","value":0},{"key":"open:1","value":0}]}`, twice, "", asAdmin)
	s.expect(`{"counts":[{"key":"open:1","value":0},{"key":"open:2","value":0}]}`, "GET /v1/counts?key=open:1&key=open:2", "")
}
