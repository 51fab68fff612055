//go:build external

package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

// synced returns a site whose articles have taken some views from some commands.
func synced(t *testing.T, views string, commands ...string) *site {
	s := onOneDatabase(t)
	s.articles(len(strings.Fields(views)))
	s.start()
	s.do(commands...)
	s.awaitViews(views)
	return s
}

// backUp returns how to put the backup in place of a stopped server's data.
func (s *site) backUp() (restore func()) {
	backup := filepath.Join(s.t.TempDir(), "backup")
	s.run("backup", backup)
	return func() {
		check(s.t, os.RemoveAll(s.server.Data))
		s.run("restore", backup, "--data", s.server.Data)
	}
}

func (s *site) settleLeaving(held int, keep string) {
	s.t.Helper()
	if out, err := s.try("mirror", "settle", "views", "--keep", keep); err == nil || !strings.Contains(out, fmt.Sprint(held, " are still held")) {
		s.t.Fatalf("got %v: %s; want %d rows to stay held", err, out, held)
	}
}

func TestAnEmptiedReckonLowersNoRow(t *testing.T) {
	s := synced(t, "100 200", "MSET a:1 100 a:2 200")

	s.start()
	s.do("INCRBY a:1 101")
	s.awaitStatus(`2 rows not written \(unknown\), such as a:1: the row has 100, and reckon 101`)
	s.expect(s.query(allViews), "100 200")
	s.run("mirror", "settle", "views", "--keep", "both")
	s.awaitViews("201 200")
	s.expect(s.do("GET a:2"), "200")
}

func TestARestoredReckonLowersNoRow(t *testing.T) {
	s := synced(t, "100 200 0", "MSET a:1 100 a:2 200")
	restore := s.backUp()
	s.do("INCRBY a:1 50", "INCRBY a:3 5")
	s.awaitViews("150 200 5")

	s.server.Kill()
	restore()
	s.restart()
	s.awaitProblems("1=restored 3=restored")
	// Catching up with the row proves nothing.
	s.do("INCRBY a:1 50", "DECR a:2")
	s.awaitViews("150 199 5")
	s.awaitStatus("the row has 150, and reckon 150")
	s.run("mirror", "settle", "views", "--keep", "both")
	s.awaitViews("200 199 5")
	s.expect(s.do("GET a:3"), "5")
}

func TestWhatIsCountedBetweenARestoreAndASyncIsKept(t *testing.T) {
	s := synced(t, "100 200", "MSET a:1 100 a:2 200")
	restore := s.backUp()
	s.do("INCRBY a:1 50", "INCRBY a:2 5")
	s.awaitViews("150 205")

	check(t, s.server.Terminate())
	restore()
	s.sql("RENAME TABLE reckon_mirror_rows TO away", "CREATE TABLE reckon_mirror_rows (broken INT)") // no sync can end
	s.restart()
	s.do("INCRBY a:1 3", "INCRBY a:1 4", "INCRBY a:2 5")
	s.sql("RENAME TABLE reckon_mirror_rows TO broken, away TO reckon_mirror_rows")
	s.awaitProblems("1=restored 2=restored")
	s.run("mirror", "settle", "views", "--keep", "both")
	s.awaitViews("157 210")
}

func TestARestoredDatabaseIsBroughtUpToDate(t *testing.T) {
	s := synced(t, "10", "SET a:1 10")
	s.server.Kill()
	tables := []string{"articles", "reckon_mirrors", "reckon_mirror_rows"}
	s.sql("UPDATE reckon_mirrors SET held_until = 0")
	for _, table := range tables {
		s.sql(fmt.Sprintf("CREATE TABLE old_%s AS SELECT * FROM %[1]s", table))
	}
	s.restart()
	s.do("SET a:1 20")
	s.awaitViews("20")
	check(t, s.server.Terminate())
	for _, table := range tables {
		s.sql(fmt.Sprintf("REPLACE INTO %s SELECT * FROM old_%[1]s", table))
	}
	s.restart()
	s.awaitViews("20")
}

func TestAnExportCarriesTheMirrorToAnotherReckon(t *testing.T) {
	s := onOneDatabase(t)
	s.sql("INSERT INTO articles VALUES (1, 1000), (2, 0)")
	s.start()
	s.run("import", "--mirror", "views")
	s.do("INCRBY a:1 7", "INCRBY a:2 9")
	s.awaitViews("1007 9")
	export := filepath.Join(t.TempDir(), "export.jsonl")
	s.run("export", "--output", export)

	s.start()
	s.run("import", export)
	s.do("INCR a:1", "DECR a:2")
	s.awaitViews("1008 8")
	s.awaitProblems("")
}

