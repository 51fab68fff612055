package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/backup"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Take a consistent copy of a running node or cluster",
		Long:    "Take a consistent copy of a running node or cluster, and verify it. The FILE - is standard output.",
		Example: "  reckon backup monday.backup",
		Args:    cobra.ExactArgs(1),
	}
	server := newClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, started := args[0], time.Now()
		if path == "-" && isTerminal(cmd.OutOrStdout()) {
			return exitf(exitUsage, "a backup is not text; name a file, or redirect standard output")
		}
		var size int64
		err := writeOutput(cmd, path, func(out io.Writer) (err error) {
			size, err = server.download(cmd, "/v1/backup", nil, func(body io.Reader) error { return backup.Verify(io.TeeReader(body, out)) })
			return err
		})
		if err != nil {
			return err
		}
		return server.summarise(cmd, path, map[string]int64{"bytes": size},
			fmt.Sprintf("backed up and verified %s in %v", humanize.IBytes(uint64(size)), since(started)))
	}
	return cmd
}
