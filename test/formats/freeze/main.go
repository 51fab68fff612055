// Command freeze writes the fixtures of a new version of the formats. Run it
// from the repository's root, after make servers.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reckon/reckon/test/formats"
)

func main() {
	if err := formats.Freeze(context.Background(), filepath.Join("test", "formats", "testdata", formats.Latest)); err != nil {
		fmt.Fprintln(os.Stderr, "freeze:", err)
		os.Exit(1)
	}
}
