package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/internal/node"
)

func (r rows) cluster(c *node.ClusterStatus) {
	r.row("cluster", "%s", printable(c.ID))
	r.row("processes", "%s (this is %s)", printable(strings.Join(c.Processes, ", ")), printable(c.Process))
	const durable, unused = "up, and set up to keep acknowledged writes", "not used, since every key is strong"
	if len(c.Partitions) == 0 {
		r.row("kafka", unused)
		r.row("redis", unused)
		r.server("sql", c.SQL, durable)
		return
	}
	r.server("kafka", c.Kafka, durable)
	r.server("redis", c.Redis, "up")
	r.server("sql", c.SQL, durable)

	table := tabwriter.NewWriter(r, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\npartition\towner\tlag\tnot in SQL\tcheckpoint\tset aside\t")
	for i, p := range c.Partitions {
		checkpoint := "never"
		if !p.Checkpoint.IsZero() {
			checkpoint = humanize.Time(p.Checkpoint)
		}
		fmt.Fprintf(table, "%d\t%s\t%d\t%d\t%s\t%d\t%s\n", i, printable(cmp.Or(p.Owner, "none")), p.Lag, p.Unstored, checkpoint, p.SetAside, printable(p.Problem))
	}
	table.Flush()
	r.setAside(c.SetAside)
}

func (r rows) server(name string, s node.ServerStatus, well string) {
	switch {
	case s.Problem != "":
		r.row(name, "down: %s", printable(s.Problem))
	case len(s.Risks) > 0:
		r.row(name, "up, but not set up to keep every acknowledged write:")
	default:
		r.row(name, "%s", well)
	}
	for _, risk := range s.Risks {
		r.row("", "- %s", printable(risk))
	}
}
