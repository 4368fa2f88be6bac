package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

// InMemory is the location of a SQLite database that writes no file and ends with the process.
const InMemory = ":memory:"

const (
	// callTimeout is how long a request waits for one call to the database.
	callTimeout = 5 * time.Second
	// maintenanceTimeout is how long a migration or a step of expiry may take.
	maintenanceTimeout = 10 * time.Minute
)

// Options say how long a [DB] keeps things. With the zero value, which serves to manage keys, this
// process expires nothing.
type Options struct {
	Limits   Limits
	UsageAge time.Duration // of ledger rows
	// NoPrompts keeps conversations in memory. Those that the database has already are erased.
	NoPrompts bool
	Log       *zap.Logger // for failures that no caller waits on; may be nil
}

// A DB is a SQLite or PostgreSQL database, which any number of processes can share.
type DB struct {
	engine  engine
	options Options
	state   *sqlState
	visible State // state, unless it is to hold no prompts
	ledger  *Ledger

	stop    context.CancelFunc
	tasks   sync.WaitGroup
	closing sync.Once
}

// Open connects to a PostgreSQL URL or a SQLite file, and creates or migrates its tables. Errors
// never hold the URL.
func Open(location string, o Options) (*DB, error) {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	ctx, cancel := context.WithTimeout(context.Background(), maintenanceTimeout)
	defer cancel()
	e, name, err := connect(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store (%s): %w", name, err)
	}
	db := &DB{engine: e, options: o, ledger: newLedger(e, o.Log)}
	db.state = newSQLState(e, db.ledger, o)
	db.visible = db.state
	if o.NoPrompts {
		db.visible = claimsOnly{State: NewMemory(o.Limits), db: db.state}
	}
	err = e.migrate(ctx, func(s *session) { applyMigrations(s, migrations) })
	if err == nil {
		err = db.ledger.refreshKeys()
	}
	if err != nil {
		_ = e.close() // the first error is the one to tell
		return nil, fmt.Errorf("cannot open the store (%s): %w", name, err)
	}
	db.start()
	return db, nil
}

// connect also returns a name for the location that is safe to print.
func connect(ctx context.Context, location string) (e engine, name string, err error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case !isURL:
		e, err = openSQLite(ctx, location)
		return e, location, err
	case scheme == "postgres" || scheme == "postgresql":
		e, err = openPostgres("postgres://" + rest)
		return e, "PostgreSQL", err
	}
	return nil, scheme + "://", errors.New("give the path of a SQLite file, or a postgres:// URL")
}

func (db *DB) start() {
	ctx, stop := context.WithCancel(context.Background())
	db.stop = stop
	db.repeat(ctx, "reading keys", keyPoll, keyPoll, db.ledger.refreshKeys)
	db.repeat(ctx, "renewing reservations", keyPoll, leaseRenewal, db.ledger.renew)
	db.repeat(ctx, "probing writes", keyPoll, keyPoll, db.ledger.probe)
	db.repeat(ctx, "recording uses", useInterval, useInterval, db.state.flushUses)
	db.repeat(ctx, "overwriting deleted rows", scrubRetry, scrubRetry, db.state.scrubber.catchUp)
	if age := min(db.options.Limits.MaxAge, db.options.UsageAge); age > 0 {
		every := min(max(age/10, time.Second), expiryInterval)
		db.repeat(ctx, "expiring old rows", min(every, firstExpiry), every, func() error { return db.expire(ctx) })
	}
}

// repeat runs a task until ctx ends, and logs when it starts and stops failing.
func (db *DB) repeat(ctx context.Context, name string, first, every time.Duration, task func() error) {
	db.tasks.Go(func() {
		failing := false
		for timer := time.NewTimer(first); ; timer.Reset(every) {
			select {
			case <-ctx.Done():
				return
			case <-timer.C:
			}
			err := task()
			if err != nil && !failing && ctx.Err() == nil {
				db.options.Log.Error("the store is failing", zap.String("task", name), zap.Error(err))
			} else if err == nil && failing {
				db.options.Log.Info("the store has recovered", zap.String("task", name))
			}
			failing = err != nil
		}
	})
}

// State returns the conversations held in the database.
func (db *DB) State() State { return db.visible }

// Ledger returns the keys and balances held in the database.
func (db *DB) Ledger() *Ledger { return db.ledger }

// Close writes what charges are still owed, and disconnects. Later calls do nothing.
func (db *DB) Close() (err error) {
	db.closing.Do(func() {
		db.stop()
		db.tasks.Wait()
		db.state.warn("cannot renew stored state", db.state.flushUses())
		db.ledger.flush()
		err = db.engine.close()
	})
	return err
}
