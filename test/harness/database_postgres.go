package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
)

var postgresReady = regexp.MustCompile(`database system is ready to accept connections`)

// StartPostgres starts PostgreSQL 18 with its files in dir, and waits until it
// is ready. Data that is already there is kept. PostgreSQL does not run as
// root, so root's runs as nobody, who is given dir.
func StartPostgres(dir string, flags ...string) (*Database, error) {
	program, err := findServer("postgres", "postgres", "(PostgreSQL) 18.")
	if err != nil {
		return nil, err
	}
	d, err := newDatabase(dir, flags)
	if err != nil {
		return nil, err
	}
	passwordFile := filepath.Join(d.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(DatabasePassword), 0o600); err != nil {
		return nil, err
	}
	unprivileged, err := handOver(d.dir, d.dataDir(), d.CAFile, d.keyFile, passwordFile)
	if err != nil {
		return nil, err
	}
	if program, err = withinReach(program, d.dir, unprivileged); err != nil {
		return nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(program), name), append([]string{"-D", d.dataDir()}, args...)...)
		cmd.Dir, cmd.SysProcAttr = d.dir, unprivileged
		return cmd
	}
	// On SIGTERM it would wait for its clients to leave.
	d.Scheme, d.builtIn, d.ready, d.shutDown = "postgres", "postgres", postgresReady, os.Interrupt
	d.command = func() *exec.Cmd {
		host, port := hostAndPort(d.Addr)
		return command("postgres", append([]string{
			"--listen_addresses=" + host, "--port=" + port, "--unix_socket_directories=",
			"--ssl=on", "--ssl_cert_file=" + d.CAFile, "--ssl_key_file=" + d.keyFile,
		}, d.Flags...)...)
	}
	return d.launch(command("initdb",
		"--username="+DatabaseUser, "--pwfile="+passwordFile, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync",
		"--set=shared_buffers=64MB", "--set=max_connections=300", "--set=io_method=sync",
		"--set=dynamic_shared_memory_type=mmap")) // so that a killed server leaves nothing in /dev/shm
}

// withinReach returns a path by which a user can run PREFIX/bin/postgres. If the
// prefix lies in a private directory, such as root's home, it is copied into dir.
func withinReach(program, dir string, user *syscall.SysProcAttr) (string, error) {
	probe := exec.Command(program, "--version")
	probe.SysProcAttr = user
	if err := probe.Run(); !errors.Is(err, fs.ErrPermission) {
		return program, err
	}
	prefix, copied := filepath.Dir(filepath.Dir(program)), filepath.Join(dir, "postgresql")
	if err := os.RemoveAll(copied); err != nil {
		return "", err
	}
	if out, err := exec.Command("cp", "-a", prefix, copied).CombinedOutput(); err != nil {
		return "", fmt.Errorf("copy %s to where the user nobody can run it: %w\n%s", prefix, err, out)
	}
	return filepath.Join(copied, "bin", "postgres"), nil
}
