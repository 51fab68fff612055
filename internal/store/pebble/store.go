package pebble

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/ledger"
)

const (
	positionKey = "\x00position"
	// smallCacheBytes is all that the store caches while every cell fits in memory anyway.
	smallCacheBytes = 4 << 20
	// maxTableBytes keeps each file's filter small enough to be worth caching.
	maxTableBytes = 4 << 20
)

// Store is a ledger.Store. Each cell is one key.
type Store struct {
	db      *pebble.DB
	fs      vfs.FS
	staging string // where tables are written before Pebble takes them
	options *pebble.Options

	// GrowCache lets the cache grow to its full size.
	GrowCache                              func()
	cacheBytes, tableBytes, lastLevelBytes atomic.Int64
}

func storeOptions() *pebble.Options {
	options := &pebble.Options{
		// Cells arrive as whole tables; the memtable only ever holds the format version and the id.
		MemTableSize: 256 << 10,
		// Each chunk of a checkpoint overlaps all the others. Merging many at once rewrites less.
		L0CompactionThreshold: 16,
		L0StopWritesThreshold: 1000,
		LBaseMaxBytes:         512 << 20,
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	return options
}

func (h *home) openStore(id string, cacheBytes int64) (*Store, error) {
	cacheBytes = max(cacheBytes, smallCacheBytes)
	cache := pebble.NewCache(cacheBytes)
	defer cache.Unref()
	options := storeOptions()
	options.Cache = cache
	options.EnsureDefaults()
	s := &Store{fs: h.fs, staging: h.join(storeName + ".new"), options: options}
	s.cacheBytes.Store(smallCacheBytes)
	unreserve := cache.Reserve(int(cacheBytes - smallCacheBytes))
	s.GrowCache = sync.OnceFunc(func() {
		unreserve()
		s.cacheBytes.Store(cacheBytes)
	})
	var err error
	if s.db, err = h.take(storeName, id, options); err != nil {
		return nil, err
	}
	s.measure()
	return s, nil
}

func (s *Store) measure() {
	metrics := s.db.Metrics()
	s.tableBytes.Store(metrics.Total().TablesSize)
	s.lastLevelBytes.Store(metrics.Levels[len(metrics.Levels)-1].TablesSize)
}

// filtersFit reports whether the cache has room for the filters of some tables,
// which are up to a sixth of their size. A cached filter rules a table out for
// nothing, but one that has to be read costs fifteen times what it saves.
func (s *Store) filtersFit(tableBytes int64) bool { return tableBytes/6 <= s.cacheBytes.Load()/2 }

// Load implements ledger.Store. It is quickest with names in order.
func (s *Store) Load(names [][]byte) ([][]byte, error) {
	tableBytes := s.tableBytes.Load()
	cells, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: s.filtersFit(tableBytes)})
	if err != nil {
		return nil, err
	}
	seek := cells.SeekPrefixGE
	if !s.filtersFit(tableBytes - s.lastLevelBytes.Load()) {
		seek = func(name []byte) bool {
			return cells.SeekGEWithLimit(name, cell.After(name)) == pebble.IterValid && bytes.Equal(cells.Key(), name)
		}
	}
	values := make([][]byte, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		if seek(names[i]) {
			values[i], err = cells.ValueAndErr()
			values[i] = bytes.Clone(values[i])
		} else {
			err = cells.Error() // the next seek would forget it
		}
	}
	return values, explain(cmp.Or(err, cells.Close()))
}

// Range implements ledger.Store.
func (s *Store) Range(from, to []byte, limit int) (cell.List, error) {
	if bytes.Compare(from, to) >= 0 {
		return nil, nil
	}
	cells, err := s.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return nil, err
	}
	var list cell.List
	for valid := cells.First(); valid && err == nil; valid = limit > 0 && cells.Next() {
		var value []byte
		value, err = cells.ValueAndErr()
		list, limit = list.Append(cells.Key(), value), limit-1
	}
	return list, explain(cmp.Or(err, cells.Close()))
}

// Write implements ledger.Store. The cells are sorted already, so they go
// straight into tables, past Pebble's log and memtable.
func (s *Store) Write(cells cell.Sorted) error {
	// A crash may have left a table here that is also linked into the store.
	if err := s.fs.RemoveAll(s.staging); err != nil {
		return err
	}
	if err := s.fs.MkdirAll(s.staging, 0o700); err != nil {
		return err
	}
	var paths []string
	for next := 0; next < cells.Len(); {
		path := s.fs.PathJoin(s.staging, strconv.Itoa(len(paths)))
		var err error
		if next, err = s.writeTable(path, cells, next); err != nil {
			return err
		}
		paths = append(paths, path)
	}
	defer s.measure()
	return explain(s.db.Ingest(context.Background(), paths))
}

func (s *Store) writeTable(path string, cells cell.Sorted, next int) (end int, err error) {
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return 0, err
	}
	table := sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.options.MakeWriterOptions(0, s.db.TableFormat()))
	size := 0
	for c := range cells.Between(next, cells.Len()) {
		if size += len(c.Name) + len(c.Value); len(c.Value) == 0 {
			err = table.Delete(c.Name)
		} else {
			err = table.Set(c.Name, c.Value)
		}
		if next++; size >= maxTableBytes || err != nil {
			break
		}
	}
	return next, errors.Join(err, table.Close())
}

// Commit implements ledger.Store. The position arrives as a table, like the
// cells. Pebble takes damage to its list of tables for the list's end, and the
// position must then fall back with the cells, so that the journal makes them good.
func (s *Store) Commit(through ledger.Position) error {
	return s.Write(cell.Sort(cell.List(nil).Append([]byte(positionKey), strconv.AppendUint(nil, uint64(through), 10))))
}

// Committed implements ledger.Store.
func (s *Store) Committed() (ledger.Position, error) {
	position, err := positionIn(s.db)
	return position, explain(err)
}

func positionIn(store pebble.Reader) (ledger.Position, error) {
	text, err := get(store, positionKey)
	if text == "" {
		return 0, err
	}
	position, err := strconv.ParseUint(text, 10, 64)
	return ledger.Position(position), err
}

func (s *Store) close() error {
	s.GrowCache()
	return s.db.Close()
}
