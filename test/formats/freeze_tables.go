package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/mirror"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
	"github.com/reckon/reckon/test/sim"
)

// A product is a kind of database server.
type product struct {
	name, fixture string
	start         func(string, ...string) (*harness.Database, error)
}

// products make the fixtures. MySQL has MariaDB's tables, and opens its fixture.
var products = []product{{"MariaDB", "mysql.sql", harness.StartMariaDB}, {"PostgreSQL", "postgres.sql", harness.StartPostgres}}

const (
	patience = time.Minute
	// cellSpace is the partition that has the story's cells.
	cellSpace sql.Space = 1
)

var (
	instance = sql.Instance{ID: instanceID, Partitions: 2, Topic: wire.TopicID{1, 15: 2}, Rules: rules().Encode(), RulesVersion: 4}
	head     = sql.Head{Position: wire.Position{Offset: 1234, Epoch: 5}, Time: dayTwo.UnixMilli(), Commit: 1<<63 | 6, Rules: 4}
	// unwritten is what the mirror makes of the table that fillTables gives it.
	unwritten = map[string]mirror.Reason{"article:2": mirror.Unknown, "article:3": mirror.NoRow, "article:4": mirror.Expired}
)

func freezeTables(ctx context.Context, dir string) (err error) {
	for _, p := range products {
		err = errors.Join(err, writeFile(dir, p.fixture, func(file io.Writer) error { return freezeProduct(ctx, p, file) }))
	}
	return err
}

func freezeProduct(ctx context.Context, p product, file io.Writer) error {
	scratch, err := os.MkdirTemp("", "reckon-formats-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	server, err := p.start(scratch)
	if err != nil {
		return err
	}
	defer server.Kill()
	url, err := server.NewDatabase()
	if err == nil {
		err = fillTables(ctx, url)
	}
	if err != nil {
		return err
	}
	return dump(ctx, url, file)
}

// fillTables has a mirror and a cluster's store make their tables, and put the story in them.
func fillTables(ctx context.Context, url string) (err error) {
	err = execute(ctx, url, "CREATE TABLE articles (id BIGINT PRIMARY KEY, views BIGINT NOT NULL)",
		"INSERT INTO articles VALUES (1, 0), (2, 500), (4, 9), (5, 70)")
	if err != nil {
		return err
	}
	s, err := told(ctx, sim.NewDisk(), nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.mirrorUntil(ctx, url, 7); err != nil {
		return err
	}
	cells, err := s.cells(ctx)
	if err != nil {
		return err
	}
	db, err := openTables(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.SetInstance(ctx, instance); err != nil {
		return err
	}
	tx, err := db.Lock(ctx, cellSpace)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	return errors.Join(tx.Write(ctx, sorted(cells)), tx.Commit(ctx, head))
}

func openTables(ctx context.Context, url string) (*sql.DB, error) {
	return sql.Open(ctx, sql.Options{URL: url, Counter: count.CounterIn})
}

func mirrorAt(url string) *config.Mirror {
	m := rules().Mirrors()[0]
	m.SQL = url
	return m
}

// mirrorUntil runs the mirror until the first article has so many views, and only the expected rows are unwritten.
func (s *site) mirrorUntil(ctx context.Context, url string, views int64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	mirrors, err := mirror.Open(ctx, []*config.Mirror{mirrorAt(url)}, quiet)
	if err != nil {
		return err
	}
	defer mirrors.Close()
	mirrors.Serve(s)
	for {
		left := map[string]mirror.Reason{}
		rows, err := query(ctx, url, "SELECT views FROM articles WHERE id = 1")
		if err == nil && fmt.Sprint(rows[0]...) == fmt.Sprint(views) {
			err = mirror.Unwritten(ctx, mirrorAt(url), func(key string, reason mirror.Reason, _ string) { left[key] = reason })
		}
		if err == nil && maps.Equal(left, unwritten) {
			return nil
		}
		if !upkeep.Sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("the mirror has written %v and left %v: %w", rows, left, errors.Join(err, ctx.Err()))
		}
	}
}
