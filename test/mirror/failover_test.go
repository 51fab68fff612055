//go:build external && all

package mirror

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

// The old primary stays up, and the mirror's connections to it are never idle.
func TestAMirrorFollowsItsAddressToANewPrimary(t *testing.T) {
	s := onOneDatabase(t)
	s.articles(1)
	name := harness.NewName(t, mariaDB.server.Addr)
	s.config = s.mirror(fmt.Sprintf("sql = %q", strings.Replace(s.url, mariaDB.server.Addr, name.Addr, 1)))
	s.start()
	s.do("SET a:1 5")
	s.awaitViews("5")

	server := harness.DatabaseFor(t, harness.StartMariaDB)
	successor, database := newSite(t, server), path.Base(s.url)
	successor.sql("CREATE DATABASE "+database, "CREATE TABLE "+database+".articles LIKE articles", "INSERT INTO "+database+".articles VALUES (1, 0)")
	name.MoveTo(server.Addr)
	successor.awaitQuery("SELECT views FROM "+database+".articles", "5")
}
