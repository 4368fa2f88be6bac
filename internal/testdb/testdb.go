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

const (
	postgresVariable = "TRIGLOT_TEST_POSTGRES"
	poolerVariable   = "TRIGLOT_TEST_PGBOUNCER"
)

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
	location := server(tb)
	admin, schema := Connect(tb, location.String()), newName()
	Exec(tb, admin, "CREATE SCHEMA "+schema)
	tb.Cleanup(func() { Exec(tb, admin, "DROP SCHEMA "+schema+" CASCADE") })
	query := location.Query()
	query.Set("search_path", schema)
	location.RawQuery = query.Encode()
	return location.String()
}

// PostgresDatabase returns the URL of a whole new database with the given encoding, or skips the test.
func PostgresDatabase(tb testing.TB, encoding string) string {
	tb.Helper()
	location := server(tb)
	admin, name := Connect(tb, location.String()), newName()
	Exec(tb, admin, "CREATE DATABASE "+name+" TEMPLATE template0 LOCALE 'C' ENCODING '"+encoding+"'")
	tb.Cleanup(func() { Exec(tb, admin, "DROP DATABASE "+name+" WITH (FORCE)") })
	location.Path = "/" + name
	return location.String()
}

// Pooled returns a PostgreSQL URL that leads to the same place through PgBouncer, or skips the test.
func Pooled(tb testing.TB, location string) string {
	tb.Helper()
	pooler := os.Getenv(poolerVariable)
	if pooler == "" {
		tb.Skipf("skipped on PgBouncer: set %s to the host:port of one in transaction mode", poolerVariable)
	}
	pooled, err := url.Parse(location)
	if err != nil {
		tb.Fatal(err)
	}
	pooled.Host = pooler
	return pooled.String()
}

func server(tb testing.TB) *url.URL {
	tb.Helper()
	text := os.Getenv(postgresVariable)
	if text == "" {
		tb.Skipf("skipped on PostgreSQL: set %s to the URL of a throwaway database", postgresVariable)
	}
	location, err := url.Parse(text)
	if err != nil {
		tb.Fatalf("%s is not a URL", postgresVariable)
	}
	return location
}

func newName() string { return "test_" + strings.ToLower(rand.Text()) }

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
