package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An engine runs the one set of statements on SQLite or on PostgreSQL, and bounds how long a caller
// can wait. The statements name in braces the few things that the two spell differently:
//
//	{each}       a table of the elements of a JSON array, in the column "value"
//	{now}        the database's clock, which all replicas share
//	{lock}       ends a SELECT: locks its rows until the commit, in the order of their ids
//	{serial}     the type of a primary key that the database assigns
//	{bytes}      the type of a byte string
//	{clustered}  ends a CREATE TABLE: stores the rows in the order of the primary key
type engine interface {
	read(ctx context.Context, work func(*session)) error
	// write commits the work, unless the session has failed.
	write(ctx context.Context, work func(*session)) error
	// migrate is write, with no other process migrating at the same time.
	migrate(ctx context.Context, work func(*session)) error
	close() error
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
	var result sql.Result
	if result, s.err = s.db.ExecContext(s.ctx, query, args...); s.err == nil {
		changed, s.err = result.RowsAffected()
	}
	return changed
}

// each scans every row into columns and calls visit.
func (s *session) each(columns []any, visit func(), query string, args ...any) {
	if s.err != nil {
		return
	}
	var rows *sql.Rows
	if rows, s.err = s.db.QueryContext(s.ctx, query, args...); s.err != nil {
		return
	}
	defer rows.Close()
	for rows.Next() {
		if s.err = rows.Scan(columns...); s.err != nil {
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

// maxText keeps an id or a name that a client chose within what PostgreSQL can index.
const maxText = 512

// cleanText makes any string fit a text column. PostgreSQL refuses NUL and invalid UTF-8, and one
// client's bytes must not fail the commit that they share with others'.
func cleanText(s string) string {
	s = s[:min(len(s), maxText)]
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// tuples builds a JSON array of arrays for {each}, so that one prepared statement with one
// parameter takes any number of rows.
type tuples struct{ json []byte }

// row starts a tuple.
func (t *tuples) row() *tuples {
	if len(t.json) == 0 {
		t.json = append(t.json, "[["...)
	} else {
		t.json = append(t.json, "],["...)
	}
	return t
}

func (t *tuples) separate() {
	if t.json[len(t.json)-1] != '[' {
		t.json = append(t.json, ',')
	}
}

func (t *tuples) ints(values ...int64) *tuples {
	for _, n := range values {
		t.separate()
		t.json = strconv.AppendInt(t.json, n, 10)
	}
	return t
}

func (t *tuples) texts(values ...string) *tuples {
	for _, s := range values {
		t.separate()
		t.json = gjson.AppendJSONString(t.json, cleanText(s))
	}
	return t
}

func (t *tuples) empty() bool { return len(t.json) == 0 }

func (t *tuples) String() string {
	if t.empty() {
		return "[]"
	}
	return string(t.json) + "]]"
}

// encodeList makes one tuple of each string.
func encodeList(list []string) string {
	var t tuples
	for _, s := range list {
		t.row().texts(s)
	}
	return t.String()
}

func decodeList(json string) (list []string) {
	for _, tuple := range gjson.Parse(json).ForEach {
		list = append(list, tuple.Get("0").Str)
	}
	return list
}