func TestARowThatSomeoneElseChangesIsHeld(t *testing.T) {
	s := synced(t, "10", "SET a:1 10")
	s.sql("UPDATE articles SET views = views + 5")
	s.do("INCR a:1")
	s.awaitProblems("1=edited")
	s.run("mirror", "settle", "views", "--keep", "both")
	s.awaitViews("16")
}

func TestAnExpiryLowersNoRow(t *testing.T) {
	s := synced(t, "5000 200 30 2", "MSET a:1 5000 a:2 200 a:3 30", "SADD a:4 x y")
	// The first key is back before any sync can see it gone.
	s.do("MULTI", "PEXPIREAT a:1 1", "INCR a:1", "EXEC", "PEXPIRE a:2 50", "PEXPIRE a:3 50", "PEXPIRE a:4 50")
	s.awaitProblems("1=expired 2=expired 3=expired 4=expired")
	s.awaitStatus("their keys have expired")
	s.expect(s.query(allViews), "5000 200 30 2")

	s.run("mirror", "settle", "views", "a:3", "--keep", "total")
	s.settleLeaving(1, "both")
	s.do("INCR a:1", "INCR a:2", "INCR a:3")
	s.awaitViews("5002 201 1 2")
	s.awaitProblems("4=expired")
}

func TestChangesWhileThereWasNoMirrorArrive(t *testing.T) {
	s := onOneDatabase(t)
	const keys = 2500 // more than a page, and than a message
	s.articles(keys)
	s.config = ""
	s.start()
	var writes []string
	for id := 1; id <= keys; id++ {
		writes = append(writes, fmt.Sprintf("SET a:%d %[1]d", id))
	}
	s.do(writes...)
	s.config = s.mirror()
	s.restart()
	s.awaitQuery("SELECT COUNT(*) FROM articles WHERE views = id", fmt.Sprint(keys))

	check(t, s.server.Terminate())
	s.config = ""
	s.restart()
	s.do("DEL a:1", "INCR a:2")
	s.config = s.mirror() + "[[rule]]\nprefix = 'a:'\nclass = 'buffered'\n"
	s.restart()
	s.awaitQuery("SELECT views FROM articles WHERE views <> id ORDER BY id", "0 3")
}

func TestEachKindOfKeyGivesItsNumber(t *testing.T) {
	s := onOneDatabase(t)
	s.sql("ALTER TABLE articles ADD shares INT, ADD visitors INT, ADD exact INT")
	s.articles(6)
	s.config += s.mirror(`name = "shares"`, `prefix = "h:"`, `field = "shares"`, `column = "shares"`) +
		s.mirror(`name = "visitors"`, `prefix = "v:"`, `visitors = true`, `column = "visitors"`) +
		s.mirror(`name = "exact"`, `prefix = "x:"`, `visitors = true`, `column = "exact"`) +
		"[[rule]]\nprefix = 'x:'\nvisitors = 'set'\n[[rule]]\nprefix = 'v:1'\nclass = 'buffered'\n"
	s.start()
	s.do("SADD a:1 x y z", "PFADD a:2 x y", "SET a:3 9", "HSET a:4 f 1", "SET a:5 10", "RK.HOLD h 1h KEY a:5 -4", "SET a:6 1",
		"HSET h:1 shares 4 other 5", "RK.VIEW v:1 VISITOR a", "RK.VIEW v:1 VISITOR a", "RK.VIEW v:1 VISITOR b",
		"RK.VIEW x:1 VISITOR a", "RK.VIEW x:1 VISITOR a")
	const first = "SELECT CONCAT_WS(' ', shares, visitors, exact) FROM articles WHERE id = 1"
	s.awaitViews("3 2 9 0 6 1")
	s.awaitQuery(first, "4 2 1")
	s.awaitProblems("4=wrong_kind")

	s.do("SREM a:1 x y z", "PFADD a:2 z", "DEL a:3", "RK.CANCEL h", "HDEL h:1 shares")
	s.awaitViews("0 3 0 0 10 1")
	s.awaitQuery(first, "0 2 1")
}

