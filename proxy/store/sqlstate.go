package store

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/translate"
)

const (
	turnsTable = "turns"
	// These two have the same columns.
	reasoningTable = "reasoning"
	claimsTable    = "claims"
)

type sqlState struct {
	engine   engine
	limits   Limits
	log      *zap.Logger
	write    func(work func(*session)) error
	uses     map[string]*useLog // by table
	scrubber *scrubber
}

func newSQLState(e engine, ledger *Ledger, o Options) *sqlState {
	st := &sqlState{engine: e, limits: o.Limits, log: o.Log, uses: map[string]*useLog{}, scrubber: newScrubber(e)}
	for _, table := range []string{turnsTable, reasoningTable, claimsTable} {
		st.uses[table] = newUseLog(table, o.Limits.MaxAge)
	}
	// PostgreSQL takes concurrent writes and groups their commits by itself.
	st.write = func(work func(*session)) error { return ledger.health.noteWrite(e.write(context.Background(), work)) }
	if _, oneWriter := e.(*sqliteEngine); oneWriter {
		st.write = ledger.share
	}
	return st
}

func (st *sqlState) read(work func(*session)) error {
	return st.engine.read(context.Background(), work)
}

// oldest returns the used_at below which a row has expired.
func (st *sqlState) oldest() int64 { return time.Now().Add(-st.limits.MaxAge).UnixMicro() }

// use marks rows as used. The rows have been read, so a failure here need not fail the request.
func (st *sqlState) use(table string, rows []rowUse) {
	if log := st.uses[table]; log.add(rows) {
		st.warn("cannot renew stored state", log.flush(st.write))
	}
}

func (st *sqlState) flushUses() (err error) {
	for _, log := range st.uses {
		err = errors.Join(err, log.flush(st.write))
	}
	return err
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
			ON CONFLICT (scope, id) DO UPDATE
			SET used_at = excluded.used_at, size = excluded.size, content = excluded.content`,
			scope[:], time.Now().UnixMicro(), len(content)+entryOverhead, content, list)
	})
}

func (st *sqlState) useEntries(table string, scope Scope, ids []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	var rows []rowUse
	err := st.read(func(s *session) {
		var row rowUse
		var id string
		var content []byte
		s.each(into(&row.seq, &row.usedAt, &id, &content), func() {
			found[id] = content
			rows = append(rows, row)
		}, "SELECT e.seq, e.used_at, e.id, e.content FROM {each}($1) CROSS JOIN "+table+` AS e
			WHERE e.scope = $2 AND e.id = value->>0 AND e.used_at >= $3`, encodeList(ids), scope[:], st.oldest())
	})
	st.use(table, rows)
	return found, err
}

// Claim stores the upstream's name, a zero byte, and the two counts.
func (st *sqlState) Claim(scope Scope, holder Holder, ids ...string) error {
	content := fmt.Appendf(nil, "%s\x00%d %d", holder.Upstream, holder.Input, holder.Output)
	return st.putEntries(claimsTable, scope, ids, content)
}

func (st *sqlState) Holder(scope Scope, id string) (Holder, error) {
	found, err := st.useEntries(claimsTable, scope, []string{id})
	content, ok := found[cleanText(id)]
	if err != nil || !ok {
		return Holder{}, cmp.Or(err, ErrNotFound)
	}
	upstream, counts, _ := strings.Cut(string(content), "\x00")
	holder := Holder{Upstream: upstream}
	_, _ = fmt.Sscan(counts, &holder.Input, &holder.Output) // a claim from schema 1 has none
	return holder, nil
}

func (st *sqlState) Remember(scope Scope, key translate.ReasoningKey, state []byte) {
	ids := []string{hex.EncodeToString(key[:])}
	st.warn("cannot store reasoning", st.putEntries(reasoningTable, scope, ids, state))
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
