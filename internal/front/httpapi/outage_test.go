package httpapi

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

const asAdmin = "Authorization: Bearer root"

// publicGate makes the keys under "open:" public, and has the token "shop" for those alone.
func publicGate(t *testing.T) *access.Gate {
	const file = "[[rule]]\nprefix = 'open:'\npublic = true\n[[token]]\nname = 'shop'\nsecret = 'shop'\naccess = 'read'\nprefixes = ['open:']"
	rules, err := config.Parse("rules", []byte(file))
	check(t, err)
	gate, err := access.NewGate(access.Policy{Admin: "root", Config: rules})
	check(t, err)
	return gate
}

func TestStrangersAreNotToldWhatIsBehindAnOutage(t *testing.T) {
	const host = "db.internal:3306"
	s := startBroken(t, op.Errorf(op.Unavailable, "dial %s", host), Options{Gate: publicGate(t)})
	for _, line := range []string{"GET /v1/counts?key=open:1", "GET /readyz"} {
		s.refuse(503, host, line, "", asAdmin)
		if got := s.refuse(503, `"code":"unavailable"`, line, ""); strings.Contains(got.body, host) {
			t.Errorf("%s without a token got %s", line, got.body)
		}
	}
	s.refuse(503, errOutageUntold.Detail, "GET /readyz", "", "Authorization: Bearer shop")
}
