package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Build compiles the reckon command, once per process, and returns its path.
func Build() (string, error) { return buildOnce() }

var buildOnce = sync.OnceValues(build)

// Root returns the directory that holds the module's go.mod.
func Root() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
}

func build() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "harness")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// Packages are tested in parallel, so each builds aside and renames into place.
	scratch, err := os.MkdirTemp(dir, "build")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	built, binary := filepath.Join(scratch, "reckon"), filepath.Join(dir, "reckon")
	if err := BuildAt(built); err != nil {
		return "", err
	}
	return binary, os.Rename(built, binary)
}

// BuildAt compiles the reckon command into a file, with further flags for go build.
func BuildAt(binary string, flags ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	if err := dependOnSources(root); err != nil {
		return err
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"./cmd/reckon"})...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build reckon: %w\n%s", err, out)
	}
	return nil
}

// dependOnSources lists the server's source directories. The test cache sees
// what a test opens but not what its children do, and would otherwise repeat
// a pass after the server had changed.
func dependOnSources(root string) error {
	for _, dir := range []string{"cmd", "embedded", "internal"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
