package main

import (
	"errors"
	"os"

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

// A backEnd is Kafka and databases, which are slow to start. Lines that follow
// one another share them, each with a topic and tables of its own.
type backEnd struct {
	kafka     *harness.Broker
	databases map[database]*harness.Database
	undo      cleanup
}

func (l *lab) site(d database) (*harness.Site, error) {
	b := &l.backEnd
	started := make(chan error, 1)
	if b.kafka != nil {
		started <- nil
	} else {
		dir, err := b.newDir()
		if err != nil {
			return nil, err
		}
		go func() {
			var err error
			b.kafka, err = harness.StartKafka(dir, harness.KafkaOptions{})
			started <- err
		}()
	}
	server, err := l.database(d)
	err = errors.Join(err, <-started)
	return &harness.Site{Kafka: b.kafka, Database: server}, err
}

func (l *lab) database(d database) (*harness.Database, error) {
	b := &l.backEnd
	if b.databases[d] == nil {
		dir, err := b.newDir()
		if err != nil {
			return nil, err
		}
		server, err := d.start(dir)
		if err != nil {
			return nil, err
		}
		if b.databases == nil {
			b.databases = map[database]*harness.Database{}
		}
		b.databases[d] = server
		b.undo.add(server.Kill)
	}
	return b.databases[d], nil
}

// newDir is outside the lab's own: PostgreSQL will not run as root, and another user may not be able to reach that.
func (b *backEnd) newDir() (string, error) {
	dir, err := os.MkdirTemp("", "reckon-bench")
	b.undo.add(func() { os.RemoveAll(dir) })
	return dir, err
}

func (b *backEnd) stop() {
	if b.kafka != nil {
		b.kafka.Kill()
	}
	b.undo.run()
	*b = backEnd{}
}
