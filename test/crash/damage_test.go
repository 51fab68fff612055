package crash

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/standalone"
	store "github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/test/sim"
)

// A tree is the files of a data directory, by their paths within it.
type tree map[string][]byte

func treeOf(t *testing.T, disk *sim.Disk) tree {
	files := tree{}
	for dirs := []string{""}; len(dirs) > 0; dirs = dirs[1:] {
		names, err := disk.List(sim.Dir + dirs[0])
		must(t, err)
		for _, name := range names {
			path := dirs[0] + "/" + name
			info, err := disk.Stat(sim.Dir + path)
			if must(t, err); info.IsDir() {
				dirs = append(dirs, path)
			} else if name != "LOCK" {
				file, err := disk.Open(sim.Dir + path)
				must(t, err)
				files[path], err = io.ReadAll(file)
				must(t, errors.Join(err, file.Close()))
			}
		}
	}
	return files
}

func (files tree) disk(t *testing.T) *sim.Disk {
	disk := sim.NewDisk()
	must(t, disk.MkdirAll(sim.Dir, 0o700))
	for path, content := range files {
		must(t, disk.MkdirAll(disk.PathDir(sim.Dir+path), 0o700))
		file, err := disk.Create(sim.Dir+path, vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = file.Write(slices.Clone(content))
		must(t, errors.Join(err, file.Close()))
	}
	return disk
}

// with returns a copy in which the files with a prefix are those of another tree.
func (files tree) with(prefix string, other tree) tree {
	mixed := maps.Clone(files)
	maps.DeleteFunc(mixed, func(path string, _ []byte) bool { return strings.HasPrefix(path, prefix) })
	for path, content := range other {
		if strings.HasPrefix(path, prefix) {
			mixed[path] = content
		}
	}
	return mixed
}

// spoiled returns the tree with one fault, in many ways: each file is deleted,
// cut short and has bytes changed, and each part is missing or comes from another tree.
func (files tree) spoiled(seed uint64, parts []string, others map[string]tree) map[string]tree {
	dice, all := rand.New(rand.NewPCG(seed, 0)), map[string]tree{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		all[path+" deleted"] = files.with(path, nil)
		content := files[path]
		if len(content) == 0 {
			continue
		}
		places := []int{0, len(content) - 1, max(len(content)-20, 0)}
		for range 5 {
			places = append(places, dice.IntN(len(content)))
		}
		for _, at := range places {
			flipped := slices.Clone(content)
			flipped[at] ^= 1 << dice.IntN(8)
			all[fmt.Sprint(path, " changed at ", at)] = files.with(path, tree{path: flipped})
			all[fmt.Sprint(path, " cut at ", at)] = files.with(path, tree{path: content[:at]})
		}
	}
	for _, part := range parts {
		all[part+" deleted"] = files.with(part, nil)
		for name, other := range others {
			all[part+" from "+name] = files.with(part, other)
		}
	}
	return all
}

// A reading is what came of opening a directory and reading all of it.
type reading struct {
	refused bool
	err     error
	// wrong describes what was read without an error, unless that was right.
	wrong string
}

// expectRightOrRefused spoils a tree in each way, for each seed.
func expectRightOrRefused(t *testing.T, intact tree, parts []string, others map[string]tree, read func(*sim.Disk) reading) {
	if r := read(intact.disk(t)); r != (reading{}) {
		t.Fatalf("with no damage: %+v", r)
	}
	var right, refused, failed int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		for fault, files := range intact.spoiled(seed, parts, others) {
			disk := files.disk(t)
			switch r := read(disk); {
			case r.wrong != "":
				t.Errorf("seed %d, %s: no error, and wrong counts:\n%s", seed, fault, r.wrong)
			case r.err == nil:
				right++
			case !strings.Contains(r.err.Error(), "restore the whole of it"):
				t.Errorf("seed %d, %s: the error does not say what to do: %v", seed, fault, r.err)
			case !r.refused:
				failed++
			case !maps.EqualFunc(treeOf(t, disk), files, bytes.Equal):
				t.Errorf("seed %d, %s: the directory was changed and then refused: %v", seed, fault, r.err)
			default:
				refused++
			}
		}
	}
	t.Logf("%d faults did no harm, %d stopped the start, and %d failed later", right, refused, failed)
	if right == 0 || refused == 0 {
		t.Error("there must be some of the first two kinds")
	}
}

