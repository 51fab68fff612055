package main

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/test/harness"
)

// A database is a SQL server program.
type database string

const (
	mariaDB  database = "MariaDB"
	postgres database = "PostgreSQL"
)

func (d database) start(dir string) (*harness.Database, error) {
	if d == mariaDB {
		return harness.StartMariaDB(dir)
	}
	return harness.StartPostgres(dir)
}

// A backEnd is Kafka and a database, which are slow to start. Lines that follow
// one another share them, each with a topic and tables of its own.
type backEnd struct {
	dir      string
	kafka    *harness.Broker
	database *harness.Database
	running  database
}

func (l *lab) site(d database) (_ *harness.Site, err error) {
	b := &l.backEnd
	if err := b.makeDir(); err != nil {
		return nil, err
	}
	var starting errgroup.Group
	if b.kafka == nil {
		starting.Go(func() (err error) {
			b.kafka, err = harness.StartKafka(filepath.Join(b.dir, "kafka"), harness.KafkaOptions{})
			return err
		})
	}
	err = errors.Join(b.use(d), starting.Wait())
	return &harness.Site{Kafka: b.kafka, Database: b.database}, err
}

// use starts a database in place of any other.
func (b *backEnd) use(d database) error {
	if b.running == d {
		return nil
	}
	b.stopDatabase()
	err := b.makeDir()
	if err == nil {
		b.database, err = d.start(filepath.Join(b.dir, "database"))
	}
	if err == nil {
		b.running = d
	}
	return err
}

// makeDir is outside the lab's own: PostgreSQL will not run as root, and another user may not be able to reach that.
func (b *backEnd) makeDir() (err error) {
	if b.dir == "" {
		b.dir, err = os.MkdirTemp("", "reckon-bench")
	}
	return err
}

func (b *backEnd) stopDatabase() {
	if b.running != "" {
		b.database.Kill()
		os.RemoveAll(filepath.Join(b.dir, "database"))
		b.running = ""
	}
}

func (b *backEnd) stop() {
	if b.kafka != nil {
		b.kafka.Kill()
	}
	b.stopDatabase()
	os.RemoveAll(b.dir)
	*b = backEnd{}
}
