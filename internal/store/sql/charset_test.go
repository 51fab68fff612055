//go:build external

package sql_test

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

// In GBK a backslash can be the second half of a character, so the driver's escapes mean something else there.
func TestNamesAreBytesOnAServerThatImposesItsCharacterSet(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, harness.DatabaseFor(t, harness.StartMariaDB, "--character-set-server=gbk", "--skip-character-set-client-handshake"))
	db := f.open()
	for _, name := range []string{"C中's", "C中\n", "C中\x00"} {
		f.store(db, 0, cells(name, "7"))
		if _, answer, err := db.Read(f.Context(), 0, names(name)); err != nil || string(answer.Values[0]) != "7" {
			t.Errorf("%q reads as %q, %v", name, answer.Values, err)
		}
	}
}
