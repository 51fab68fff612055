package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/store/pebble"
)

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore FILE --data DIR",
		Short:   "Make a data directory from a backup",
		Long:    "Verify a backup, and make a data directory from it. The directory must be missing or empty. The FILE - is standard input.",
		Example: "  reckon restore monday.backup --data ./reckon-data",
		Args:    cobra.ExactArgs(1),
	}
	data := cmd.Flags().String("data", "./reckon-data", "the `directory` to make")
	allowEnvironment(cmd.Flags(), "data")
	r := newReporter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		started := time.Now()
		file, size, err := openInput(cmd, args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		bar := newProgress(cmd, "restoring", size, progressbar.OptionShowBytes(true))
		logger := newLogger(cmd, slog.LevelError)
		err = pebble.Restore(vfs.Default, *data, withProgress(file, bar), logger)
		if _ = bar.Clear(); err != nil {
			return fmt.Errorf("cannot restore %s: %w", args[0], err)
		}
		return r.report(cmd.OutOrStdout(), map[string]any{"data": *data, "seconds": since(started).Seconds()},
			"verified and restored in %v; start it with: reckon serve --data %s", since(started), *data)
	}
	return cmd
}

// openInput opens a file, or for "-" standard input. The size is -1 if it is not known.
func openInput(cmd *cobra.Command, path string) (_ io.ReadCloser, size int64, _ error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), -1, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, exitError{err, exitUsage}
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return file, info.Size(), nil
	}
	return file, -1, nil
}

func withProgress(file io.Reader, bar *progressbar.ProgressBar) io.Reader {
	return &watchedReader{Reader: file, onRead: func(n int) { _ = bar.Add(n) }}
}
