package pebble

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/reckon/reckon/internal/format"
)

// Every database has these keys. They sort before all others.
const (
	formatKey = "\x00format"
	// idKey holds what the databases of one directory have in common.
	idKey = "\x00id"
)

// errDamaged ends every error that says what is wrong with the files.
var errDamaged = errors.New("the data directory is damaged, so restore the whole of it from a backup or a copy")

func damagedf(what string, args ...any) error {
	return fmt.Errorf("%w: %w", fmt.Errorf(what, args...), errDamaged)
}

// explain says what to do about a failed read, if a file is to blame.
func explain(err error) error {
	if !pebble.IsCorruptionError(err) || errors.Is(err, errDamaged) {
		return err
	}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return damagedf("%s: %w", info.Path, info.Details)
	}
	return damagedf("%w", err)
}

func (h *home) openDB(name string, options *pebble.Options) (_ *pebble.DB, err error) {
	defer recoverFatal(&err)
	options.FS, options.Logger, options.EventListener = carefulFS{h.fs}, pebbleLogger{h.logger}, listenerFor(h.logger)
	// This format marks what was synced, which tells a damaged log from one that a crash cut short.
	options.FormatMajorVersion = pebble.FormatTableFormatV6
	return pebble.Open(h.join(name), options)
}

// A sighting is what look found of a database.
type sighting struct {
	found bool
	id    string
}

// look visits a database, if there is one, and changes nothing. Opening one to
// write would: Pebble takes damage to its manifest for the manifest's end, and
// deletes the tables that are named after that.
func (h *home) look(name string, options *pebble.Options, visit func(*pebble.DB) error) (seen sighting, err error) {
	path := h.join(name)
	if !exists(h.fs, path) {
		return seen, nil
	}
	files, err := h.fs.List(path)
	if err != nil {
		return seen, err
	}
	options.ReadOnly = true
	db, err := h.openDB(name, options)
	switch {
	case errors.Is(err, pebble.ErrDBDoesNotExist) && !slices.ContainsFunc(files, holdsData):
		return seen, nil // a crash came while it was being made
	case err != nil:
		// Much damage has no mark to tell it by, such as a missing table.
		return seen, fmt.Errorf("open %s: %w; unless that names another cause, %w", path, err, errDamaged)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if seen.found, err = true, checkFormat(db); err == nil {
		seen.id, err = get(db, idKey)
	}
	if err == nil {
		err = visit(db)
	}
	if err != nil {
		err = fmt.Errorf("open %s: %w", path, explain(err))
	}
	return seen, err
}

func holdsData(file string) bool {
	return strings.HasSuffix(file, ".sst") || strings.HasSuffix(file, ".log")
}

func checkFormat(db *pebble.DB) error {
	text, err := get(db, formatKey)
	if text == "" {
		return err
	}
	found, _ := strconv.Atoi(text) // no format has the version 0
	return format.Directory.Check(found)
}

// take opens a database that has been looked at, to write. It makes one that is missing.
func (h *home) take(name, id string, options *pebble.Options) (*pebble.DB, error) {
	db, err := h.openDB(name, options)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", h.join(name), explain(err))
	}
	found, err := get(db, idKey)
	if err == nil && found == "" {
		err = commit(db, func(batch *pebble.Batch) error {
			version := strconv.Itoa(format.Directory.Version)
			return errors.Join(batch.Set([]byte(formatKey), []byte(version), nil), batch.Set([]byte(idKey), []byte(id), nil))
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", h.join(name), explain(err)), db.Close())
	}
	return db, nil
}

// get returns a key's value, or "" if there is none.
func get(db pebble.Reader, key string) (string, error) {
	value, closer, err := db.Get([]byte(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	found := string(value)
	return found, closer.Close()
}

// scan visits the entries from one key up to another. They are valid only during the call.
func scan(db pebble.Reader, from, to []byte, visit func(key, value []byte) error) error {
	entries, err := db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for valid := entries.First(); valid && err == nil; valid = entries.Next() {
		var value []byte
		if value, err = entries.ValueAndErr(); err == nil {
			err = visit(entries.Key(), value)
		}
	}
	return explain(cmp.Or(err, entries.Close()))
}

// commit writes a batch durably. It returns a failed fsync as an error, where Commit would call Fatalf.
func commit(db *pebble.DB, fill func(*pebble.Batch) error) (err error) {
	defer recoverFatal(&err)
	batch := db.NewBatch()
	if err := fill(batch); err != nil {
		return err
	}
	if err := db.ApplyNoSyncWait(batch, pebble.Sync); err != nil {
		return err
	}
	if err := batch.SyncWait(); err != nil {
		return err
	}
	return batch.Close()
}
