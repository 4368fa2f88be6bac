package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// An engine runs the one set of statements on SQLite or on PostgreSQL, and bounds how long a caller
// can wait. The statements name in braces the few things that the two spell differently:
//
//	{each}       a table of the elements of a JSON array, in the column "value"
//	{now}        the database's clock, which all replicas share
//	{least}      the function that picks the lesser of two numbers
//	{share}      ends a SELECT: keeps others from changing its rows until the commit
//	{lock}       ends a SELECT: locks its rows until the commit, in the order of their ids
//	{serial}     the type of a primary key that the database assigns
//	{bytes}      the type of a byte string
//	{clustered}  ends a CREATE TABLE: stores the rows in the order of the primary key
type engine interface {
	read(ctx context.Context, work func(*session)) error
	// snapshot is read, with every statement seeing the database at the same moment.
	snapshot(ctx context.Context, work func(*session)) error
	// write commits the work, unless the session has failed.
	write(ctx context.Context, work func(*session)) error
	// migrate is write, with no other process migrating at the same time.
	migrate(ctx context.Context, work func(*session)) error
	// padding returns how much white space must precede the content of a row of this size, so that
	// deleting the row leaves no copy of it.
	padding(size int) int
	// scrub removes from the database's files what has been deleted. If it fails, it can be tried again.
	scrub() error
	close() error
}

// refusedValue reports whether the database is working, but will never take one of the values given.
func refusedValue(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		const dataException, constraintViolation, limitExceeded, raisedByTrigger = "22", "23", "54", "P0"
		return slices.Contains([]string{dataException, constraintViolation, limitExceeded, raisedByTrigger},
			e.Code[:min(len(e.Code), 2)])
	}
	code := sqliteCode(err)
	return code == sqlitelib.SQLITE_CONSTRAINT || code == sqlitelib.SQLITE_TOOBIG
}

// sqliteCode returns the primary result code of one of SQLite's errors, and otherwise 0.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// dialect is a querier that fills in the braces.
type dialect struct {
	words *strings.Replacer
	next  querier
}

func (d dialect) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return d.next.ExecContext(ctx, d.words.Replace(query), args...)
}

func (d dialect) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return d.next.QueryContext(ctx, d.words.Replace(query), args...)
}

// A session runs statements until one fails, and then skips the rest.
type session struct {
	ctx context.Context
	db  querier
	err error
}

func runSession(ctx context.Context, db querier, work func(*session)) error {
	s := session{ctx: ctx, db: db}
	work(&s)
	return s.err
}

// fail keeps the first error.
func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// exec returns how many rows were changed.
func (s *session) exec(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	result, err := s.db.ExecContext(s.ctx, query, args...)
	if err == nil {
		changed, err = result.RowsAffected()
	}
	s.fail(err)
	return changed
}

// each scans every row into columns and calls visit.
func (s *session) each(columns []any, visit func(), query string, args ...any) {
	if s.err != nil {
		return
	}
	rows, err := s.db.QueryContext(s.ctx, query, args...)
	if err != nil {
		s.fail(err)
		return
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			s.fail(err)
			return
		}
		visit()
	}
	s.err = rows.Err()
}

// one scans a query of at most one row, and reports whether there was one.
func (s *session) one(columns []any, query string, args ...any) (found bool) {
	s.each(columns, func() { found = true }, query, args...)
	return found && s.err == nil
}

// into lists where a row's columns go.
func into(columns ...any) []any { return columns }
