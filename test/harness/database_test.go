//go:build external

package harness

import "testing"

func TestMariaDBKeepsCommitsAcrossAKill(t *testing.T) { keepsCommits(t, StartMariaDB) }

func TestPostgresKeepsCommitsAcrossAKill(t *testing.T) { keepsCommits(t, StartPostgres) }

func keepsCommits(t *testing.T, start func(string, ...string) (*Database, error)) {
	t.Parallel()
	server := DatabaseFor(t, start)
	url, err := server.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	db, err := OpenSQL(url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.SetMaxIdleConns(0)
	if _, err := db.Exec("CREATE TABLE kept AS SELECT 7 AS n"); err != nil {
		t.Fatal(err)
	}
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}
	var n int
	if err := db.QueryRow("SELECT n FROM kept").Scan(&n); err != nil || n != 7 {
		t.Errorf("after a restart: %d, %v", n, err)
	}
	if err := server.Stop(); err != nil {
		t.Error(err)
	}
}
