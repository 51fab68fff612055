//go:build external

package transfer

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

// restore starts a new node from a backup.
func (s *server) restore(path string) *server {
	dir := s.t.TempDir()
	s.says(0, "verified and restored", "restore", path, "--data", filepath.Join(dir, "data"))
	node, err := harness.StartReckon(dir, harness.Options{Config: rules})
	check(s.t, err)
	s.t.Cleanup(node.Kill)
	return attach(s.t, node)
}

// backUpUnderTraffic checks that a backup is of one moment within its run, and returns a node restored from it.
func (s *server) backUpUnderTraffic() *server {
	t, traffic := s.t, newTraffic(s.t)
	var moved, viewed atomic.Int64
	for range 3 {
		// The keys are at both ends of the store.
		traffic.repeat(func() error {
			defer moved.Add(1)
			return s.Do(t.Context(), words("RK.BATCH KEY ! 1 KEY ~ -1")...).Err()
		})
	}
	traffic.repeat(func() error {
		defer viewed.Add(1)
		return s.Incr(t.Context(), "exact:views").Err()
	})
	awaitMore(t, &moved, 100)
	path, movedBefore, viewedBefore := filepath.Join(t.TempDir(), "backup"), moved.Load(), viewed.Load()
	s.says(0, "backed up and verified", "backup", path)
	traffic.stop()

	restored := s.restore(path)
	number := func(key string) int64 {
		n, err := restored.Get(t.Context(), key).Int64()
		check(t, err)
		return n
	}
	if first, last, views := number("!"), number("~"), number("exact:views"); first != -last || first < movedBefore || views < viewedBefore {
		t.Errorf("the backup has %d, %d and %d views; before it there were %d and %d", first, last, views, movedBefore, viewedBefore)
	}
	for _, either := range []*server{s, restored} {
		either.must("DEL ! ~ exact:views")
	}
	return restored
}

func TestBackupUnderTraffic(t *testing.T) {
	s := startReckon(t, rules)
	s.work()
	s.backUpUnderTraffic().expectWorkGoesOn() // all from the journal
	_, facts := s.export()                    // which checkpoints
	restored := s.backUpUnderTraffic()
	restored.expectFacts(facts)
	restored.expectWorkGoesOn()
}

func TestRestoreRefuses(t *testing.T) {
	s := startReckon(t, rules)
	s.work()
	whole, _ := s.run(0, "", "backup", "-")
	flipped, dir := []byte(whole), t.TempDir()
	flipped[len(flipped)/2] ^= 1
	s.says(1, "damaged or cut short", "restore", writeFile(t, string(flipped)), "--data", dir)
	s.says(1, "damaged or cut short", "restore", writeFile(t, whole[:len(whole)-1]), "--data", dir)
	s.says(1, "not made by reckon backup", "restore", writeFile(t, "key,value\n"), "--data", dir)
	s.says(1, "is not empty", "restore", writeFile(t, whole), "--data", s.node.Data)
	s.expect("GET stock:last", 3)

	s.run(0, whole, "restore", "-", "--data", dir) // the failures have left it usable

	s.node.Kill()
	s.says(5, "cannot reach", "backup", filepath.Join(dir, "journal", "..", "none"))
	if left, _ := filepath.Glob(filepath.Join(dir, "none*")); len(left) > 0 {
		t.Errorf("a failed backup left %v", left)
	}
	if _, err := os.Stat(filepath.Join(dir, "restored")); err == nil {
		t.Error("the restore left its scratch directory")
	}
}
