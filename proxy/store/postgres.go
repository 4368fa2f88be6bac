package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 8
	migrationLock       = 0x747269676c6f74 // "triglot"
)

var postgresWords = strings.NewReplacer(
	"{each}", "jsonb_array_elements",
	"{now}", "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)",
	"{lock}", "ORDER BY api_keys.id FOR UPDATE OF api_keys",
	"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	"{bytes}", "BYTEA",
	"{clustered}", "",
)

type postgresEngine struct{ pool *sql.DB }

func openPostgres(location string) (postgresEngine, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		// pgx quotes the URL, and cannot always find the password in one that is malformed.
		return postgresEngine{}, errors.New(
			"the URL is not valid: check its options and the files they name, and percent-encode the password")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = patience
	}
	pool := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// A replica that vanishes in mid-commit must not keep a key locked against the others.
		_, err := conn.Exec(ctx, fmt.Sprintf("SET idle_in_transaction_session_timeout = %d", patience.Milliseconds()))
		return err
	}))
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	pool.SetConnMaxIdleTime(time.Minute)
	return postgresEngine{pool}, nil
}

// bounded gives a context the default deadline if it has none.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, patience)
}

func (e postgresEngine) read(ctx context.Context, work func(*session)) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return runSession(ctx, dialect{postgresWords, e.pool}, work)
}

func (e postgresEngine) write(ctx context.Context, work func(*session)) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	// A statement that follows a lock must see what the lock's last holder wrote.
	tx, err := e.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	if err := runSession(ctx, dialect{postgresWords, tx}, work); err != nil {
		_ = tx.Rollback() // a connection on which this fails is closed
		return err
	}
	return tx.Commit()
}

func (e postgresEngine) migrate(ctx context.Context, work func(*session)) error {
	return e.write(ctx, func(s *session) {
		s.exec("SELECT pg_advisory_xact_lock($1)", migrationLock)
		work(s)
	})
}

func (e postgresEngine) close() error { return e.pool.Close() }
