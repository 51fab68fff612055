//go:build external && all

package harness

import "testing"

func TestMySQLKeepsCommitsAcrossAKill(t *testing.T) { keepsCommits(t, StartMySQL) }
