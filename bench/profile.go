package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"time"
)

// startProfile profiles the server for a run, if the flags ask for that, and
// returns a function that waits for the profile.
func (s *server) startProfile(runLength time.Duration) (wait func() error) {
	if s.profiler == "" {
		return func() error { return nil }
	}
	done := make(chan error, 1)
	go func() {
		length := max(int(runLength/time.Second), 1)
		profile, err := fetch(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", s.profiler, length))
		if err == nil {
			err = s.lab.saveProfile(profile)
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
