package harness

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
)

// The account of a Database, which may do anything.
const (
	DatabaseUser     = "reckon"
	DatabasePassword = "database-test-password"
)

// A Database is a running MariaDB, MySQL or PostgreSQL. It syncs each commit
// to disk, and takes connections both with and without TLS.
type Database struct {
	*Process
	// Addr is the host:port address. A Restart keeps it.
	Addr string
	// Scheme is that of its URLs: mysql or postgres.
	Scheme string
	// CAFile holds the certificate by which to trust Addr.
	CAFile string
	// Flags are added to the command line, as --name=value. They may be changed before a Restart.
	Flags []string

	dir, keyFile string
	// builtIn names a database that is always there.
	builtIn  string
	command  func() *exec.Cmd
	ready    *regexp.Regexp
	shutDown os.Signal
}

// Databases are the functions that start each product, by its name.
var Databases = map[string]func(dir string, flags ...string) (*Database, error){
	"mariadb": StartMariaDB, "mysql": StartMySQL, "postgres": StartPostgres,
}

// DatabaseFor calls StartMariaDB, StartMySQL or StartPostgres in a temporary directory, for the length of the test.
func DatabaseFor(tb testing.TB, start func(string, ...string) (*Database, error), flags ...string) *Database {
	tb.Helper()
	database, err := start(tb.TempDir(), flags...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(database.Kill)
	return database
}

// NewDatabase creates an empty database with a fresh name, and returns its URL.
func (d *Database) NewDatabase() (string, error) {
	admin, err := OpenSQL(d.URL(d.builtIn))
	if err != nil {
		return "", err
	}
	defer admin.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	name := "reckon_" + strings.ToLower(rand.Text()[:10])
	if _, err := admin.ExecContext(ctx, "CREATE DATABASE "+name); err != nil {
		return "", fmt.Errorf("create a database: %w", err)
	}
	return d.URL(name), nil
}

// URL returns that of the named database. It has no parameters.
func (d *Database) URL(name string) string {
	return fmt.Sprintf("%s://%s:%s@%s/%s", d.Scheme, DatabaseUser, DatabasePassword, d.Addr, name)
}

// OpenSQL returns a handle for a URL from NewDatabase, which the caller closes.
func OpenSQL(databaseURL string) (*sql.DB, error) {
	u, err := url.Parse(databaseURL)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "postgres" {
		return sql.Open("pgx", databaseURL)
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.TLSConfig, config.Logger = "preferred", &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Kill is kill -9, for the server and all that it has forked.
func (d *Database) Kill() {
	d.killForks()
	d.Process.Kill()
}

// Restart kills the server, if it still runs, and starts another on the same port and data.
func (d *Database) Restart() error {
	d.Kill()
	return d.start()
}

// Stop shuts the server down in good order and waits. Kill is faster.
func (d *Database) Stop() error {
	if err := d.Signal(d.shutDown); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return d.failure(err)
	}
	return d.Wait()
}

// newDatabase picks the address and writes the certificate.
func newDatabase(dir string, flags []string) (*Database, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	d := &Database{Flags: flags, dir: dir, CAFile: filepath.Join(dir, "ca.pem"), keyFile: filepath.Join(dir, "key.pem")}
	if d.Addr, err = FreeAddr(); err != nil {
		return nil, err
	}
	certificate, key, err := kafkaCertificate()
	if err != nil {
		return nil, err
	}
	return d, errors.Join(os.MkdirAll(d.dataDir(), 0o755), os.WriteFile(d.CAFile, certificate, 0o600), os.WriteFile(d.keyFile, key, 0o600))
}

func (d *Database) dataDir() string { return filepath.Join(d.dir, "data") }

// launch runs initialize unless there is data already, and starts the server.
func (d *Database) launch(initialize *exec.Cmd) (*Database, error) {
	if files, err := os.ReadDir(d.dataDir()); err == nil && len(files) == 0 {
		if out, err := initialize.CombinedOutput(); err != nil {
			err = fmt.Errorf("set up %s with %s: %w\n%s", d.dataDir(), initialize.Path, err, out)
			return nil, errors.Join(err, os.RemoveAll(d.dataDir()))
		}
	}
	// The port was picked seconds ago, and someone else may have taken it.
	for attempt := 1; ; attempt++ {
		err := d.start()
		if err == nil {
			return d, nil
		}
		if attempt == 3 || !strings.Contains(err.Error(), "Address already in use") {
			return nil, err
		}
		if d.Addr, err = FreeAddr(); err != nil {
			return nil, err
		}
	}
}

func (d *Database) start() error {
	process, _, err := startAndAwait(d.command(), d.ready)
	if err == nil {
		d.Process = process
	}
	return err
}

// findServer returns the real path of a program whose --version holds a text:
// the one on PATH, or else the one that scripts/tools.sh has installed.
func findServer(tool, program, version string) (string, error) {
	candidates := []string{program}
	if root, err := Root(); err == nil {
		candidates = append(candidates, filepath.Join(root, ".tools", "bin", program))
	}
	for _, candidate := range candidates {
		cmd := exec.Command(candidate, "--version")
		if out, err := cmd.Output(); err == nil && strings.Contains(string(out), version) {
			return filepath.EvalSymlinks(cmd.Path)
		}
	}
	return "", fmt.Errorf("need a %s whose --version says %q: `scripts/tools.sh %s` installs one", program, version, tool)
}
