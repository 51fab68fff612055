package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Options say how to run reckon. The zero value serves with no config.
type Options struct {
	// Config is the text of a config file.
	Config string
	// Flags are added to `reckon serve`.
	Flags []string
	// Env holds NAME=value settings. RECKON_* variables are not inherited.
	Env []string
	// Binary is a build to run in place of the usual one.
	Binary string
}

// A Server is a running `reckon serve`.
type Server struct {
	*Process
	// Options may be changed before a Restart.
	Options Options
	// Data is the data directory.
	Data string
	// RESP and HTTP are the host:port addresses. A Restart changes them.
	RESP, HTTP string

	dir string
}

var reckonReady = regexp.MustCompile(`msg=ready .*resp=(\S+) .*http=(\S+)\s`)

// StartReckon starts reckon with its files under dir and waits until it is ready.
func StartReckon(dir string, options Options) (*Server, error) {
	s := &Server{Options: options, Data: filepath.Join(dir, "data"), dir: dir}
	if err := s.start(); err != nil {
		return nil, err
	}
	return s, nil
}

// URL returns the base URL of the HTTP API.
func (s *Server) URL() string { return "http://" + s.HTTP }

// Restart kills the server, if it still runs, and starts another on the same data.
func (s *Server) Restart() error {
	s.Kill()
	return s.start()
}

func (s *Server) start() error {
	args := []string{"serve", "--resp", "127.0.0.1:0", "--http", "127.0.0.1:0"}
	if !slices.Contains(s.Options.Flags, "--sql") {
		args = append(args, "--data", s.Data)
	}
	if s.Options.Config != "" {
		config := filepath.Join(s.dir, "reckon.toml")
		if err := os.WriteFile(config, []byte(s.Options.Config), 0o600); err != nil {
			return err
		}
		args = append(args, "--config", config)
	}
	cmd, err := commandOf(s.Options.Binary, append(args, s.Options.Flags...))
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, s.Options.Env...)
	process, ready, err := startAndAwait(cmd, reckonReady)
	if err != nil {
		return err
	}
	s.Process, s.RESP, s.HTTP = process, ready[1], ready[2]
	return nil
}

// Command prepares a run of the reckon binary that the caller's own RECKON_*
// variables cannot affect.
func Command(args ...string) (*exec.Cmd, error) { return commandOf("", args) }

func commandOf(binary string, args []string) (_ *exec.Cmd, err error) {
	if binary == "" {
		if binary, err = Build(); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "RECKON_") })
	return cmd, nil
}

func startAndAwait(cmd *exec.Cmd, ready *regexp.Regexp) (*Process, []string, error) {
	process, err := StartProcess(cmd)
	if err != nil {
		return nil, nil, err
	}
	match, err := process.Await(ready)
	if err != nil {
		process.Kill()
		return nil, nil, err
	}
	return process, match, nil
}
