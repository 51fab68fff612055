//go:build external

package sql_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
)

// awkward holds texts that a collation would merge, or that quoting or an encoding could harm.
var awkward = []string{
	"", "a", "A", "a ", "a  ", "a\x00", "\x00", "\x00\x00", "\xff", "\xff\xff", "😀", "😁", "é", "e", "e\u0301", "ß", "ss",
	"'", `"`, `\`, `\'`, "\xbf'", "?", "$1", "%", "_", ";", "\n", "\x1a", "'); DROP TABLE reckon_cells; --", "NULL", "{a,b}",
	strings.Repeat("x", 1022), strings.Repeat("x", 1022) + "\x00", strings.Repeat("x", 1022) + "y", strings.Repeat("\x00", 1023),
}

// A model is what a space should hold.
type model map[string]string

func (m model) apply(changes cell.Sorted) {
	for c := range changes.All() {
		if m[string(c.Name)] = string(c.Value); len(c.Value) == 0 {
			delete(m, string(c.Name))
		}
	}
}

func (m model) verify(tb testing.TB, query cell.Query, answer cell.Answer) {
	tb.Helper()
	for i, name := range query.Names {
		if got, want := string(answer.Values[i]), m[string(name)]; got != want {
			tb.Fatalf("%.40q is %.40q, want %.40q", name, got, want)
		}
	}
	sorted := slices.Sorted(maps.Keys(m))
	for i, span := range query.Spans {
		var want cell.Page
		for _, name := range sorted {
			if name < string(span.From) || name >= string(span.To) {
				continue
			}
			if len(want.Cells) == span.Limit {
				want.Next = []byte(name)
				break
			}
			want.Cells = append(want.Cells, cell.Cell{Name: []byte(name), Value: []byte(m[name])})
		}
		same := func(a, b cell.Cell) bool { return bytes.Equal(a.Name, b.Name) && bytes.Equal(a.Value, b.Value) }
		if got := answer.Pages[i]; !slices.EqualFunc(got.Cells, want.Cells, same) || !bytes.Equal(got.Next, want.Next) {
			tb.Fatalf("%.40q to %.40q, limit %d: got %d cells and next %.40q, want %d and %.40q",
				span.From, span.To, span.Limit, len(got.Cells), got.Next, len(want.Cells), want.Next)
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) text() string { return awkward[d.IntN(len(awkward))] }

func (d dice) name() []byte { return []byte("Cc"[d.IntN(2):][:1] + d.text()) }

func (d dice) changes() cell.Sorted {
	var list cell.List
	for range d.IntN(12) {
		var value []byte
		if d.IntN(3) > 0 {
			value = []byte(d.text())
		}
		list = list.Append(d.name(), value)
	}
	return cell.Sort(list)
}

func (d dice) query() (query cell.Query) {
	for range d.IntN(20) {
		query.Names = append(query.Names, d.name())
	}
	for range d.IntN(4) {
		span := cell.Span{From: d.name(), To: d.name(), Limit: []int{0, 1, 5, math.MaxInt}[d.IntN(4)]}
		if d.IntN(2) == 0 {
			span.From = cell.After(span.From) // which may be longer than any name
		}
		query.Spans = append(query.Spans, span)
	}
	return query
}

func TestReadsAndWritesAgreeWithAMap(t *testing.T) {
	onEach(t, func(f fixture) {
		ctx, db, d := f.Context(), f.open(), dice{rand.New(rand.NewPCG(1, 2))}
		models, heads := map[sql.Space]model{sql.Strong: {}, 0: {}, 1: {}}, map[sql.Space]sql.Head{}
		for range 200 {
			space := sql.Strong + sql.Space(d.IntN(len(models)))
			tx, draft := f.lock(db, space), maps.Clone(models[space])
			for range d.IntN(3) {
				changes := d.changes()
				check(f, tx.Write(ctx, changes))
				if draft.apply(changes); d.IntN(2) == 0 {
					query := d.query()
					answer, err := tx.Read(ctx, query)
					check(f, err)
					draft.verify(f, query, answer)
				}
			}
			if d.IntN(5) > 0 {
				next := sql.Head{Position: wire.Position{Offset: d.Int64(), Epoch: d.Int32()}, Time: d.Int64(), Commit: d.Uint64(), Rules: d.Int64()}
				check(f, tx.Commit(ctx, next))
				models[space], heads[space] = draft, next
			}
			tx.Rollback()

			query := d.query()
			head, answer, err := db.Read(ctx, space, query)
			check(f, err)
			models[space].verify(f, query, answer)
			want, written := heads[space]
			if want.WrittenAt = head.WrittenAt; head != want || head.WrittenAt.IsZero() == written {
				f.Fatalf("the head is %+v, want %+v", head, want)
			}
		}
	})
}

// Each of these is more than MariaDB takes in one request, once it is escaped.
func TestLargeWritesAndReads(t *testing.T) {
	onEach(t, func(f fixture) {
		db, m := f.open(), model{}
		var written, deleted cell.List
		query := cell.Query{Spans: []cell.Span{{From: []byte("A"), To: []byte("z"), Limit: 5000}}}
		for i := range 9000 {
			name := fmt.Appendf(make([]byte, 0, 1024), "c%d", i)[:1024]
			written, query.Names = written.Append(name, []byte(strconv.Itoa(i))), append(query.Names, name)
			if i%4 == 0 {
				deleted = deleted.Append(name, nil)
			}
			if i%9 == 0 {
				query.Spans = append(query.Spans, cell.Span{From: name, To: cell.After(name), Limit: 1})
			}
		}
		for _, name := range []string{"v1", "v2", "v3"} {
			written, query.Names = written.Append([]byte(name), make([]byte, 3<<20)), append(query.Names, []byte(name))
		}
		for _, changes := range []cell.Sorted{cell.Sort(written), cell.Sort(deleted)} {
			f.store(db, 0, changes)
			m.apply(changes)
		}
		_, answer, err := db.Read(f.Context(), 0, query)
		check(f, err)
		m.verify(f, query, answer)
	})
}

func TestANameThatIsTooLongFailsItsWholeTransaction(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		tx := f.lock(db, 0)
		check(f, tx.Write(f.Context(), cells("ca", "1")))
		err := tx.Write(f.Context(), cells(strings.Repeat("c", 1025), "1"))
		if err == nil || !strings.Contains(err.Error(), "1024") || tx.Commit(f.Context(), tx.Head) == nil {
			f.Fatalf("Write gave %v, or Commit went through", err)
		}
		f.wantValue(db, 0, "")
	})
}

