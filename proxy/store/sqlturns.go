package store

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate"
)

const (
	putTurn = `INSERT INTO turns (scope, id, previous_id, deleted, used_at, size, item_ids, input, response, settings)
		VALUES ($1, $2, $3, 0, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (scope, id) DO UPDATE SET previous_id = excluded.previous_id, deleted = 0, used_at = excluded.used_at,
			size = excluded.size, item_ids = excluded.item_ids, input = excluded.input, response = excluded.response,
			settings = excluded.settings`
	putItems = `INSERT INTO turn_items (turn, id, scope)
		SELECT t.seq, value->>0, t.scope FROM turns AS t CROSS JOIN {each}($3) WHERE t.scope = $1 AND t.id = $2
		ON CONFLICT DO NOTHING`

	// The queries for turns take a scope, what to look for, and the oldest used_at that counts.
	turnColumns = "SELECT t.seq, t.used_at, t.deleted, t.id, t.previous_id, t.item_ids, t.input, t.response, "
	selectTurns = turnColumns + "NULL "
	turnByID    = turnColumns + "t.settings FROM turns AS t WHERE t.scope = $1 AND t.id = $2 AND t.used_at >= $3"
	// UNION ends a loop of ids. The subquery keeps each step an index lookup, whatever PostgreSQL
	// believes about the table's size.
	turnsInChain = `WITH RECURSIVE chain (id) AS (
			SELECT CAST($2 AS TEXT)
			UNION SELECT (SELECT previous_id FROM turns WHERE scope = $1 AND id = chain.id) FROM chain WHERE id <> '')
		` + selectTurns + "FROM chain CROSS JOIN turns AS t WHERE t.scope = $1 AND t.id = chain.id AND t.used_at >= $3"
	turnsWithItems = selectTurns + `FROM turns AS t WHERE t.seq IN (
			SELECT (SELECT i.turn FROM turn_items AS i CROSS JOIN turns AS holder
				WHERE i.scope = $1 AND i.id = value->>0 AND holder.seq = i.turn AND holder.deleted = 0 AND holder.used_at >= $3
				ORDER BY i.turn DESC LIMIT 1)
			FROM {each}($2))
		ORDER BY t.seq`

	hideTurn  = "UPDATE turns SET deleted = 1 WHERE scope = $1 AND id = $2 AND deleted = 0 AND used_at >= $3"
	eraseTurn = `DELETE FROM turns WHERE scope = $1 AND id = $2 AND deleted = 1
		AND NOT EXISTS (SELECT 1 FROM turns AS child WHERE child.scope = $1 AND child.previous_id = $2 AND child.previous_id <> '')
		RETURNING previous_id`
)

func (st *sqlState) Put(scope Scope, turn translate.Turn) error {
	size := turnSize(turn) + entryOverhead
	if size > st.limits.ResponseBytes {
		return ErrTooLarge
	}
	id, items := cleanText(turn.ID), encodeList(turn.ItemIDs)
	return st.write(func(s *session) {
		s.exec(putTurn, scope[:], id, cleanText(turn.PreviousID), st.clock().ahead, size, items, turn.Input, turn.Response, turn.Settings)
		s.exec(putItems, scope[:], id, items)
	})
}

// loadTurns runs a query for turns. Calling renew marks them as used.
func (st *sqlState) loadTurns(query string, scope Scope, sought string) (turns []storedTurn, renew func(), err error) {
	clock := st.clock()
	var stale tuples
	err = st.read(func(s *session) {
		var t storedTurn
		var seq, usedAt int64
		var items string
		s.each(into(&seq, &usedAt, &t.deleted, &t.ID, &t.PreviousID, &items, &t.Input, &t.Response, &t.Settings), func() {
			t.ItemIDs = decodeList(items)
			turns = append(turns, t)
			if usedAt < clock.now {
				stale.row().ints(seq)
			}
		}, query, scope[:], sought, clock.oldest)
	})
	return turns, func() { st.renew("turns", &stale, clock) }, err
}

func (st *sqlState) Get(scope Scope, id string) (translate.Turn, error) {
	turns, _, err := st.loadTurns(turnByID, scope, cleanText(id))
	if err != nil || len(turns) == 0 || turns[0].deleted {
		return translate.Turn{}, cmp.Or(err, ErrNotFound)
	}
	return turns[0].Turn, nil
}

func (st *sqlState) Chain(scope Scope, id string) ([]translate.Turn, error) {
	id = cleanText(id)
	turns, renew, err := st.loadTurns(turnsInChain, scope, id)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*storedTurn, len(turns))
	for i := range turns {
		byID[turns[i].ID] = &turns[i]
	}
	chain, err := walkChain(id, len(turns), func(id string) *storedTurn { return byID[id] })
	if err == nil {
		renew()
	}
	return chain, err
}

func (st *sqlState) WithItems(scope Scope, itemIDs []string) ([]translate.Turn, error) {
	stored, renew, err := st.loadTurns(turnsWithItems, scope, encodeList(itemIDs))
	if err != nil {
		return nil, err
	}
	renew()
	turns := make([]translate.Turn, len(stored))
	for i := range stored {
		turns[i] = stored[i].Turn
	}
	return turns, nil
}

func (st *sqlState) Delete(scope Scope, id string) error {
	var found bool
	err := st.write(func(s *session) {
		next := cleanText(id)
		found = s.exec(hideTurn, scope[:], next, st.clock().oldest) > 0
		for erased := found; erased; {
			erased = s.one(into(&next), eraseTurn, scope[:], next)
		}
	})
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}
