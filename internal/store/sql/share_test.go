//go:build external

package sql_test

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/internal/store/sql"
)

func TestReadsThatShareATransactionEachGetTheirOwnSpace(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		f.store(db, 0, cells("Ca", "0"))
		f.store(db, 1, cells("Ca", "1"))
		check(f, together(100, func(i int) error {
			_, answer, err := db.ReadShared(f.Context(), sql.Space(i%2), names("Cmissing", "Ca"))
			if err == nil && (len(answer.Values[0]) > 0 || string(answer.Values[1]) != fmt.Sprint(i%2)) {
				err = fmt.Errorf("space %d has %q", i%2, answer.Values)
			}
			return err
		})())
	})
}