// livesOfANode returns a data directory as it was after each of three runs, and while the last one ran.
// Its journal has been trimmed, so the store is needed, and its last writes are only in the journal.
func livesOfANode(t *testing.T) (stopped []tree, killed tree, want sim.Keys) {
	disk, want := sim.NewDisk(), sim.Keys{}
	for life := range 3 {
		var cells ledger.Store
		options := sim.Roomy(disk)
		options.OnOpen = func(_ *ledger.Ledger, s ledger.Store) { cells = s }
		n := sim.Open(t, options)
		for i := range 40 {
			name := sim.LongKey("long:", 10*life+i%25)
			want[name] = sim.Key{Kind: op.Counter, Value: want[name].Value + int64(i+1)}
			if expect(t, n, sim.Add(name, int64(i+1)), value(want[name].Value)); i%15 == 14 {
				must(t, n.Checkpoint(t.Context()))
			}
		}
		stored, err := cells.Committed()
		killed = treeOf(t, disk.AfterPowerLoss(100, 0))
		if must(t, errors.Join(err, n.Close())); life == 1 {
			trim(t, disk, stored)
		}
		stopped = append(stopped, treeOf(t, disk))
	}
	return stopped, killed, want
}

func TestADamagedDataDirectoryNeverGivesAWrongCount(t *testing.T) {
	stopped, killed, want := livesOfANode(t)
	others := map[string]tree{"the first run": stopped[0], "the second run": stopped[1]}
	for name, intact := range map[string]tree{"stopped": stopped[2], "killed": killed} {
		t.Run(name, func(t *testing.T) {
			expectRightOrRefused(t, intact, []string{"/store/", "/journal/"}, others, func(disk *sim.Disk) (r reading) {
				n, err := standalone.Open(sim.Roomy(disk))
				if err != nil {
					// Damage within a table shows only when the ledger reads that part of it.
					return reading{refused: !strings.Contains(err.Error(), "read the store") && !strings.Contains(err.Error(), "replay"), err: err}
				}
				got, err := sim.Observe(n)
				if r.err = errors.Join(err, n.Close()); err == nil {
					r.wrong = got.Diff(want)
				}
				return r
			})
		})
	}
}

func TestAnotherNodesStoreOrJournalIsRefused(t *testing.T) {
	ours, _, _ := livesOfANode(t)
	theirs, _, _ := livesOfANode(t)
	expectRefusal(t, ours[2].with("/store/", theirs[2]).disk(t), "not of one node")
}

func TestWithoutItsLabelANodeStartsOnWhatIsLeft(t *testing.T) {
	stopped, _, _ := livesOfANode(t)
	older := stopped[1].with("/LABEL", stopped[2])
	expectRefusal(t, older.disk(t), "delete "+sim.Dir+"/LABEL, to start without them")
	if keys := sim.Open(t, sim.Roomy(older.with("/LABEL", nil).disk(t))).Status().Keys; keys != 35 {
		t.Errorf("it has %d keys, want 35", keys)
	}
}

