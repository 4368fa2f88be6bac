package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	sqlitelib "modernc.org/sqlite/lib"
)

const (
	ownerOnly     = 0o600
	sqliteReaders = 4
	// A commit is synced, since it moves money. Nothing is written outside the database's own files, and
	// what is deleted is overwritten.
	sqliteOptions = "_synchronous=full&_pragma=temp_store(memory)&_pragma=secure_delete(on)" +
		"&_foreign_keys=on&_error_rc=1"
	// scrubWait is how long a scrub holds up writes for the sake of a reader, such as a backup.
	scrubWait = 100 * time.Millisecond
)

var sqliteWords = strings.NewReplacer(
	"{each}", "jsonb_each",
	"{now}", "CAST(unixepoch('subsec') * 1000000 AS BIGINT)",
	"{least}", "min",
	"{lock}", "", // a write holds the whole database
	"{share}", "",
	"{serial}", "INTEGER PRIMARY KEY",
	"{bytes}", "BLOB",
	"{clustered}", "WITHOUT ROWID",
)

// sqliteEngine writes through one connection, since SQLite has one writer at a time. It does not
// watch contexts, which would cost a goroutine for each statement: the busy timeout bounds a wait.
type sqliteEngine struct {
	path string // "" in memory
	pool *sql.DB

	mu     sync.Mutex
	writer preparedConn
}

func openSQLite(ctx context.Context, location string) (*sqliteEngine, error) {
	e := &sqliteEngine{}
	name := location
	if location != InMemory {
		path, err := createPrivate(location)
		if err != nil {
			return nil, err
		}
		// As a URI, so that a "?" in the path is not taken for the start of the options.
		e.path, name = path, "file:"+url.PathEscape(path)
	}
	name = fmt.Sprintf("%s?%s&_busy_timeout=%d", name, sqliteOptions, callTimeout.Milliseconds())
	pool, err := sql.Open("sqlite", name)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1 + sqliteReaders)
	pool.SetMaxIdleConns(sqliteReaders)
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	e.pool, e.writer = pool, preparedConn{conn, map[string]*sql.Stmt{}}
	return e, nil
}

// createPrivate makes the file if there is none, and returns its real path. SQLite gives its
// journals the mode of the database.
func createPrivate(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a file")
	} else if err != nil {
		// An existing file is not opened: closing it would drop this process's locks on it.
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, ownerOnly)
		if err != nil {
			return "", err
		}
		if err := file.Close(); err != nil {
			return "", err
		}
	}
	return filepath.EvalSymlinks(path)
}

func (e *sqliteEngine) read(_ context.Context, work func(*session)) error {
	if e.path == "" { // a database in memory belongs to its one connection
		e.mu.Lock()
		defer e.mu.Unlock()
		return runSession(context.Background(), e.writer, work)
	}
	return runSession(context.Background(), dialect{sqliteWords, e.pool}, work)
}

func (e *sqliteEngine) snapshot(ctx context.Context, work func(*session)) error {
	if e.path == "" {
		return e.read(ctx, work)
	}
	tx, err := e.pool.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	return errors.Join(runSession(context.Background(), dialect{sqliteWords, tx}, work), tx.Rollback())
}

func (e *sqliteEngine) write(_ context.Context, work func(*session)) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	ctx := context.Background()
	err := runSession(ctx, e.writer, func(s *session) {
		s.exec("BEGIN IMMEDIATE")
		work(s)
		s.exec("COMMIT")
	})
	if err != nil {
		_, _ = e.writer.ExecContext(ctx, "ROLLBACK") // fails where SQLite has rolled back by itself
	}
	return err
}

// migrate changes the file's mode and journal only once the work has accepted the database.
func (e *sqliteEngine) migrate(ctx context.Context, work func(*session)) error {
	if err := e.write(ctx, work); err != nil || e.path == "" {
		return err
	}
	for _, path := range []string{e.path, e.path + "-wal", e.path + "-shm"} {
		info, err := os.Stat(path)
		if err == nil && info.Mode().Perm() != ownerOnly {
			err = os.Chmod(path, ownerOnly)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// Where two processes make this change at once, SQLite fails one at once, whatever its timeout.
	for deadline := time.Now().Add(callTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := e.writer.conn.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		if sqliteCode(err) != sqlitelib.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

// padding keeps a row's content out of the pages that rows share. SQLite moves rows among those, and can
// leave copies that secure_delete never overwrites. Of a row that just overflows, a shared page holds only
// the first 489 bytes: see "Cell Payload Overflow Pages" in SQLite's file format.
func (e *sqliteEngine) padding(size int) int {
	// Such a row is a whole number of overflow pages and up to 489 bytes. Aiming for few leaves room for
	// the row's header and its small columns.
	const shared, overflowPage, aim = 489, 4092, 100
	return shared + (overflowPage+aim-(size+shared)%overflowPage)%overflowPage
}

// scrub empties the write-ahead log, which still has the pages as they were before a deletion.
func (e *sqliteEngine) scrub() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	ctx := context.Background()
	waitUpTo := func(d time.Duration) error {
		_, err := e.writer.conn.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout = ", d.Milliseconds()))
		return err
	}
	err := runSession(ctx, e.writer.conn, func(s *session) {
		s.fail(waitUpTo(scrubWait))
		var busy bool
		s.one(into(&busy, new(int), new(int)), "PRAGMA wal_checkpoint(TRUNCATE)")
		if busy {
			s.fail(errors.New("another connection is using the write-ahead log"))
		}
	})
	return errors.Join(err, waitUpTo(callTimeout))
}

func (e *sqliteEngine) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var err error
	for _, statement := range e.writer.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, e.writer.conn.Close(), e.pool.Close())
}

// preparedConn compiles each statement once, which pgx does by itself and SQLite's driver does not.
type preparedConn struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (c preparedConn) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement := c.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := c.conn.PrepareContext(ctx, sqliteWords.Replace(query))
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c preparedConn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (c preparedConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
