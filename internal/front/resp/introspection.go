package resp

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/version"
)

// A fact is a line of INFO or a setting of CONFIG GET.
type fact struct {
	name  string
	value any
}

type infoSection struct {
	title string
	facts []fact
}

func (c *conn) infoSections() []infoSection {
	s, status := c.server, c.server.node.Status()
	uptime := int64(time.Since(status.Started) / time.Second)
	_, port, _ := net.SplitHostPort(c.socket.LocalAddr().String())
	var lastCheckpoint int64
	if !status.LastCheckpoint.IsZero() {
		lastCheckpoint = status.LastCheckpoint.Unix()
	}
	var databases []fact
	if status.Keys > 0 {
		databases = []fact{{"db0", fmt.Sprintf("keys=%d", status.Keys)}}
	}
	return []infoSection{
		{"Server", []fact{
			{"redis_version", redisVersion},
			{"redis_mode", "standalone"},
			{"reckon_version", version.String()},
			{"process_id", os.Getpid()},
			{"tcp_port", port},
			{"uptime_in_seconds", uptime},
		}},
		{"Clients", []fact{{"connected_clients", s.Connections()}, {"maxclients", s.maxConnections}}},
		{"Memory", []fact{
			{"used_memory", status.MemoryBytes},
			{"maxmemory", status.MemoryLimitBytes},
			{"maxmemory_policy", "noeviction"},
		}},
		{"Persistence", []fact{{"loading", 0}}},
		{"Stats", []fact{{"total_connections_received", s.accepted.Load()}, {"rejected_connections", s.rejected.Load()}}},
		{"Replication", []fact{{"role", "master"}, {"connected_slaves", 0}}},
		{"Cluster", []fact{{"cluster_enabled", 0}}},
		{"Reckon", []fact{
			{"problem", strings.Join(strings.Fields(status.Problem), " ")},
			{"write_ops", status.Writes},
			{"read_ops", status.Reads},
			{"refused_ops", status.Refused},
			{"cells_in_memory", status.CellsInMemory},
			{"cells_loaded", status.CellsLoaded},
			{"cells_evicted", status.CellsEvicted},
			{"journal_position", status.Position},
			{"journal_bytes", status.JournalBytes},
			{"journal_syncs", status.JournalSyncs},
			{"checkpoints", status.Checkpoints},
			{"last_checkpoint_time", lastCheckpoint},
			{"disk_free_bytes", status.DiskFreeBytes},
		}},
		{"Keyspace", databases},
	}
}

// plainSections are those of INFO that tell nothing of anyone's keys, and so are for a token with prefixes too.
var plainSections = []string{"server", "persistence", "replication", "cluster"}

func info(c *conn, args [][]byte) error {
	var sections []string
	for _, section := range c.infoSections() {
		title := strings.ToLower(section.title)
		wanted := len(args) == 1 || slices.ContainsFunc(args[1:], func(arg []byte) bool {
			return is(arg, title) || is(arg, "all") || is(arg, "default") || is(arg, "everything")
		})
		if !wanted || !c.grant.SeesAll() && !slices.Contains(plainSections, title) {
			continue
		}
		text := fmt.Appendf(nil, "# %s\r\n", section.title)
		for _, f := range section.facts {
			text = fmt.Appendf(text, "%s:%v\r\n", f.name, f.value)
		}
		sections = append(sections, string(text))
	}
	c.out.verbatim(strings.Join(sections, "\r\n"))
	return nil
}

// configGet gives those of Redis's settings that tools ask for and that have a true answer here.
func configGet(c *conn, args [][]byte) error {
	patterns := make([][]byte, len(args)-2)
	for i := range patterns {
		patterns[i] = bytes.ToLower(args[2+i])
	}
	settings := slices.DeleteFunc([]fact{
		{"appendfsync", "always"},
		{"appendonly", "yes"},
		{"databases", 1},
		{"maxclients", c.server.maxConnections},
		{"maxmemory", c.server.node.Status().MemoryLimitBytes},
		{"maxmemory-policy", "noeviction"},
		{"notify-keyspace-events", ""},
		{"proto-max-bulk-len", op.MaxRequestBytes},
		{"save", ""},
		{"timeout", 0},
	}, func(setting fact) bool {
		return !slices.ContainsFunc(patterns, func(pattern []byte) bool { return globMatches(pattern, []byte(setting.name)) })
	})
	c.out.pairs(len(settings))
	for _, setting := range settings {
		c.out.text(setting.name)
		c.out.text(fmt.Sprint(setting.value))
	}
	return nil
}

// commandInfo describes the named commands, or all of them.
func commandInfo(c *conn, args [][]byte) error {
	entries := c.server.commands.entries
	if len(args) > 2 {
		entries = nil
		for _, name := range args[2:] {
			entries = append(entries, c.server.commands.find(name))
		}
	}
	c.out.array(len(entries))
	for _, e := range entries {
		if e == nil {
			c.out.null()
		} else {
			describe(&c.out, e.command, e.subcommands)
		}
	}
	return nil
}

func describe(out *encoder, cmd command, subcommands []command) {
	out.array(10)
	out.text(cmd.name)
	out.integer(int64(cmd.arity))
	switch {
	case cmd.traits.has(writes):
		out.set(1)
		out.status("write")
	case cmd.traits.has(reads):
		out.set(1)
		out.status("readonly")
	default:
		out.set(0)
	}
	out.integer(cmd.keys.first)
	out.integer(cmd.keys.last)
	out.integer(cmd.keys.step)
	out.set(0) // ACL categories
	out.set(0) // tips
	out.set(0) // key specifications
	out.array(len(subcommands))
	for _, subcommand := range subcommands {
		describe(out, subcommand, nil)
	}
}

func commandCount(c *conn, _ [][]byte) error {
	c.out.integer(int64(len(c.server.commands.entries)))
	return nil
}

func commandList(c *conn, _ [][]byte) error {
	c.out.array(len(c.server.commands.entries))
	for _, e := range c.server.commands.entries {
		c.out.text(e.name)
	}
	return nil
}

// commandDocs says that no command has documentation here.
func commandDocs(c *conn, _ [][]byte) error {
	c.out.pairs(0)
	return nil
}

// help lists the subcommands of the command that it is one of.
func help(c *conn, args [][]byte) error {
	subcommands := c.server.commands.find(args[0]).subcommands
	c.out.array(len(subcommands))
	for _, subcommand := range subcommands {
		c.out.status(strings.ToUpper(strings.ReplaceAll(subcommand.name, "|", " ")))
	}
	return nil
}
