package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// stallTimeout ends a download that has gone silent. It outlasts the checkpoint that one starts with.
const stallTimeout = 5 * time.Minute

// newProgress returns a bar for a total, or with -1 a spinner. Only a terminal shows it.
func newProgress(cmd *cobra.Command, what string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(30))...)
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// refusalIn reads a reply that is not the one hoped for.
func (c *client) refusalIn(status int, body []byte) error {
	var refusal problem
	if !refusal.read(body) {
		return c.notReckon(status, body)
	}
	refusal.Outcome = "" // a transfer is always safe to repeat
	return c.exit(refusal, status)
}

// download has a reply of any length read to its end.
func (c *client) download(cmd *cobra.Command, path string, query url.Values, read func(io.Reader) error) (size int64, _ error) {
	ctx, cancel := context.WithCancelCause(cmd.Context())
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing has come for %v", stallTimeout)) })
	defer stall.Stop()
	response, err := c.open(ctx, call{path: path, query: query}, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // what is cut short is not a problem's JSON
		return 0, c.refusalIn(response.StatusCode, body)
	}

	bar := newProgress(cmd, "receiving", -1, progressbar.OptionShowBytes(true))
	body := &watchedReader{Reader: response.Body, onRead: func(n int) {
		stall.Reset(stallTimeout)
		size += int64(n)
		_ = bar.Add(n) // the bar is only a courtesy
	}}
	err = read(body)
	if _ = bar.Clear(); body.failure != nil {
		return size, exitf(exitUnavailable, "the reply from %s broke off: %w; the server's log may say why", c.server, body.failure)
	}
	return size, err
}

type watchedReader struct {
	io.Reader
	onRead  func(n int)
	failure error
}

func (r *watchedReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if r.onRead(n); err != nil && !errors.Is(err, io.EOF) {
		r.failure = err
	}
	return n, err
}

// writeOutput writes standard output for "-", and otherwise a file that takes its name only once it is whole and on disk.
func writeOutput(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "-" {
		return write(cmd.OutOrStdout())
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return exitf(exitUsage, "%s is not a regular file; give - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 256<<10)
	if err = write(out); err == nil {
		err = errors.Join(out.Flush(), file.Sync())
	}
	if closing := file.Close(); err == nil && closing == nil {
		err = os.Rename(file.Name(), path)
	} else if err == nil {
		err = closing
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every system can sync a directory
	}
	return nil
}

// summarise prints a transfer's outcome: on standard output, unless the data is there.
func (c *client) summarise(cmd *cobra.Command, path string, figures any, sentence string) error {
	out := cmd.OutOrStdout()
	if path == "-" {
		out = cmd.ErrOrStderr()
	}
	if c.json {
		text, err := json.Marshal(figures)
		if sentence = string(text); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(out, sentence)
	return err
}

func since(start time.Time) time.Duration { return time.Since(start).Round(10 * time.Millisecond) }
