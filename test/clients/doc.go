// Package clients tests that stock Redis clients work with reckon on their
// default settings. The tests carry the build tag external; `make install` in
// this directory fetches the clients that are not written in Go.
package clients
