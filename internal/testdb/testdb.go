// Package testdb gives each test an empty database of its own.
package testdb

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"
)

const postgresVariable = "TRIGLOT_TEST_POSTGRES"

// Each runs the test on SQLite and on PostgreSQL. The location is a value for the store setting.
func Each(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns the path of a file that does not exist yet.
func SQLite(tb testing.TB) string { return filepath.Join(tb.TempDir(), "triglot.db") }

// Postgres returns a URL that leads to a new schema, or skips the test.
func Postgres(tb testing.TB) string {
	tb.Helper()
	server := os.Getenv(postgresVariable)
	if server == "" {
		tb.Skipf("skipped on PostgreSQL: set %s to the URL of a throwaway database", postgresVariable)
	}
	location, err := url.Parse(server)
	if err != nil {
		tb.Fatalf("%s is not a URL", postgresVariable)
	}
	admin, schema := Connect(tb, server), "test_"+strings.ToLower(rand.Text())
	Exec(tb, admin, "CREATE SCHEMA "+schema)
	tb.Cleanup(func() { Exec(tb, admin, "DROP SCHEMA "+schema+" CASCADE") })
	query := location.Query()
	query.Set("search_path", schema)
	location.RawQuery = query.Encode()
	return location.String()
}

// Connect opens the location directly, to look behind the store or to break it.
func Connect(tb testing.TB, location string) *sql.DB {
	tb.Helper()
	driver := "pgx"
	if !strings.Contains(location, "://") {
		driver, location = "sqlite", location+"?_busy_timeout=30000"
	}
	db, err := sql.Open(driver, location)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	return db
}

// Exec runs a statement that must succeed.
func Exec(tb testing.TB, db *sql.DB, statement string, args ...any) {
	tb.Helper()
	if _, err := db.Exec(statement, args...); err != nil {
		tb.Fatalf("%s: %v", statement, err)
	}
}

// Int returns the one number that a query selects.
func Int(tb testing.TB, db *sql.DB, query string, args ...any) (n int64) {
	tb.Helper()
	if err := db.QueryRow(query, args...).Scan(&n); err != nil {
		tb.Fatalf("%s: %v", query, err)
	}
	return n
}

// Break makes every use of a table fail, as in an outage, until mend is called.
func Break(tb testing.TB, db *sql.DB, table string) (mend func()) {
	tb.Helper()
	Exec(tb, db, "ALTER TABLE "+table+" RENAME TO broken_"+table)
	return func() { Exec(tb, db, "ALTER TABLE broken_"+table+" RENAME TO "+table) }
}
