package store

import (
	"embed"
	"fmt"
	"io/fs"
)

// A migration's number is its place in this folder. One that has been released is never edited.
//
//go:embed migrations/*.sql
var migrations embed.FS

// applyMigrations brings the schema up to date, all or nothing.
func applyMigrations(s *session, files fs.FS) {
	names, err := fs.Glob(files, "migrations/*.sql")
	s.fail(err)
	var version int
	s.exec("CREATE TABLE IF NOT EXISTS triglot_migrations (version BIGINT PRIMARY KEY)")
	s.one(into(&version), "SELECT coalesce(max(version), 0) FROM triglot_migrations")
	if version > len(names) {
		s.fail(fmt.Errorf("a newer triglot wrote it (schema %d; this release knows up to %d), "+
			"so it was left untouched: upgrade triglot", version, len(names)))
		return
	}
	for i, name := range names[version:] {
		script, err := fs.ReadFile(files, name)
		s.fail(err)
		s.exec(string(script))
		s.exec("INSERT INTO triglot_migrations VALUES ($1)", version+i+1)
	}
}
