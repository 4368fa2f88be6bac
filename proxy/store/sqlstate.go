package store

import (
	"context"
	"encoding/hex"
	"time"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/translate"
)

// These tables have the same columns.
const (
	reasoningTable = "reasoning"
	claimsTable    = "claims"
)

type sqlState struct {
	engine engine
	limits Limits
	log    *zap.Logger
	write  func(work func(*session)) error
}

func newSQLState(e engine, ledger *Ledger, o Options) *sqlState {
	// PostgreSQL takes concurrent writes and groups their commits by itself.
	write := func(work func(*session)) error { return e.write(context.Background(), work) }
	if _, oneWriter := e.(*sqliteEngine); oneWriter {
		write = ledger.share
	}
	return &sqlState{e, o.Limits, o.Log, write}
}

func (st *sqlState) read(work func(*session)) error {
	return st.engine.read(context.Background(), work)
}

// useClock holds the values of used_at that matter at one moment. A use is dated a little ahead, so
// that a long conversation's rows are rewritten now and then, not on every turn.
type useClock struct {
	oldest int64 // below this a row has expired
	now    int64 // below this a row in use is renewed...
	ahead  int64 // ...to this
}

func (st *sqlState) clock() useClock {
	now, age := time.Now(), st.limits.MaxAge
	return useClock{now.Add(-age).UnixMicro(), now.UnixMicro(), now.Add(min(age/64, time.Hour)).UnixMicro()}
}

// renew marks rows as used. The rows have been read, so a failure here need not fail the request.
func (st *sqlState) renew(table string, seqs *tuples, clock useClock) {
	if seqs.empty() {
		return
	}
	st.warn("cannot renew stored state", st.write(func(s *session) {
		s.exec("UPDATE "+table+" SET used_at = $1 WHERE seq IN (SELECT CAST(value->>0 AS BIGINT) FROM {each}($2))",
			clock.ahead, seqs.String())
	}))
}

func (st *sqlState) warn(message string, err error) {
	if err != nil {
		st.log.Warn(message, zap.Error(err))
	}
}

// putEntries stores the same content under each id.
func (st *sqlState) putEntries(table string, scope Scope, ids []string, content []byte) error {
	list := encodeList(ids)
	return st.write(func(s *session) {
		s.exec("INSERT INTO "+table+` (scope, id, used_at, size, content)
			SELECT $1, id, $2, $3, $4 FROM (SELECT DISTINCT value->>0 AS id FROM {each}($5)) AS ids WHERE true
			ON CONFLICT (scope, id) DO UPDATE SET used_at = excluded.used_at, size = excluded.size, content = excluded.content`,
			scope[:], st.clock().ahead, len(content)+entryOverhead, content, list)
	})
}

func (st *sqlState) useEntries(table string, scope Scope, ids []string) (map[string][]byte, error) {
	found, clock := map[string][]byte{}, st.clock()
	var stale tuples
	err := st.read(func(s *session) {
		var seq, usedAt int64
		var id string
		var content []byte
		s.each(into(&seq, &usedAt, &id, &content), func() {
			found[id] = content
			if usedAt < clock.now {
				stale.row().ints(seq)
			}
		}, "SELECT e.seq, e.used_at, e.id, e.content FROM {each}($1) CROSS JOIN "+table+` AS e
			WHERE e.scope = $2 AND e.id = value->>0 AND e.used_at >= $3`, encodeList(ids), scope[:], clock.oldest)
	})
	st.renew(table, &stale, clock)
	return found, err
}

func (st *sqlState) Claim(scope Scope, upstream string, ids ...string) error {
	return st.putEntries(claimsTable, scope, ids, []byte(upstream))
}

func (st *sqlState) Holder(scope Scope, id string) (string, error) {
	found, err := st.useEntries(claimsTable, scope, []string{id})
	upstream, ok := found[id]
	if err == nil && !ok {
		err = ErrNotFound
	}
	return string(upstream), err
}

func (st *sqlState) Remember(scope Scope, key translate.ReasoningKey, state []byte) {
	st.warn("cannot store reasoning", st.putEntries(reasoningTable, scope, []string{hex.EncodeToString(key[:])}, state))
}

func (st *sqlState) Recall(scope Scope, keys []translate.ReasoningKey) [][]byte {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = hex.EncodeToString(key[:])
	}
	found, err := st.useEntries(reasoningTable, scope, ids)
	st.warn("cannot read stored reasoning", err)
	states := make([][]byte, len(keys))
	for i, id := range ids {
		states[i] = found[id]
	}
	return states
}
