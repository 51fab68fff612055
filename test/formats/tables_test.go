//go:build external

package formats

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/mirror"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/test/harness"
	"github.com/reckon/reckon/test/sim"
)

// A database is a server's, with the fixture that suits it.
type database struct {
	product
	server *harness.Database
}

func TestTables(t *testing.T) {
	for _, p := range slices.Concat(products, slowProducts) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			d := database{p, harness.DatabaseFor(t, p.start)}
			eachSet(t, d.testFixture)
			t.Run("today's are the fixture's", d.testTodaysColumns)
			t.Run("newer", d.testNewer)
			t.Run("damaged", d.testDamaged)
		})
	}
}

func (d database) load(t *testing.T, f set) (url string) {
	url, err := d.server.NewDatabase()
	must(t, err)
	must(t, execute(t.Context(), url, strings.Split(strings.TrimSuffix(string(f.file(t, d.fixture)), statementEnd), statementEnd)...))
	return url
}

func tablesAt(t *testing.T, url string) *sql.DB {
	db, err := openTables(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// siteOf returns a single node that has a database's cells.
func siteOf(t *testing.T, db *sql.DB) *site {
	var cells []cell.Cell
	must(t, db.EachCell(t.Context(), []sql.Space{cellSpace}, func(_ sql.Space, c cell.Cell) error {
		cells = append(cells, c)
		return nil
	}))
	disk := sim.NewDisk()
	dir, err := pebble.Open(disk, sim.Dir, 0, quiet)
	must(t, err)
	must(t, errors.Join(dir.Store.Write(sorted(cells)), dir.Close()))
	return opened(t, disk)
}

func selected(t *testing.T, url, text string) string {
	rows, err := query(t.Context(), url, text)
	must(t, err)
	return fmt.Sprintf("%s", rows)
}

func (d database) testFixture(t *testing.T, f set) {
	url := d.load(t, f)
	db := tablesAt(t, url)
	found, _, err := db.Instance(t.Context())
	must(t, err)
	if expectRules(t, found.Rules); !reflect.DeepEqual(found, instance) {
		t.Errorf("the instance is %+v", found)
	}
	heads, err := db.Heads(t.Context())
	stored := heads[cellSpace]
	if stored.WrittenAt = (time.Time{}); err != nil || len(heads) != 3 || stored != head {
		t.Errorf("the heads are %+v, %v", heads, err)
	}
	if got := selected(t, url, "SELECT name, value FROM reckon_counters WHERE name IN ('plain', 'negative', 'hash') ORDER BY 1"); got != "[[negative -8] [plain 42]]" {
		t.Errorf("the view has %s", got)
	}
	s := siteOf(t, db)
	s.expectBookkeeping(t)
	s.expectCounts(t)

	// The mirror overwrites the first article only if it knows the row's count for its own.
	s = siteOf(t, db)
	s.expect(t, "10", sim.Add("article:1", 3))
	must(t, s.mirrorUntil(t.Context(), url, 10))
	if got := selected(t, url, "SELECT id, views FROM articles ORDER BY id"); got != "[[1 10] [2 500] [4 9] [5 70]]" {
		t.Errorf("the articles are %s", got)
	}
}

func (d database) testTodaysColumns(t *testing.T) {
	today, err := d.server.NewDatabase()
	must(t, err)
	must(t, fillTables(t.Context(), today))
	schema := "DATABASE()"
	if isPostgres(today) {
		schema = "current_schema()"
	}
	// The table of the schema's versions is the library's.
	columns := `SELECT table_name, column_name, data_type, is_nullable, COALESCE(character_maximum_length, 0) FROM information_schema.columns
		WHERE table_name <> 'reckon_schema' AND table_schema = ` + schema + " ORDER BY table_name, ordinal_position"
	if got, want := selected(t, today, columns), selected(t, d.load(t, latest), columns); got != want || !strings.Contains(got, "reckon_cells") {
		t.Errorf("the columns are\n%s and were\n%s; %s", got, want, changedFormat)
	}
}

func (d database) testNewer(t *testing.T) {
	url := d.load(t, latest)
	db := tablesAt(t, url)
	name := []byte("Kplain")
	setCell(t, url, name, newer.Sealed(name, []byte("anything")))
	must(t, execute(t.Context(), url, "INSERT INTO reckon_schema (version_id, is_applied) VALUES (2, TRUE)", "UPDATE reckon_mirrors SET format = 2"))
	var before, after strings.Builder
	must(t, dump(t.Context(), url, &before))

	_, _, err := db.Read(t.Context(), cellSpace, cell.Query{Names: [][]byte{name}})
	expectNewer(t, err, "the cell")
	_, err = openTables(t.Context(), url)
	expectNewer(t, err, "its schema")
	mirrors, err := mirror.Open(t.Context(), []*config.Mirror{mirrorAt(url)}, quiet)
	must(t, err)
	mirrors.Serve(retold(t, nil))
	sim.Eventually(t, "the mirror has a problem", func() bool { return mirrors.Status()[0].Problem != "" })
	expectNewer(t, errors.New(mirrors.Status()[0].Problem), "the mirror's state in reckon_mirrors")
	mirrors.Close()

	if must(t, dump(t.Context(), url, &after)); after.String() != before.String() {
		t.Error("the database was changed")
	}
}

func setCell(t *testing.T, url string, name, value []byte) {
	must(t, execute(t.Context(), url, fmt.Sprint("UPDATE reckon_cells SET value = ", bytesLiteral(url, value), " WHERE name = ", bytesLiteral(url, name))))
}

func (d database) testDamaged(t *testing.T) {
	url := d.load(t, latest)
	db, name := tablesAt(t, url), []byte("Kplain")
	whole := format.Cell.Sealed(name, []byte{1, 84})
	for _, value := range [][]byte{{}, whole[:2], whole[1:], append([]byte{1, 86}, whole[2:]...), format.Cell.Sealed([]byte("Kother"), whole[:2])} {
		setCell(t, url, name, value)
		for _, q := range []cell.Query{{Names: [][]byte{name}}, {Spans: []cell.Span{{From: []byte("K"), To: []byte("L"), Limit: 99}}}} {
			if _, _, err := db.Read(t.Context(), cellSpace, q); !strings.Contains(fmt.Sprint(err), "4b706c61696e in hex: the cell is damaged") {
				t.Errorf("%x gave %v", value, err)
			}
		}
	}
}
