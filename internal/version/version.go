// Package version says which build of reckon this is.
package version

import "runtime/debug"

const module = "github.com/reckon/reckon"

// String returns the module's version as the Go tool recorded it, or "devel".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == module && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "devel"
}
