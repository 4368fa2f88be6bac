package store

import (
	"cmp"
	"crypto/rand"
	"math"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/translate"
)

const (
	putTurn = `INSERT INTO turns (scope, id, previous_id, deleted, used_at, size, item_ids, input, response, settings)
		VALUES ($1, $2, $3, 0, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (scope, id) DO UPDATE SET previous_id = excluded.previous_id, deleted = 0,
			used_at = excluded.used_at, size = excluded.size, item_ids = excluded.item_ids, input = excluded.input,
			response = excluded.response, settings = excluded.settings`
	putItems = `INSERT INTO turn_items (turn, id, scope)
		SELECT t.seq, value->>0, t.scope FROM turns AS t CROSS JOIN {each}($3) WHERE t.scope = $1 AND t.id = $2
		ON CONFLICT DO NOTHING`

	// The queries for turns take a scope, what to look for, and the oldest used_at that counts.
	turnColumns = "SELECT t.seq, t.used_at, t.deleted, t.id, t.previous_id, t.input, t.response, "
	selectTurns = turnColumns + "NULL "
	turnByID    = turnColumns + "t.settings FROM turns AS t WHERE t.scope = $1 AND t.id = $2 AND t.used_at >= $3"
	// UNION ends a loop of ids. The subquery keeps each step an index lookup, whatever PostgreSQL
	// believes about the table's size.
	turnsInChain = `WITH RECURSIVE chain (id) AS (
			SELECT CAST($2 AS TEXT)
			UNION SELECT (SELECT previous_id FROM turns WHERE scope = $1 AND id = chain.id) FROM chain WHERE id <> '')
		` + selectTurns +
		"FROM chain CROSS JOIN turns AS t WHERE t.scope = $1 AND t.id = chain.id AND t.used_at >= $3"
	turnsWithItems = selectTurns + `FROM turns AS t WHERE t.seq IN (
			SELECT (SELECT i.turn FROM turn_items AS i CROSS JOIN turns AS holder
				WHERE i.scope = $1 AND i.id = value->>0 AND holder.seq = i.turn
					AND holder.deleted = 0 AND holder.used_at >= $3
				ORDER BY i.turn DESC LIMIT 1)
			FROM {each}($2))
		ORDER BY t.seq`

	// A pin is an empty turn that continues another and is deleted from the start.
	putPin = `INSERT INTO turns (scope, id, previous_id, deleted, used_at, size, item_ids)
		SELECT scope, $1, id, 1, $2, 0, '[]' FROM turns
		WHERE scope = $3 AND id = $4 AND deleted = 0 AND used_at >= $5 {share}`

	hideTurn  = "UPDATE turns SET deleted = 1 WHERE scope = $1 AND id = $2 AND deleted = 0 AND used_at >= $3"
	childless = `NOT EXISTS (SELECT 1 FROM turns AS child
		WHERE child.scope = turns.scope AND child.previous_id = turns.id AND child.previous_id <> '')`
	eraseTurn = "DELETE FROM turns WHERE scope = $1 AND id = $2 AND deleted = 1 AND " + childless +
		" RETURNING previous_id"
)

func (st *sqlState) Put(scope Scope, turn translate.Turn) error {
	size := turnSize(turn) + entryOverhead
	if size > st.limits.ResponseBytes {
		return ErrTooLarge
	}
	id, items := cleanText(turn.ID), encodeList(turn.ItemIDs)
	previous := cleanText(turn.PreviousID)
	padding := strings.Repeat(" ", st.engine.padding(
		len(id)+len(previous)+len(items)+len(turn.Input)+len(turn.Response)+len(turn.Settings)))
	return st.write(func(s *session) {
		s.exec(putTurn, scope[:], id, previous, time.Now().UnixMicro(), size+len(padding), items+padding,
			turn.Input, turn.Response, turn.Settings)
		s.exec(putItems, scope[:], id, items)
	})
}

// loadTurns runs a query for turns, and also returns their rows.
func (st *sqlState) loadTurns(query string, scope Scope, sought string) (turns []storedTurn, rows []rowUse, err error) {
	size, limit := 0, cmp.Or(st.limits.LoadBytes, math.MaxInt)
	err = st.read(func(s *session) {
		var t storedTurn
		var row rowUse
		columns := into(&row.seq, &row.usedAt, &t.deleted, &t.ID, &t.PreviousID, &t.Input, &t.Response, &t.Settings)
		s.each(columns, func() {
			size += len(t.Input) + len(t.Response) + len(t.Settings)
			if size <= limit {
				turns, rows = append(turns, t), append(rows, row)
			}
		}, query, scope[:], sought, st.oldest())
	})
	if size > limit {
		return nil, nil, ErrTooLarge
	}
	return turns, rows, err
}

func (st *sqlState) Get(scope Scope, id string) (translate.Turn, error) {
	turns, _, err := st.loadTurns(turnByID, scope, cleanText(id))
	if err != nil || len(turns) == 0 || turns[0].deleted {
		return translate.Turn{}, cmp.Or(err, ErrNotFound)
	}
	return turns[0].Turn, nil
}

func (st *sqlState) Chain(room []translate.Turn, scope Scope, id string) ([]translate.Turn, error) {
	id = cleanText(id)
	turns, rows, err := st.loadTurns(turnsInChain, scope, id)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]*storedTurn, len(turns))
	for i := range turns {
		byID[turns[i].ID] = &turns[i]
	}
	if last := byID[id]; last == nil || last.deleted {
		return nil, ErrNotFound
	}
	chain, err := collectChain(room, len(turns), func(yield func(translate.Turn) bool) {
		for t := byID[id]; t != nil && yield(t.Turn) && t.PreviousID != ""; {
			t = byID[t.PreviousID]
		}
	})
	if err == nil {
		st.use(turnsTable, rows)
	}
	return chain, err
}

func (st *sqlState) WithItems(scope Scope, itemIDs []string) ([]translate.Turn, error) {
	stored, rows, err := st.loadTurns(turnsWithItems, scope, encodeList(itemIDs))
	if err != nil {
		return nil, err
	}
	st.use(turnsTable, rows)
	turns := make([]translate.Turn, len(stored))
	for i := range stored {
		turns[i] = stored[i].Turn
	}
	return turns, nil
}

func (st *sqlState) Pin(scope Scope, id string) (unpin func(), err error) {
	pin := "pin_" + rand.Text()
	var found bool
	err = st.write(func(s *session) {
		found = s.exec(putPin, pin, time.Now().UnixMicro(), scope[:], cleanText(id), st.oldest()) > 0
	})
	if err != nil || !found {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return func() {
		var erased int
		err := st.write(func(s *session) { erased = erase(s, scope, pin) })
		st.warn("cannot unpin a stored response", err) // expiry will
		if erased > 1 {
			st.scrubber.afterDelete()
		}
	}, nil
}

func (st *sqlState) Delete(scope Scope, id string) error {
	id = cleanText(id)
	var found bool
	var erased int
	err := st.write(func(s *session) {
		found = s.exec(hideTurn, scope[:], id, st.oldest()) > 0
		erased = erase(s, scope, id)
	})
	if erased > 0 {
		st.scrubber.afterDelete()
	}
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}

// erase removes a deleted turn unless another continues it, and then likewise those before it.
// It returns how many it removed.
func erase(s *session, scope Scope, id string) (count int) {
	for s.one(into(&id), eraseTurn, scope[:], id) {
		count++
	}
	return count
}