func TestADamagedEdgeDirectoryNeverLosesABatchInSilence(t *testing.T) {
	logger := slog.New(slog.DiscardHandler)
	contents := func(outbox *store.Outbox) (string, error) {
		text, err := outbox.Greeting()
		err = errors.Join(err, outbox.Each(func(saved relay.Saved) error {
			text = fmt.Appendf(text, " %d=%s", saved.Sequence, saved.Record)
			return nil
		}))
		return string(text), err
	}
	disk, trees := sim.NewDisk(), map[string]tree{}
	var want string
	for life := range int64(3) {
		outbox, err := store.OpenOutbox(disk, sim.Dir, logger)
		must(t, err)
		must(t, outbox.SetGreeting(fmt.Append(nil, "greeting ", life)))
		for i := 10 * life; i < 10*life+15; i++ {
			must(t, outbox.Save([]relay.Saved{{Sequence: i, Record: fmt.Append(nil, life, i)}, {Sequence: i / 3}}))
		}
		want, err = contents(outbox)
		trees["killed"] = treeOf(t, disk.AfterPowerLoss(100, 0))
		must(t, errors.Join(err, outbox.Close()))
		trees["an earlier run"], trees["stopped"] = trees["stopped"], treeOf(t, disk)
	}
	for _, name := range []string{"stopped", "killed"} {
		t.Run(name, func(t *testing.T) {
			expectRightOrRefused(t, trees[name], []string{"/outbox/"}, trees, func(disk *sim.Disk) (r reading) {
				outbox, err := store.OpenOutbox(disk, sim.Dir, logger)
				if err != nil {
					return reading{refused: true, err: err}
				}
				got, err := contents(outbox)
				if r.err = errors.Join(err, outbox.Close()); err == nil && got != want {
					r.wrong = got
				}
				return r
			})
		})
	}
}

// trim drops a journal's first records, as a node does only once they are large.
func trim(t *testing.T, disk *sim.Disk, before ledger.Position) {
	edit(t, disk, "journal", func(db *pebble.DB) error {
		return db.DeleteRange([]byte("j"), binary.BigEndian.AppendUint64([]byte("j"), uint64(before)), pebble.Sync)
	})
}

// closedNode returns the disk of a node that was filled and closed, and what it held.
func closedNode(t *testing.T, options func(*sim.Disk) standalone.Options) (*sim.Disk, sim.Keys) {
	t.Helper()
	disk := sim.NewDisk()
	n := sim.Open(t, options(disk))
	keys := fill(t, n, 1000)
	must(t, n.Close())
	return disk, keys
}

func expectRefusal(t *testing.T, disk *sim.Disk, advice string) {
	t.Helper()
	for range 2 { // the first attempt must not paper over the fault for the second
		n, err := standalone.Open(sim.Roomy(disk))
		if err == nil {
			defer n.Close()
			t.Fatalf("the node started, with %d keys", n.Status().Keys)
		}
		if !strings.Contains(err.Error(), advice) {
			t.Fatalf("the error does not say %q: %v", advice, err)
		}
	}
}

func TestMissingDirectory(t *testing.T) {
	for name, options := range map[string]func(*sim.Disk) standalone.Options{"before a checkpoint": sim.Roomy, "after checkpoints": sim.Cramped} {
		t.Run("journal "+name, func(t *testing.T) {
			disk, _ := closedNode(t, options)
			must(t, disk.RemoveAll(sim.Dir+"/journal"))
			expectRefusal(t, disk, "restore")
		})
		t.Run("store "+name+", while the journal is whole", func(t *testing.T) {
			disk, want := closedNode(t, options)
			must(t, disk.RemoveAll(sim.Dir+"/store"))
			expectKeys(t, sim.Open(t, options(disk)), want)
		})
	}
	t.Run("store, once the journal is trimmed", func(t *testing.T) {
		disk, _ := closedNode(t, sim.Cramped)
		trim(t, disk, 2)
		must(t, disk.RemoveAll(sim.Dir+"/store"))
		expectRefusal(t, disk, "restore")
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	for _, part := range []string{"store", "journal"} {
		t.Run(part, func(t *testing.T) {
			disk, _ := closedNode(t, sim.Cramped)
			edit(t, disk, part, func(db *pebble.DB) error { return db.Set([]byte("\x00format"), []byte("999"), pebble.Sync) })
			expectRefusal(t, disk, "format version 999")
			expectRefusal(t, disk, "newer")
		})
	}
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func edit(t *testing.T, disk *sim.Disk, part string, change func(*pebble.DB) error) {
	t.Helper()
	db, err := pebble.Open(sim.Dir+"/"+part, &pebble.Options{FS: disk, Logger: quiet{pebble.DefaultLogger}})
	must(t, err)
	must(t, errors.Join(change(db), db.Close()))
}
