package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"time"

	"github.com/reckon/reckon/test/harness"
)

// withProfiler gives a server a profiler, if the flags ask for that, and returns its address.
func (l *lab) withProfiler(options *harness.Options) (addr string, err error) {
	if l.profileDir == "" {
		return "", nil
	}
	addr, err = harness.FreeAddr()
	options.Flags = append(options.Flags, "--profile", addr)
	return addr, err
}

// startProfile profiles a server for a run, if it has a profiler, and returns a
// function that waits for the profile.
func (l *lab) startProfile(profiler string, runLength time.Duration) (wait func() error) {
	if profiler == "" {
		return func() error { return nil }
	}
	done := make(chan error, 1)
	go func() {
		length := max(int(runLength/time.Second), 1)
		profile, err := fetch(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", profiler, length))
		if err == nil {
			err = l.saveProfile(profile)
		}
		done <- err
	}()
	return func() error { return <-done }
}

// profileSelf runs f, and profiles this process meanwhile if the flags ask for that.
func (l *lab) profileSelf(f func() error) error {
	if l.profileDir == "" {
		return f()
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return err
	}
	err := f()
	pprof.StopCPUProfile()
	if err != nil {
		return err
	}
	return l.saveProfile(profile.Bytes())
}

var notInFileNames = regexp.MustCompile(`\W+`)

func (l *lab) saveProfile(profile []byte) error {
	if err := os.MkdirAll(l.profileDir, 0o755); err != nil {
		return err
	}
	l.profiles++
	name := fmt.Sprintf("%02d-%s.prof", l.profiles, notInFileNames.ReplaceAllString(l.work, "-"))
	return os.WriteFile(filepath.Join(l.profileDir, name), profile, 0o644)
}
