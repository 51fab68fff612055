package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// leastRequestBytes is MariaDB's default, and more than the largest cell, a hold, takes in hex.
const leastRequestBytes = 16 << 20

// ErrTooOld is a server that lacks something that reckon or its mirrors use.
var ErrTooOld = errors.New("the server is too old")

// The oldest servers. MariaDB and MySQL bring SKIP LOCKED, and PostgreSQL plan_cache_mode.
var oldest = map[string][]int{"MariaDB": {10, 6}, "MySQL": {8, 0}, "PostgreSQL": {12, 0}}

var versionNumber = regexp.MustCompile(`(\d+)(?:\.(\d+))?`)

// CheckVersion fails with ErrTooOld, naming the server's version and the oldest that will do.
func CheckVersion(ctx context.Context, db *sql.DB) error {
	var version string
	if err := db.QueryRowContext(ctx, "SELECT version()").Scan(&version); err != nil {
		return err
	}
	return checkVersion(version)
}

func checkVersion(text string) error {
	product := "MySQL" // the one that does not name itself
	for name := range oldest {
		if strings.Contains(text, name) {
			product = name
		}
	}
	// MariaDB, and proxies of it, may put this first for the sake of old clients.
	found := versionNumber.FindStringSubmatch(strings.TrimPrefix(text, "5.5.5-"))
	if found == nil {
		return nil
	}
	major, _ := strconv.Atoi(found[1])
	minor, _ := strconv.Atoi(found[2]) // a beta has none
	if least := oldest[product]; slices.Compare([]int{major, minor}, least) < 0 {
		return fmt.Errorf("%w: it is %s %s, and reckon needs %d.%d or later", ErrTooOld, product, found[0], least[0], least[1])
	}
	return nil
}

// checkServer refuses at the start a server that would otherwise fail some later statement.
func (db *DB) checkServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	if err := CheckVersion(ctx, db.control); err != nil {
		return err
	}
	var limit int64
	err := db.view(ctx, db.control, db.dialect.requirePrimary(), command("SELECT "+db.dialect.maxRequest).into(&limit))
	if err == nil && limit < leastRequestBytes {
		return fmt.Errorf("max_allowed_packet is %d, and must be at least %d", limit, leastRequestBytes)
	}
	return err
}

// requirePrimary keeps a transaction off a replica. A connection that outlives a
// failover would read old counts there, and a privileged account could even write.
func (d *dialect) requirePrimary() statement {
	return command("SELECT TRUE FROM (SELECT 1) one WHERE " + d.readOnly).forEach(func(row) error { return errReadOnly })
}
