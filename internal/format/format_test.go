package format

import (
	"errors"
	"slices"
	"testing"
)

func TestASealTellsDamageFromANewerVersion(t *testing.T) {
	name := []byte("Kviews")
	for _, body := range []string{"", "\x01\x54"} {
		sealed := Cell.Sealed(name, []byte(body))
		if got, err := Cell.Unseal(name, sealed); string(got) != body || err != nil {
			t.Errorf("%q came back as %q, %v", body, got, err)
		}
		spoiled := map[string][2][]byte{"another name": {[]byte("Klikes"), sealed}}
		for i := range sealed {
			spoiled[string(sealed[:i])] = [2][]byte{name, sealed[:i]}
			for bit := range 8 {
				flipped := slices.Clone(sealed)
				flipped[i] ^= 1 << bit
				spoiled[string(flipped)] = [2][]byte{name, flipped}
			}
		}
		for what, c := range spoiled {
			if _, err := Cell.Unseal(c[0], c[1]); !errors.Is(err, ErrDamaged) {
				t.Errorf("%q gave %v", what, err)
			}
		}
	}
	_, err := Cell.Unseal(name, Format{Version: 2}.Sealed(name, []byte("x")))
	if want := "the cell has format version 2, and this reckon reads version 1: use a newer reckon"; !errors.Is(err, ErrNewer) || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
