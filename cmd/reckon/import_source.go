package main

import (
	"slices"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/transfer"
)

// An importSource is the flags that say what to read.
type importSource struct {
	match, ttl, query, mirror, config string
	visitors                          []string
}

func newImportSource(flags *pflag.FlagSet) *importSource {
	s := &importSource{}
	flags.StringVar(&s.match, "match", "*", "for Redis: the keys to take, as a `pattern` of SCAN's")
	flags.StringVar(&s.ttl, "ttl", "", "for Redis: `keep` or drop the keys' TTLs; needed if any has one")
	flags.StringArrayVar(&s.visitors, "visitors", nil,
		"for Redis: merge sketches or sets into a counter's visitors, by a `pattern` such as 'uv:{id}:{date}=page:{id}' or 'uv:{id}=page:{id}#field'")
	flags.StringVar(&s.query, "query", "", "for SQL: a `SELECT` of key and value, or of key, field and value")
	flags.StringVar(&s.mirror, "mirror", "", "in place of a SOURCE: the table of the mirror with this `name`")
	flags.StringVar(&s.config, "config", "", "for --mirror: the server's config `file`")
	allowEnvironment(flags, "config")
	return s
}

// open never quotes a URL, which may hold a password.
func (s *importSource) open(cmd *cobra.Command, args []string, progress *importProgress) (_ transfer.Source, closeSource func(), _ error) {
	if (len(args) == 0) == (s.mirror == "") {
		return nil, nil, exitf(exitUsage, "give either a SOURCE or --mirror NAME")
	}
	progress.bar, closeSource = newProgress(cmd, "checking", -1), func() {}
	if s.mirror != "" {
		source, err := s.openMirror(cmd)
		return source, closeSource, err
	}
	switch scheme, _, isURL := strings.Cut(args[0], "://"); {
	case !isURL:
	case scheme == "redis" || scheme == "rediss":
		source, err := s.openRedis(cmd, args[0])
		return source, closeSource, err
	case !slices.Contains([]string{"mysql", "mariadb", "postgres", "postgresql"}, scheme):
		return nil, nil, exitf(exitUsage, "a URL must start with redis://, rediss://, mysql://, mariadb:// or postgres://")
	case s.query == "":
		return nil, nil, exitf(exitUsage, "a database needs --query, with a SELECT of key and value, or of key, field and value")
	default:
		return querySource(args[0], s.query), closeSource, onlyFlags(cmd, "a database", "query")
	}

	if err := onlyFlags(cmd, "a file"); err != nil {
		return nil, nil, err
	}
	file, size, err := openInput(cmd, args[0])
	if err != nil && strings.Contains(args[0], ":") && strings.Contains(args[0], "@") {
		return nil, nil, exitf(exitUsage, "the SOURCE cannot be opened as a file, and a URL must start with redis://, rediss://, mysql://, mariadb:// or postgres://")
	}
	if err != nil {
		return nil, nil, err
	}
	progress.bar, progress.ofFile = newProgress(cmd, "checking", size, progressbar.OptionShowBytes(true)), true
	return transfer.File(withProgress(file, progress.bar)), func() { _ = file.Close() }, nil
}

// onlyFlags refuses the flags that are for other sorts of source, rather than ignore them.
func onlyFlags(cmd *cobra.Command, source string, allowed ...string) error {
	for _, name := range []string{"match", "ttl", "visitors", "query"} {
		if cmd.Flags().Changed(name) && !slices.Contains(allowed, name) {
			return exitf(exitUsage, "--%s does not apply to %s", name, source)
		}
	}
	return nil
}

func (s *importSource) openRedis(cmd *cobra.Command, url string) (transfer.Source, error) {
	options := transfer.RedisOptions{URL: url, Match: s.match, TTL: transfer.TTLPolicy(s.ttl)}
	if !slices.Contains([]transfer.TTLPolicy{"", transfer.KeepTTL, transfer.DropTTL}, options.TTL) {
		return nil, exitf(exitUsage, "--ttl is %q, but must be keep or drop", s.ttl)
	}
	for _, text := range s.visitors {
		pattern, err := transfer.ParseVisitorPattern(text)
		if err != nil {
			return nil, exitf(exitUsage, "--visitors %q: %w", text, err)
		}
		options.Visitors = append(options.Visitors, pattern)
	}
	return transfer.Redis(options), onlyFlags(cmd, "Redis", "match", "ttl", "visitors")
}
