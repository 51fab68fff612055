package main

import (
	"net/http"
	"net/http/pprof"
	"time"
)

// newProfiler serves Go's profiles, leaving out /debug/pprof/cmdline, which could show the token.
func newProfiler() *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return &http.Server{Handler: mux, ReadTimeout: 10 * time.Second}
}
