package main

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

var exportPaths = map[string]string{"jsonl": "/v1/export", "csv": "/v1/export.csv"}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write out everything as JSON Lines, or the totals as CSV",
		Example: "  reckon export --output counts.jsonl\n  reckon export --prefix video: --format csv > videos.csv",
		Args:    cobra.NoArgs,
	}
	server := newClient(cmd)
	prefix := cmd.Flags().String("prefix", "", "export only the keys that start with this `text`")
	format := cmd.Flags().String("format", "jsonl", "`jsonl`, which reckon import takes whole, or csv, for spreadsheets")
	output := cmd.Flags().String("output", "-", "write this `file` rather than standard output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, known := exportPaths[*format]
		if !known {
			return exitf(exitUsage, "--format is %q, but must be jsonl or csv", *format)
		}
		var size int64
		var lines lineCounter
		started := time.Now()
		err := writeOutput(cmd, *output, func(out io.Writer) (err error) {
			size, err = server.download(cmd, path, url.Values{"prefix": {*prefix}}, func(body io.Reader) error {
				_, err := io.Copy(io.MultiWriter(out, &lines), body)
				return err
			})
			return err
		})
		if err != nil {
			return err
		}
		rows := int64(lines) - 1 // for the header
		if *format == "jsonl" {
			rows-- // and the tail
		}
		return server.summarise(cmd, *output, map[string]int64{"rows": rows, "bytes": size},
			fmt.Sprintf("exported %s, %s, in %v", countOf(rows, "row"), humanize.IBytes(uint64(size)), since(started)))
	}
	return cmd
}

type lineCounter int64

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func countOf(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
