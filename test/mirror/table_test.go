//go:build external

package mirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestARowWithAnUnknownCountIsHeldUntilSettled(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s *site) {
		s.sql("INSERT INTO articles VALUES (1, 5000), (2, 0), (3, 3), (4, 70), (5, 80)")
		s.start()
		s.do("INCRBY a:1 3", "INCRBY a:2 3", "INCRBY a:3 3", "INCRBY a:4 3", "INCRBY a:5 3")
		s.awaitProblems("1=unknown 3=unknown 4=unknown 5=unknown")
		s.awaitViews("5000 3 3 70 80")
		s.awaitStatus(`4 rows not written \(unknown\), such as a:1: the row has 5000, and reckon 3.*reckon mirror settle views --keep both`)
		s.await("a:1\tunknown\tthe row has 5000, and reckon 3\na:3\t.*", func() string { return s.run("mirror", "rows", "views") })

		s.run("mirror", "settle", "views", "a:4", "--keep", "row")
		s.run("mirror", "settle", "views", "a:5", "--keep", "total")
		s.expect(s.run("mirror", "settle", "views", "--keep", "both"), "settled 2 of 2 held rows\n")
		s.awaitViews("5003 3 6 70 3")
		s.expect(s.do("MGET a:1 a:4"), "[5003 70]")
		s.do("DECRBY a:1 4000", "DEL a:2", "DECRBY a:3 8")
		s.awaitViews("1003 0 -2 70 3")
		s.awaitProblems("")
	})
}

func TestATotalThatDoesNotFitBlocksNothingAndCatchesUp(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s *site) {
		s.articles(3)
		s.start()
		s.do("MSET a:1 10 a:2 2147483648 a:3 30")
		s.awaitViews("10 0 30")
		s.awaitStatus(`\(refused\), such as a:2: the total is 2147483648`)
		s.sql(s.either("ALTER TABLE articles MODIFY views BIGINT NOT NULL", "ALTER TABLE articles ALTER views TYPE BIGINT"))
		s.awaitViews("10 2147483648 30")
		s.awaitProblems("")
	})
}

func TestOnlyTheCountsOfChangedRowsAreTouched(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s *site) {
		s.sql("ALTER TABLE articles ADD updated_at TIMESTAMP NOT NULL DEFAULT '2020-01-02 03:04:05'"+s.either(" ON UPDATE CURRENT_TIMESTAMP", ""),
			"CREATE TABLE updates (id BIGINT)")
		if s.postgres {
			s.sql("CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO updates VALUES (NEW.id); RETURN NEW; END $$")
		}
		s.sql("CREATE TRIGGER noted BEFORE UPDATE ON articles FOR EACH ROW " + s.either("INSERT INTO updates VALUES (NEW.id)", "EXECUTE FUNCTION note()"))
		s.articles(3)
		s.start()
		s.do("MSET a:1 1 a:2 2 a:3 3")
		s.awaitViews("1 2 3")
		s.sql("DELETE FROM articles WHERE id = 3")
		s.do("MSET a:1 1 a:2 20 a:3 30")
		s.awaitProblems("3=no_row")
		s.awaitViews("1 20")
		s.expect(s.query("SELECT id FROM updates ORDER BY id"), "1 2 2 3")
		s.expect(s.query("SELECT COUNT(*) FROM articles WHERE updated_at = '2020-01-02 03:04:05'"), "2")

		s.sql("INSERT INTO articles (id) VALUES (3)")
		s.awaitViews("1 20 30")
	})
}

func TestKeysThatTheCollationMergesAreReported(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s *site) {
		if s.postgres {
			s.sql("CREATE EXTENSION citext")
		}
		s.sql("CREATE TABLE pages (path "+s.either("VARCHAR(50) CHARACTER SET latin1", "citext")+" PRIMARY KEY, views DECIMAL(20, 2))",
			"INSERT INTO pages (path) VALUES ('about'), ('it''s?')")
		s.config = s.mirror(`table = "pages"`, `id_column = "path"`)
		s.start()
		s.do("MSET a:about 1 a:About 2 a:it's? 3 a:😀 4 a:\xff 5 a:x');-- 6")
		s.awaitQuery("SELECT views FROM pages ORDER BY path", "1.00 3.00")
		s.awaitQuery("SELECT reason FROM reckon_mirror_problems ORDER BY id", "merged no_row no_row no_row")
		s.awaitStatus(`\(merged\), such as a:About: the table takes "About" for its id "about"`)
		s.do("DEL a:About a:😀 a:\xff a:x');--")
		s.awaitProblems("")
	})
}

func TestAnApplicationThatLocksInAnotherOrderIsNoVictim(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *site) {
		s.articles(2)
		s.start()
		tx, err := s.db.Begin()
		check(t, err)
		_, err = tx.Exec("UPDATE articles SET views = views WHERE id = 2")
		check(t, err)
		s.do("MSET a:1 10 a:2 20")
		s.awaitViews("10 0")
		_, err = tx.Exec("UPDATE articles SET views = views WHERE id = 1")
		check(t, err)
		s.awaitProblems("2=locked")
		check(t, tx.Commit())
		s.awaitViews("10 20")
		s.awaitProblems("")
	})
}

func TestAnImportIsTheBaselineUnderLiveCounts(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s *site) {
		s.sql("INSERT INTO articles VALUES (1, 1000), (2, 0), (3, 40)")
		s.start()
		s.do("INCRBY a:1 7", "INCRBY a:2 5")
		s.awaitProblems("1=unknown")
		s.awaitViews("1000 5 40")
		for range 2 {
			s.run("import", "--mirror", "views")
			s.awaitViews("1007 5 40")
			s.expect(s.do("MGET a:1 a:2 a:3"), "[1007 5 40]")
		}
		s.run("import", s.file("corrected.csv", "key,value\na:1,1010\n"))
		s.awaitViews("1017 5 40")
		s.awaitProblems("")
	})
}

func TestLargeAndMisspeltIDsKeepToTheirOwnRows(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s *site) {
		s.sql("INSERT INTO articles (id) VALUES (7), (9007199254740992), (9007199254740993)")
		s.start()
		s.do("MSET a:9007199254740992 1 a:9007199254740993 2 a:07 3 a:7abc 4 a:99999999999999999999 5")
		s.awaitProblems("07=no_row 7abc=no_row 99999999999999999999=no_row")
		s.awaitViews("0 1 2")
	})
}

func TestAWrongTableOrColumnIsNamedAtStart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *site) {
		s.sql("ALTER TABLE articles ADD title VARCHAR(10)")
		for line, want := range map[string]string{
			`table = "artcles"`:   `there is no table "artcles"`,
			`column = "viewz"`:    `has no column "viewz"`,
			`column = "title"`:    `column "title" is of type`,
			`id_column = "title"`: `id_column "title" is not a primary key or a unique index`,
		} {
			_, err := harness.StartReckon(t.TempDir(), harness.Options{Config: s.mirror(line)})
			if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, harness.DatabasePassword) {
				t.Errorf("%s: got %v, want %s", line, err, want)
			}
		}
	})
}
