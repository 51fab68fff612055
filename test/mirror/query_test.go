//go:build external

package mirror

import (
	"strings"
	"testing"
)

func TestAQuerySkipsTheRowsThatTheMirrorHasWritten(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *site) {
		const query = "SELECT CONCAT('a:', id), views FROM articles"
		s.sql("INSERT INTO articles VALUES (1, 1000)")
		s.start()
		s.run("import", s.url, "--query", query)
		s.do("INCRBY a:1 7")
		s.awaitViews("1007")

		s.sql("INSERT INTO articles VALUES (2, 50)")
		if out := s.run("import", s.url, "--query", query); !strings.Contains(out, "skipped 1 of the rows: a mirror has written") {
			t.Errorf("got %s", out)
		}
		s.run("import", s.url, "--query", "SELECT CONCAT('copy:', id), views FROM articles")
		s.expect(s.do("MGET a:1 a:2 copy:1"), "[1007 50 1007]")
	})
}
