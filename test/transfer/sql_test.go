//go:build external

package transfer

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestImportFromMariaDB(t *testing.T) { testImportFromSQL(t, harness.StartMariaDB) }

func TestImportFromPostgres(t *testing.T) { testImportFromSQL(t, harness.StartPostgres) }

func testImportFromSQL(t *testing.T, start func(string, ...string) (*harness.Database, error)) {
	t.Parallel()
	url, db := newDatabase(t, start, "CREATE TABLE posts (id BIGINT PRIMARY KEY, views BIGINT)",
		"INSERT INTO posts VALUES (1, 1000), (2, NULL), (9007199254740992, 5), (9007199254740993, 9007199254740993)")
	s := startReckon(t, "")
	query := func(code int, want, text string) {
		t.Helper()
		s.says(code, want, "import", url, "--query", text)
	}
	s.must("INCRBY p:1 7")
	query(2, `row 2: "p" comes twice; see row 1`, "SELECT 'p', id FROM posts")
	query(2, "row 1: the value of \"p:1\" is \"1000.5\"", "SELECT CONCAT('p:', id), views + 0.5 FROM posts ORDER BY id")
	query(2, "the query gives 1 columns", "SELECT id FROM posts")
	query(1, "run the query", "DELETE FROM posts")
	s.expect("DBSIZE", 1)

	const all = "SELECT CONCAT('p:', id), views FROM posts ORDER BY id"
	query(0, `skipped "p:2" in row 2: its value is NULL`, all)
	query(0, "0 changed, 3 unchanged", all)
	s.expect("MGET p:1 p:9007199254740992 p:9007199254740993", "[1007 5 9007199254740993]")
	_, err := db.ExecContext(t.Context(), "UPDATE posts SET views = 1010 WHERE id = 1")
	check(t, err)
	query(0, "1 changed", all)
	s.expect("GET p:1", 1017)
	query(0, "1 changed", `SELECT SUM(views) AS "value", 'sum' AS "field", 'totals' AS "key" FROM posts WHERE id < 3`)
	s.expect("HGET totals sum", 1010)

	const wrong = "not-the-password"
	if _, stderr := s.run(1, "", "import", strings.Replace(url, harness.DatabasePassword, wrong, 1), "--query", all); strings.Contains(stderr, wrong) {
		t.Errorf("the password shows: %s", stderr)
	}
	if _, stderr := s.run(2, "", "import", strings.Replace(url, "://", ":/", 1)); strings.Contains(stderr, harness.DatabasePassword) {
		t.Errorf("the password of a mistyped URL shows: %s", stderr)
	}
}
