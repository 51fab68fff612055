package sql

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"github.com/reckon/reckon/internal/format"
)

//go:embed schema
var schemas embed.FS

// migrate needs the schemaLock.
func (db *DB) migrate(ctx context.Context, logger *slog.Logger) error {
	files, err := fs.Sub(schemas, "schema/"+string(db.dialect.name))
	if err != nil {
		return err
	}
	versions, err := database.NewStore(db.dialect.name, "reckon_schema")
	if err != nil {
		return err
	}
	// The program that embeds us may have goose migrations of its own.
	provider, err := goose.NewProvider(goose.DialectCustom, db.control, files,
		goose.WithStore(versions), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		// On MySQL, a node can die between creating the table of versions and storing its first row.
		if _, cause := versions.GetLatestVersion(ctx, db.control); errors.Is(cause, database.ErrVersionNotFound) {
			stored, err = 0, versions.Insert(ctx, db.control, database.InsertRequest{Version: 0})
		}
	}
	if err != nil {
		return err
	}
	if stored > known {
		return format.Format{Name: "its schema", Version: int(known)}.Check(int(stored))
	}
	applied, err := provider.Up(ctx)
	if len(applied) > 0 {
		logger.Info("migrated the database's schema", "from", stored, "to", known)
	}
	return err
}