func TestWriteToChangesAnotherSpaceInTheSameTransaction(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		f.store(db, 0, cells("ca", "1"))
		tx := f.lock(db, 0)
		check(f, tx.WriteTo(f.Context(), 1, cells("ca", "1")))
		check(f, tx.Write(f.Context(), cells("ca", "")))
		f.wantValue(db, 1, "")
		check(f, tx.Commit(f.Context(), tx.Head))
		f.wantValue(db, 0, "")
		f.wantValue(db, 1, "1")
	})
}

func TestHeadAndCellsComeFromOneSnapshot(t *testing.T) {
	onEach(t, func(f fixture) {
		ctx, db := f.Context(), f.open()
		// So many names take two round trips, with a commit free to fall between them.
		query := names("ca")
		for i := range 4000 {
			query.Names = append(query.Names, fmt.Appendf(nil, "m%d", i))
		}
		query.Names = append(query.Names, []byte("cz"))
		query.Spans = []cell.Span{{From: []byte("cz"), To: []byte("d"), Limit: 1}}
		verify := func(head sql.Head, answer cell.Answer) {
			value := strconv.FormatInt(head.Position.Offset, 10)
			model{"ca": value, "cz": value}.verify(f, query, answer)
		}
		check(f, f.increment(db))
		snapshot, err := db.Snapshot(ctx, sql.Strong)
		check(f, err)
		defer snapshot.Rollback()

		const last = 200
		wait := inBackground(func() (err error) {
			for i := 1; i < last && err == nil; i++ {
				err = f.increment(db)
			}
			return err
		})
		for range 20 {
			head, answer, err := db.Read(ctx, sql.Strong, query)
			check(f, err)
			verify(head, answer)
		}
		check(f, wait())
		answer, err := snapshot.Read(ctx, query)
		check(f, err)
		verify(snapshot.Head, answer)
	})
}

func TestCountersCanBeReadWithAPlainSelect(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		f.store(db, 0, cells("cviews", "1", "cViews", "-9223372036854775808", "cviews  x", "3", "cgone", "4", "cwas", "5", "sset", "6"))
		f.store(db, 0, cells("cviews", "7", "cgone", "", "cwas", "no counter"))
		f.store(db, sql.Strong, cells("c😀é", "9223372036854775807", "c\xff\x00", "8"))
		want := map[string]int64{"views": 7, "Views": math.MinInt64, "views  x": 3, "😀é": math.MaxInt64, f.pick("\xff\x00", `\377\000`): 8}

		plain, got := f.plain(), map[string]int64{}
		rows, err := plain.Query("SELECT name, value FROM reckon_counters")
		check(f, err)
		defer rows.Close()
		for rows.Next() {
			var name string
			var value int64
			check(f, rows.Scan(&name, &value))
			got[name] = value
		}
		if check(f, rows.Err()); !maps.Equal(got, want) {
			f.Errorf("the view holds %v, want %v", got, want)
		}
		var sum int64
		if err := plain.QueryRow("SELECT SUM(value) FROM reckon_counters WHERE name = 'views'").Scan(&sum); err != nil || sum != 7 {
			f.Errorf("views is %d, %v", sum, err)
		}
	})
}