func TestAThresholdSendsOnlyTheCountsThatReachIt(t *testing.T) {
	s := onOneDatabase(t)
	s.articles(3)
	s.config = s.mirror(`every = "1h"`, "threshold = 100")
	s.start()
	s.awaitQuery("SELECT synced_at > 0 FROM reckon_mirrors", "1")
	s.do("INCRBY a:1 99", "INCRBY a:2 60", "INCRBY a:2 40")
	s.awaitViews("0 100 0")
	s.do("INCRBY a:2 99", "DECRBY a:3 100")
	s.awaitViews("0 100 -100")
}

func TestCountingGoesOnWithoutTheDatabase(t *testing.T) {
	s := onOneDatabase(t)
	s.articles(1)
	address := mariaDB.server.Addr
	proxy := harness.NewProxy(t, address)
	proxy.Cut()
	url := strings.NewReplacer(address, proxy.Addr, harness.DatabasePassword, "${PASSWORD}").Replace(s.url)
	s.server = harness.Reckon(t, harness.Options{
		Config: s.mirror(fmt.Sprintf("sql = %q", url)), Env: []string{"PASSWORD=" + harness.DatabasePassword},
	})
	s.expect(s.do("INCRBY a:1 5"), "5")
	s.awaitStatus("failing: the database")
	if shown := s.run("status") + s.server.Log(); strings.Contains(shown, harness.DatabasePassword) {
		t.Errorf("the password shows in:\n%s", shown)
	}
	proxy.Heal()
	s.awaitViews("5")
}

func TestAnImportedSetIsNotHeld(t *testing.T) {
	s := onOneDatabase(t)
	s.sql("INSERT INTO articles VALUES (1, 2)")
	old := harness.Redis(t)
	_, err := old.Do("SADD", "a:1", "x", "y")
	check(t, err)
	s.start()
	s.run("import", old.URL())
	s.do("SADD a:1 z")
	s.awaitViews("3")
}

func TestAHeldSetTakesOnlyItsOwnSize(t *testing.T) {
	s := onOneDatabase(t)
	s.sql("INSERT INTO articles VALUES (1, 7)")
	s.start()
	s.do("SADD a:1 x y")
	s.awaitStatus(`\(unknown\).*--keep total`)
	s.settleLeaving(1, "both")
	s.expect(s.query(allViews), "7")
	s.run("mirror", "settle", "views", "--keep", "total")
	s.awaitViews("2")
}

func TestSettlingMakesNoCounterWhereASetBelongs(t *testing.T) {
	s := synced(t, "2 1", "SADD a:1 x y", "SADD a:2 x")
	s.start()
	s.awaitProblems("1=unknown 2=unknown")
	s.settleLeaving(2, "both")
	s.do("SADD a:2 z")
	s.awaitStatus(`such as a:1.*--keep total`)
	s.settleLeaving(2, "row")
	s.expect(s.do("SADD a:1 z"), "1")
}

func TestImportedSketchesAndVisitorsAreNotHeld(t *testing.T) {
	s := onOneDatabase(t)
	s.sql("ALTER TABLE articles ADD visitors INT")
	s.articles(3)
	rules := "[[rule]]\nprefix = 'v:2'\nvisitors = 'set'\n"
	s.config = rules
	s.start()
	s.do("PFADD a:1 x y", "PFADD a:2 x", "RK.VIEW v:1 VISITOR x", "RK.VIEW v:1 VISITOR y", "RK.VIEW v:2 VISITOR x")
	export := filepath.Join(t.TempDir(), "export.jsonl")
	s.run("export", "--output", export)
	s.sql("REPLACE INTO articles VALUES (1, 2, 2), (2, 50, 1), (3, 1, 1)")

	s.config = rules + s.mirror() + s.mirror(`name = "visitors"`, `prefix = "v:"`, `visitors = true`, `column = "visitors"`)
	s.start()
	s.run("import", export)
	s.do("PFADD a:1 z", "PFADD a:3 x y", "RK.VIEW v:1 VISITOR z", "RK.VIEW v:2 VISITOR z")
	s.awaitQuery("SELECT visitors FROM articles ORDER BY id", "3 2 1")
	// One row has more than was imported, and the other's key was not imported at all.
	s.awaitViews("3 50 1")
	s.awaitProblems("2=unknown 3=unknown")
}
