package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/transfer"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import SOURCE",
		Short: "Bring in counts from Redis, SQL, CSV or an export",
		Long: "Bring in counts from Redis, SQL, CSV or an export. The SOURCE - is standard input.\n\n" +
			"An imported number goes under what reckon has counted, and replaces the one imported before,\n" +
			"so it is safe to import during traffic, and again. A source with a bad row imports nothing.",
		Example: "  reckon import counts.csv\n" +
			"  reckon import redis://cache:6379 --match 'article:*' --ttl drop\n" +
			"  reckon import mysql://app@db/blog --query \"SELECT CONCAT('article:', id), view_count FROM articles\"\n" +
			"  reckon import --mirror article-views --config reckon.toml",
		Args: cobra.MaximumNArgs(1),
	}
	server, source := newClient(cmd), newImportSource(cmd.Flags())
	importer := transfer.Importer{Send: server.sendBatch}
	cmd.Flags().BoolVar(&importer.DryRun, "dry-run", false, "check every row, and say what would change")
	cmd.Flags().BoolVar(&importer.Replace, "replace", false, "take numbers that are lower than those imported before")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		started, progress := time.Now(), importProgress{cmd: cmd}
		rows, closeSource, err := source.open(cmd, args, &progress)
		if err != nil {
			return err
		}
		defer closeSource()
		importer.OnSkip, importer.OnProgress = progress.skip, progress.advance
		summary, err := importer.Run(cmd.Context(), rows)
		if _ = progress.bar.Clear(); err != nil {
			return importFailure(err, &summary)
		}
		return reportImport(cmd, server, &summary, since(started))
	}
	return cmd
}

func (c *client) sendBatch(ctx context.Context, batch []byte) (tally transfer.Tally, _ error) {
	status, body, err := c.fetch(ctx, call{path: "/v1/import"}, batch)
	if err != nil {
		return tally, err
	}
	if status == http.StatusOK && json.Unmarshal(body, &tally, json.RejectUnknownMembers(true)) == nil {
		return tally, nil
	}
	if status == http.StatusServiceUnavailable || status == http.StatusAccepted {
		return tally, passingError{exitError{c.refusalIn(status, body), exitUnavailable}}
	}
	return tally, c.refusalIn(status, body)
}

func importFailure(err error, summary *transfer.Summary) error {
	code := exitFailed
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	} else if _, ok := errors.AsType[*transfer.BadRow](err); ok {
		code = exitUsage
	}
	if summary.Applied {
		return exitf(exitPartly, "%w\nOnly some rows were imported; it is safe to run the import again.", err)
	}
	return exitf(code, "%w\nNothing was imported.", err)
}

func reportImport(cmd *cobra.Command, server *client, s *transfer.Summary, took time.Duration) error {
	var text strings.Builder
	verb := "would change"
	if s.Applied {
		verb = "changed"
	}
	fmt.Fprintf(&text, "read %s in %v: %s %s, %s unchanged", countOf(s.Rows, "row"), took, humanize.Comma(s.Changed), verb, humanize.Comma(s.Unchanged))
	for _, note := range []struct {
		count int64
		what  string
	}{
		{s.Lower, "left as they are, being lower than what was imported before, or members that have since been removed; --replace takes them"},
		{s.Own, "left out, since the export came from this server and it still has their keys"},
		{s.Skipped, "skipped in the source"},
		{s.Refused, "refused"},
	} {
		if note.count > 0 {
			fmt.Fprintf(&text, "\n%s %s", humanize.Comma(note.count), note.what)
		}
	}
	if err := server.summarise(cmd, "", s, text.String()); err != nil || s.Refused == 0 {
		return err
	}
	var problems []error
	for _, p := range s.Problems {
		problems = append(problems, &transfer.BadRow{Where: s.Where(p.Line), Why: fmt.Sprintf("%s (%s)", printable(p.Detail), printable(p.Code))})
	}
	if more := s.Refused - int64(len(s.Problems)); more > 0 {
		problems = append(problems, fmt.Errorf("and %s more", humanize.Comma(more)))
	}
	return importFailure(exitError{errors.Join(problems...), exitRefused}, s)
}

// importProgress shows one bar while a source is checked, and another while it is applied.
type importProgress struct {
	cmd *cobra.Command
	bar *progressbar.ProgressBar
	// ofFile says that the bar follows a file's bytes, and applying that it is the second one.
	ofFile, applying bool
}

func (p *importProgress) advance(done, total int64) {
	if total > 0 && !p.applying {
		_ = p.bar.Clear()
		p.bar, p.ofFile, p.applying = newProgress(p.cmd, "importing", total), false, true
	}
	if !p.ofFile {
		_ = p.bar.Set64(done) // the bar is only a courtesy
	}
}

func (p *importProgress) skip(what, why string) {
	_ = p.bar.Clear()
	fmt.Fprintf(p.cmd.ErrOrStderr(), "skipped %s: %s\n", what, printable(why))
}
