package formats

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/transfer"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/sim"
)

const changedFormat = "if that is meant, follow docs/formats.md"

// A set is the fixtures that were frozen together.
type set string

const latest set = Latest

// eachSet runs a test on all the fixtures that there have ever been.
func eachSet(t *testing.T, test func(*testing.T, set)) {
	for number := range made(strconv.Atoi(Latest)) {
		name := strconv.Itoa(number + 1)
		t.Run(name, func(t *testing.T) { test(t, set(name)) })
	}
}

func (f set) file(t *testing.T, name string) []byte {
	text, err := os.ReadFile(filepath.Join("testdata", string(f), name))
	must(t, err)
	return text
}

// disk copies a fixture that is a data directory.
func (f set) disk(t *testing.T, name string) *sim.Disk {
	disk := sim.NewDisk()
	must(t, disk.MkdirAll(disk.PathDir(sim.Dir), 0o700))
	found, err := vfs.Clone(vfs.Default, disk, filepath.Join("testdata", string(f), name), sim.Dir)
	if must(t, err); !found {
		t.Fatalf("there is no fixture %s", name)
	}
	return disk
}

func opened(t *testing.T, disk *sim.Disk) *site {
	s, err := openSite(disk, dayTwo)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func retold(t *testing.T, records [][]byte) *site {
	s, err := told(t.Context(), sim.NewDisk(), records)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s *site) cellMap(t *testing.T) map[string]string {
	cells, err := s.cells(t.Context())
	must(t, err)
	all := map[string]string{}
	for _, c := range cells {
		all[string(c.Name)] = string(c.Value)
	}
	return all
}

func TestDataDirectory(t *testing.T) { eachSet(t, testDataDirectory) }

func testDataDirectory(t *testing.T, f set) {
	s := opened(t, f.disk(t, "node"))
	ops := []op.Op{forMirror(op.Outbox, "", 1)}
	if s.Do(t.Context(), ops); ops[0].Err != nil || ops[0].Listing.Totals[0].SinceRestore != 2 {
		t.Errorf("the first article has not counted 2 since the restore: %+v, %v", ops[0].Listing, ops[0].Err)
	}
	s.expectAll(t)
}

// An older reckon would misread a new layout that kept the old version, so reading the old is not enough.
func TestTodaysCellsAreTheFixtures(t *testing.T) {
	frozen, today := opened(t, latest.disk(t, "node")).cellMap(t), retold(t, nil).cellMap(t)
	names := maps.Clone(frozen)
	maps.Copy(names, today)
	for name := range names {
		if frozen[name] != today[name] {
			t.Errorf("the cell %q was %.60q and is now %.60q; %s", name, frozen[name], today[name], changedFormat)
		}
	}
}

func TestTheFixtureHasEverySortOfCell(t *testing.T) {
	sorts := map[string]bool{}
	for name, value := range opened(t, latest.disk(t, "node")).cellMap(t) {
		sort := name[:1]
		switch _, incarnation := binary.Uvarint([]byte(name[1:])); sort {
		case "C":
			if sort += name[1+incarnation:][:1]; sort == "Cs" {
				sort += fmt.Sprint(value[0])
			}
		case "D":
			sort += name[9:10]
		case "K":
			sort += fmt.Sprint(value[0] & 7)
		case "M":
			sort = name
		case "O":
			sort += name[len("Oarticles\x00"):][:1]
		case "l":
			sort = name[:2]
		}
		sorts[sort] = true
	}
	const want = "CD CH CU Ca Cb Cd Ce Cf Cg Ch Cr Cs1 Cs2 Cs3 Cs4 Cv Cx Da Do Dx H K1 K2 K3 K4 " +
		"Madoptions Mexpiring:page: Mholds Mincarnation Mkeys Mkeys:coupon: Mrestored Mrules Oa Ou R le lh li ln lr ls lv lw"
	if got := strings.Join(slices.Sorted(maps.Keys(sorts)), " "); got != want {
		t.Errorf("it has\n%s, want\n%s", got, want)
	}
}

func TestTheFixtureNeedsBothItsStoreAndItsJournal(t *testing.T) {
	dir, err := pebble.Open(latest.disk(t, "node"), sim.Dir, 0, quiet)
	must(t, err)
	defer dir.Close()
	stored, err := dir.Store.Committed()
	must(t, err)
	var patches, deletions int
	must(t, dir.Journal.Read(stored+1, func(_ ledger.Position, record []byte) error {
		for change := range ledger.RecordChanges(record) {
			if change.Offset > 0 {
				patches++
			} else if len(change.Value) == 0 {
				deletions++
			}
		}
		return nil
	}))
	if stored == 0 || patches == 0 || deletions == 0 {
		t.Errorf("the store ends at %d, and the journal then has %d patches and %d deletions", stored, patches, deletions)
	}
}

func TestBackup(t *testing.T) { eachSet(t, testBackup) }

func testBackup(t *testing.T, f set) {
	disk := sim.NewDisk()
	must(t, pebble.Restore(disk, sim.Dir, bytes.NewReader(f.file(t, "backup")), quiet))
	opened(t, disk).expectAll(t)
}

func (s *site) take(t *testing.T, file []byte) (transfer.Summary, error) {
	importer := transfer.Importer{Send: func(ctx context.Context, batch []byte) (transfer.Tally, error) {
		tally, refusal := transfer.Apply(ctx, s, batch)
		if refusal != nil {
			return tally, refusal
		}
		return tally, nil
	}}
	return importer.Run(t.Context(), transfer.File(bytes.NewReader(file)))
}

func TestExports(t *testing.T) { eachSet(t, testExports) }

func testExports(t *testing.T, f set) {
	for name, check := range map[string]func(*site, *testing.T){"export.jsonl": (*site).expectCounts, "export.csv": (*site).expectNumbers} {
		t.Run(name, func(t *testing.T) {
			s := opened(t, sim.NewDisk())
			if summary, err := s.take(t, f.file(t, name)); err != nil || summary.Refused > 0 {
				t.Fatal(err, summary.Problems)
			}
			check(s, t)
		})
	}
}

func TestTodaysExportIsTheFixture(t *testing.T) {
	var today bytes.Buffer
	s := retold(t, nil)
	must(t, s.Checkpoint(t.Context()))
	must(t, transfer.ExportJSONL(t.Context(), s, &today, ""))
	// The first line has a time and a random name, and the last their checksum.
	facts := func(export []byte) []string {
		lines := strings.Split(strings.TrimSpace(string(export)), "\n")
		return slices.Sorted(slices.Values(lines[1 : len(lines)-1]))
	}
	if !slices.Equal(facts(today.Bytes()), facts(latest.file(t, "export.jsonl"))) {
		t.Errorf("the story's export has other facts than it had; %s", changedFormat)
	}
}

func (f set) records(t *testing.T) (records [][]byte) {
	for log := (format.Reader{Rest: f.file(t, "log")}); len(log.Rest) > 0; {
		records = append(records, log.Text())
	}
	return records
}

func TestLog(t *testing.T) {
	eachSet(t, func(t *testing.T, f set) { retold(t, f.records(t)).expectAll(t) })
}

func TestTodaysLogIsTheFixture(t *testing.T) {
	records := latest.records(t)
	if !reflect.DeepEqual(batches(), records) {
		t.Errorf("the story's batches are encoded otherwise than they were; %s", changedFormat)
	}

	var codes []op.Code
	for _, record := range records {
		batch, err := wire.DecodeBatch(record)
		for rest := batch.Entries; len(rest) > 0 && err == nil; {
			var o op.Op
			_, rest, err = wire.NextEntry(rest, &o)
			codes = append(codes, o.Code)
		}
		must(t, err)
	}
	slices.Sort(codes)
	// Only a hold has a Reserve, and holds are not logged.
	if got, want := fmt.Sprintf("%d", slices.Compact(codes)), "[1 2 3 4 5 6 7 8 10 11 28 29 30]"; got != want {
		t.Errorf("the log has the codes %s, want %s", got, want)
	}
}

func expectRules(t *testing.T, stored []byte) {
	found, err := config.Decode(stored)
	must(t, err)
	if want := rules().Encode(); !bytes.Equal(stored, want) || !bytes.Equal(found.Encode(), want) {
		t.Errorf("the rules were stored as\n%s and are now\n%s; %s", stored, want, changedFormat)
	}
}

func TestEdgeDirectory(t *testing.T) { eachSet(t, testEdgeDirectory) }

func testEdgeDirectory(t *testing.T, f set) {
	outbox, err := pebble.OpenOutbox(f.disk(t, "edge"), sim.Dir, quiet)
	must(t, err)
	defer outbox.Close()
	text, err := outbox.Greeting()
	must(t, err)
	var greeting wire.Greeting
	must(t, json.Unmarshal(text, &greeting))
	if expectRules(t, greeting.Rules); !reflect.DeepEqual(greeting, wire.Greet(instanceID, 3, rules())) {
		t.Errorf("the greeting is %s", text)
	}
	var records [][]byte
	var places string
	must(t, outbox.Each(func(saved relay.Saved) error {
		records, places = append(records, saved.Record), places+fmt.Sprintf("%d/%d ", saved.Partition, saved.Sequence)
		return nil
	}))
	if want := "2/1 2/2 2/3 "; places != want {
		t.Fatalf("it has the batches %s, want %s", places, want)
	}
	retold(t, records).expectAll(t)
}

func TestAVersionIsFrozenOnlyOnce(t *testing.T) {
	if err := Freeze(t.Context(), t.TempDir()); !strings.Contains(fmt.Sprint(err), "is frozen") {
		t.Errorf("got %v", err)
	}
}
