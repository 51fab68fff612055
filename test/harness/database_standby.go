package harness

import (
	"os"
	"path/filepath"
	"regexp"
)

var standbyReady = regexp.MustCompile(`database system is ready to accept read-only connections`)

// RestartAsStandby makes a PostgreSQL a standby that has no primary to follow.
func (d *Database) RestartAsStandby() error {
	if err := d.Stop(); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(d.dataDir(), "standby.signal"), nil, 0o644); err != nil {
		return err
	}
	d.ready = standbyReady
	return d.start()
}
