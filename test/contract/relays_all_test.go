//go:build all

package contract

import "testing"

func TestRelaysOfAServerOnEveryFront(t *testing.T) { play(t, serverRelayModes(everyFront)...) }
