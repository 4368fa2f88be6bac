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

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

const (
	ownerOnly     = 0o600
	sqliteReaders = 4
	// A commit is synced, since it moves money, and nothing is written outside the database's own files.
	sqliteOptions = "_synchronous=full&_pragma=temp_store(memory)&_foreign_keys=on&_error_rc=1"
)

var sqliteWords = strings.NewReplacer(
	"{each}", "jsonb_each",
	"{now}", "CAST(unixepoch('subsec') * 1000000 AS BIGINT)",
	"{lock}", "", // a write holds the whole database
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
		var err error
		if e.path, err = createPrivate(location); err != nil {
			return nil, err
		}
		// As a URI, so that a "?" in the path is not taken for the start of the options.
		name = "file:" + url.PathEscape(e.path)
	}
	pool, err := sql.Open("sqlite", fmt.Sprintf("%s?%s&_busy_timeout=%d", name, sqliteOptions, patience.Milliseconds()))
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
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		_, err := e.writer.conn.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		failure, ok := errors.AsType[*sqlite.Error](err)
		if !ok || failure.Code()&0xff != sqlitelib.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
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
