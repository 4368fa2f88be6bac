package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 8
	migrationLock       = int64(0x747269676c6f74) // "triglot"
)

var postgresWords = strings.NewReplacer(
	"{each}", "jsonb_array_elements",
	"{now}", "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)",
	"{least}", "least",
	"{lock}", "ORDER BY api_keys.id FOR UPDATE OF api_keys",
	"{share}", "FOR SHARE",
	"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	"{bytes}", "BYTEA",
	"{clustered}", "",
)

// postgresEngine leaves no setting and no prepared statement on a connection. Behind a pooler such as
// PgBouncer, the next transaction may run on another one, and someone else's on this.
type postgresEngine struct {
	pool      *sql.DB
	settings  string // made at the start of each transaction
	hasSchema bool   // so that even a read needs those settings
}

func openPostgres(location string) (*postgresEngine, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		// pgx quotes the URL, and cannot always find the password in one that is malformed.
		return nil, errors.New(
			"the URL is not valid: check its options and the files they name, and percent-encode the password")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = callTimeout
	}
	if !strings.Contains(location, "default_query_exec_mode=") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// A replica that vanishes in mid-commit must not keep a key locked against the others.
	e := &postgresEngine{settings: fmt.Sprint(
		"SET LOCAL idle_in_transaction_session_timeout = ",
		callTimeout.Milliseconds())}
	if path, ok := config.RuntimeParams["search_path"]; ok {
		delete(config.RuntimeParams, "search_path")
		e.settings += "; SELECT set_config('search_path', " + postgresLiteral(path) + ", true)"
		e.hasSchema = true
	}
	e.pool = stdlib.OpenDB(*config)
	e.pool.SetMaxOpenConns(postgresConnections)
	e.pool.SetMaxIdleConns(postgresConnections)
	e.pool.SetConnMaxIdleTime(time.Minute)
	return e, nil
}

func postgresLiteral(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

// bounded gives a context the default deadline if it has none.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, callTimeout)
}

func (e *postgresEngine) read(ctx context.Context, work func(*session)) error {
	if e.hasSchema {
		return e.write(ctx, work)
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	return runSession(ctx, dialect{postgresWords, e.pool}, work)
}

func (e *postgresEngine) snapshot(ctx context.Context, work func(*session)) error {
	return e.transact(ctx, "REPEATABLE READ READ ONLY", work)
}

func (e *postgresEngine) write(ctx context.Context, work func(*session)) error {
	// A statement that follows a lock must see what the lock's last holder wrote.
	return e.transact(ctx, "READ COMMITTED", work)
}

func (e *postgresEngine) transact(ctx context.Context, isolation string, work func(*session)) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	conn, err := e.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// Not BeginTx, after which the settings would cost another round trip.
	_, err = conn.ExecContext(ctx, "BEGIN ISOLATION LEVEL "+isolation+"; "+e.settings)
	if err == nil {
		err = runSession(ctx, dialect{postgresWords, conn}, func(s *session) {
			work(s)
			s.exec("COMMIT")
		})
	}
	if err != nil {
		// Ending the connection rolls back, and leaves a server that is no longer the primary.
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	return err
}

func (e *postgresEngine) migrate(ctx context.Context, work func(*session)) error {
	return e.write(ctx, func(s *session) {
		s.exec("SELECT pg_advisory_xact_lock($1)", migrationLock)
		work(s)
	})
}

func (e *postgresEngine) padding(int) int { return 0 }

// scrub does nothing: what the server's files keep is for its vacuum and its operator.
func (e *postgresEngine) scrub() error { return nil }

func (e *postgresEngine) close() error { return e.pool.Close() }
