package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// safeguards are the settings on which a commit's survival rests. A server has only some of them.
var safeguards = []struct {
	name string
	// safe starts with the value to recommend.
	safe []string
	// onlyWith names a setting that must be on for this one to matter.
	onlyWith string
	risk     string
}{
	{name: "fsync", safe: []string{"on"}, risk: "corrupt the database"},
	{name: "full_page_writes", safe: []string{"on"}, risk: "corrupt the database"},
	{name: "synchronous_commit", safe: []string{"on", "local", "remote_write", "remote_apply"}, risk: "lose the last commits"},
	{name: "innodb_flush_log_at_trx_commit", safe: []string{"1", "3"}, risk: "lose the last commits"},
	{name: "innodb_doublewrite", safe: []string{"on", "detect_and_recover", "fast"}, risk: "corrupt the database"},
	{name: "sync_binlog", safe: []string{"1"}, onlyWith: "log_bin", risk: "lose the last commits"},
}

// Durability lists the settings by which the server could lose a commit when its power fails, and what to set instead.
func (db *DB) Durability(ctx context.Context) (problems []string, err error) {
	settings := map[string]string{}
	err = db.view(ctx, db.control, command(db.dialect.settings).forEach(func(r row) error {
		var name string
		var value []byte
		err := r.Scan(&name, &value)
		settings[name] = strings.ToLower(string(value))
		return err
	}))
	if err != nil {
		return nil, err
	}
	for _, s := range safeguards {
		if value, has := settings[s.name]; has && !slices.Contains(s.safe, value) && (s.onlyWith == "" || settings[s.onlyWith] == "on") {
			problems = append(problems, fmt.Sprintf("%s is %s, so a power loss can %s: set %s = %s", s.name, value, s.risk, s.name, s.safe[0]))
		}
	}
	return problems, nil
}
