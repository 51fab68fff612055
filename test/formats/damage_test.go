package formats

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/transfer"
	"github.com/reckon/reckon/test/sim"
)

// spoiled returns a file with a bit changed, and cut short, at each of its first bytes, at some others, and near its end.
func spoiled(file []byte, first int) map[string][]byte {
	dice, all := rand.New(rand.NewPCG(1, 0)), map[string][]byte{}
	for i := range first + 50 {
		at := i
		if i >= first+40 {
			at = len(file) - 2 - (i - first - 40)
		} else if i >= first {
			at = dice.IntN(len(file) - 1)
		}
		flipped := slices.Clone(file)
		flipped[at] ^= 1 << dice.IntN(8)
		all[fmt.Sprint("changed at ", at)], all[fmt.Sprint("cut at ", at)] = flipped, file[:at]
	}
	return all
}

func TestADamagedBackupRestoresNothingOrAll(t *testing.T) {
	for fault, file := range spoiled(latest.file(t, "backup"), 30) {
		disk := sim.NewDisk()
		switch err := pebble.Restore(disk, sim.Dir, bytes.NewReader(file), quiet); {
		case err == nil:
			opened(t, disk).expectAll(t)
		case !strings.Contains(err.Error(), "damaged") && !errors.Is(err, format.ErrNewer):
			t.Errorf("%s: the error does not name the cause: %v", fault, err)
		case fmt.Sprint(made(disk.List(sim.Dir))) != "[LOCK]":
			t.Errorf("%s: it has left %s", fault, made(disk.List(sim.Dir)))
		}
	}
}

func TestADamagedExportImportsNothing(t *testing.T) {
	s, whole := opened(t, sim.NewDisk()), latest.file(t, "export.jsonl")
	files, lines := spoiled(whole, bytes.IndexByte(whole, '\n')), bytes.SplitAfter(whole, []byte("\n"))
	files["a line missing"] = slices.Concat(slices.Delete(slices.Clone(lines), 5, 6)...)
	files["a line twice"] = slices.Concat(slices.Insert(slices.Clone(lines), 5, lines[5])...)
	for fault, file := range files {
		_, err := s.take(t, file)
		if _, named := errors.AsType[*transfer.BadRow](err); !named {
			t.Errorf("%s: got %v", fault, err)
		}
	}
	s.expect(t, "0", op.Op{Code: op.KeyCount})
}

func TestADamagedBatchCountsNothing(t *testing.T) {
	s := opened(t, sim.NewDisk())
	for fault, record := range spoiled(latest.records(t)[1], 30) {
		if err := s.send(t.Context(), record); !errors.Is(err, format.ErrDamaged) {
			t.Errorf("%s: got %v", fault, err)
		}
	}
	s.expect(t, "0", op.Op{Code: op.KeyCount})
}
