//go:build external

package transfer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/test/harness"
)

func TestImportFromRedis(t *testing.T) {
	peer := harness.Redis(t)
	old, s := connect(t, peer.Addr), startReckon(t, "")
	old.must("SET n:9007199254740992 1", "SET n:9007199254740993 -2", "SET page <html>", "RPUSH queue x", "ZADD board 1 a",
		"HSET article count 1000 title Hello", "PFADD small a b c", "PFADD empty", "SET cached 5 EX 1000")
	check(t, old.Set(t.Context(), "\xff\n", 9, 0).Err())
	sizes := []int{100, 127, 1000, 50_000} // from sparse to dense
	for _, size := range sizes {
		var members, fields []any
		for i := range size {
			members, fields = append(members, fmt.Sprint("m", i)), append(fields, i, i)
		}
		check(t, old.PFAdd(t.Context(), fmt.Sprint("sketch", size), members...).Err())
		check(t, old.SAdd(t.Context(), "likes", members[:min(size, 3000)]...).Err())
		check(t, old.HSet(t.Context(), "wide", fields[:min(2*size, 4000)]...).Err())
	}
	s.must("HINCRBY article count 7", "SADD likes live")

	s.says(2, "give --ttl drop; if they are meant to expire, --ttl keep\nNothing was imported.", "import", peer.URL())
	s.says(0, "would change", "import", peer.URL(), "--ttl", "drop", "--dry-run")
	s.expect("DBSIZE", 2)
	s.says(0, "read 2 rows", "import", peer.URL(), "--match", "n:*")
	_, skipped := s.run(0, "", "import", peer.URL(), "--ttl", "keep")
	for _, want := range []string{`"page": its value is not an integer`, `"queue": it is a list`, `"board": it is a zset`, `field "title" of "article"`} {
		if !strings.Contains(skipped, want) {
			t.Errorf("%s is not listed in:\n%s", want, skipped)
		}
	}
	s.says(0, " 0 changed", "import", peer.URL(), "--ttl", "keep")

	s.expect("MGET n:9007199254740992 n:9007199254740993", "[1 -2]")
	s.expect("HGETALL article", "[count 1007]")
	s.expect("SCARD likes", 3001)
	s.expect("HLEN wide", 2000)
	s.expect("EXISTS empty", 1)
	if ttl, binary := s.TTL(t.Context(), "cached").Val(), s.ask("GET", "\xff\n"); ttl < 500*time.Second || ttl > 1000*time.Second || binary != "9" {
		t.Errorf("the TTL is %v, and the binary key %s", ttl, binary)
	}
	s.expect("PFADD small a", 0)
	s.expect("PFCOUNT small", 3)
	for _, size := range sizes {
		for _, command := range []string{"PFCOUNT sketch%d", "PFADD sketch%d m1 m2", "PFADD sketch%d x y z", "PFCOUNT sketch%d small"} {
			command = fmt.Sprintf(command, size)
			s.expect(command, old.ask(words(command)...))
		}
	}
}

func TestImportVisitors(t *testing.T) {
	peer := harness.Redis(t)
	old, s := connect(t, peer.Addr), startReckon(t, "[[rule]]\nprefix = \"exact:\"\nvisitors = \"set\"")
	day := func(ago int, layout string) string { return time.Now().UTC().AddDate(0, 0, -ago).Format(layout) }
	const compact = "20060102"
	old.must("PFADD uv:page:"+day(2, compact)+" a b", "SADD uv:page:"+day(1, compact)+" b c", "PFADD uv:page:"+day(200, compact)+" d",
		"EXPIRE uv:page:"+day(1, compact)+" 999", "PFADD article:unique:7 a b c", "HSET article:view:7 count 50", "SADD seen:1:"+day(1, time.DateOnly)+" a b")

	s.says(2, "comes as a", "import", peer.URL(), "--match", "article:*", "--visitors", "article:unique:{id}=article:view:{id}")
	s.says(3, `needs visitors = "sketch"`, "import", peer.URL(), "--match", "none", "--visitors", "article:unique:{id}=exact:{id}")
	s.expect("DBSIZE", 0)
	for range 2 {
		s.run(0, "", "import", peer.URL(), "--match", "article:*", "--visitors", "article:unique:{id}=article:view:{id}#count",
			"--visitors", "uv:page:{date}=page", "--visitors", "seen:{id}:{date}=exact:{id}")
	}
	s.expect("DBSIZE", 3)
	s.expect("RK.VIEW article:view:7 FIELD count VISITOR a", 51)
	s.expect("RK.VISITORS article:view:7 FIELD count", 3)
	s.expect("RK.VISITORS page FROM "+day(2, time.DateOnly)+" TO "+day(2, time.DateOnly), 2)
	s.expect("RK.VISITORS page FROM "+day(2, time.DateOnly), 3)
	s.expect("RK.VISITORS page", 4)
	s.expect("RK.VIEW exact:1 VISITOR a", 1)
	s.expect("RK.VISITORS exact:1 FROM "+day(1, time.DateOnly), 2)
}

func TestSmallSketchesStaySmall(t *testing.T) {
	peer := harness.Redis(t)
	pages, s := connect(t, peer.Addr).Pipeline(), startReckon(t, "")
	for i := range 10_000 {
		pages.PFAdd(t.Context(), fmt.Sprint("page:", i), i, i+1, i+2)
	}
	_, err := pages.Exec(t.Context())
	check(t, err)
	s.says(0, "10,000 changed", "import", peer.URL())
	var status struct {
		MemoryBytes int `json:"memory_bytes"`
	}
	text, _ := s.run(0, "", "status", "--json")
	if check(t, json.Unmarshal([]byte(text), &status)); status.MemoryBytes == 0 || status.MemoryBytes > 2_000_000 {
		t.Errorf("the sketches take %d bytes", status.MemoryBytes)
	}
}
