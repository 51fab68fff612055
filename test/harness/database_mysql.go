package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

// StartMariaDB starts MariaDB with its files in dir, and waits until it is
// ready. Data that is already there is kept.
func StartMariaDB(dir string, flags ...string) (*Database, error) {
	program, err := findServer("mariadb", "mariadbd", "MariaDB")
	if err != nil {
		return nil, err
	}
	base := filepath.Dir(filepath.Dir(program))
	// The names changed from mysql to mariadb in version 11.
	scripts, _ := filepath.Glob(filepath.Join(base, "share", "m*", "m*_system_tables.sql"))
	if len(scripts) == 0 {
		return nil, fmt.Errorf("found no script for the system tables of %s under %s", program, base)
	}
	tables, err := os.ReadFile(scripts[0])
	if err != nil {
		return nil, err
	}
	d, command, err := newMySQL(program, dir, flags,
		"--basedir="+base, "--lc-messages-dir="+filepath.Dir(scripts[0]),
		"--innodb-log-file-size=48M", "--aria-pagecache-buffer-size=4M")
	if err != nil {
		return nil, err
	}
	// This is the core of mariadb-install-db, which needs the client's package.
	bootstrap := command("--bootstrap")
	bootstrap.Stdin = bytes.NewReader(append([]byte("CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"), tables...))
	return d.launch(bootstrap)
}

// StartMySQL is StartMariaDB for MySQL 9.
func StartMySQL(dir string, flags ...string) (*Database, error) {
	program, err := findServer("mysql", "mysqld", " Ver 9.")
	if err != nil {
		return nil, err
	}
	d, command, err := newMySQL(program, dir, flags,
		"--basedir="+filepath.Dir(filepath.Dir(program)), "--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=64M")
	if err != nil {
		return nil, err
	}
	return d.launch(command("--initialize-insecure"))
}

var mysqlReady = regexp.MustCompile(`d: ready for connections`)

// newMySQL does what the two servers share. Its command runs the program on the data.
func newMySQL(program, dir string, flags []string, own ...string) (d *Database, command func(...string) *exec.Cmd, err error) {
	if d, err = newDatabase(dir, flags); err != nil {
		return nil, nil, err
	}
	shared := []string{
		"--no-defaults", "--datadir=" + d.dataDir(), "--tmpdir=" + d.dir, "--skip-name-resolve", "--performance-schema=OFF",
		"--innodb-buffer-pool-size=64M", "--innodb-log-buffer-size=8M", "--innodb-use-native-aio=OFF", "--key-buffer-size=1M",
	}
	if os.Geteuid() == 0 {
		shared = append(shared, "--user=root")
	}
	command = func(args ...string) *exec.Cmd { return exec.Command(program, slices.Concat(shared, own, args)...) }

	accountFile := filepath.Join(d.dir, "account.sql")
	d.Scheme, d.builtIn, d.ready, d.shutDown = "mysql", "mysql", mysqlReady, syscall.SIGTERM
	d.command = func() *exec.Cmd {
		host, port := hostAndPort(d.Addr)
		return command(append([]string{
			"--bind-address=" + host, "--port=" + port, "--socket=", "--max-connections=300",
			"--init-file=" + accountFile, "--ssl-cert=" + d.CAFile, "--ssl-key=" + d.keyFile,
		}, d.Flags...)...)
	}
	account := fmt.Sprintf("CREATE USER IF NOT EXISTS %s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n",
		DatabaseUser, DatabasePassword)
	return d, command, os.WriteFile(accountFile, []byte(account), 0o600)
}
