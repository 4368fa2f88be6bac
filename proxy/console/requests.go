package console

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/recent"
	"github.com/triglot-proxy/triglot/proxy/store"
)

const (
	pageSize    = 20
	maxRefusals = 5
)

type page struct {
	Rows     []row     `json:"rows"`
	Before   int64     `json:"before,omitempty"`   // for this page again; absent if it has the newest rows
	Next     int64     `json:"next,omitempty"`     // `before` for the page of older rows, if there are any
	Refusals []refusal `json:"refusals,omitempty"` // with the id that was searched for
}

type row struct {
	Seq          int64         `json:"seq"`
	RequestID    string        `json:"request_id"`
	Time         time.Time     `json:"time"`
	Model        string        `json:"model"`
	Upstream     string        `json:"upstream,omitempty"`
	Outcome      store.Outcome `json:"outcome"`
	Input        int           `json:"input"`
	CacheRead    int           `json:"cache_read"`
	CacheWrite   int           `json:"cache_write"`
	CacheWrite1h int           `json:"cache_write_1h"`
	Output       int           `json:"output"`
	Reasoning    int           `json:"reasoning"`
	Estimated    bool          `json:"estimated"`
	Cost         store.Money   `json:"cost"`
}

func rowOf(r store.Row) row {
	u := r.Usage
	return row{
		Seq: r.Seq, RequestID: r.RequestID, Time: r.Time, Model: r.Model, Upstream: r.Upstream, Outcome: r.Outcome,
		Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWrite1h: u.CacheWrite1h,
		Output: u.Output, Reasoning: u.Reasoning, Estimated: u.Estimated, Cost: r.Cost,
	}
}

// Requests gives a page of the key's rows with the request `id`, newest first. They are the newest, or those
// just `before` or `after` a seq. Rows from the seq `head` on are left out, as if they had yet to be written.
func (r Request) Requests() ([]byte, error) {
	if r.Key == nil {
		return nil, noAccount()
	}
	head, errHead := r.number("head", math.MaxInt64, math.MaxInt64)
	before, errBefore := r.number("before", 0, math.MaxInt64)
	after, errAfter := r.number("after", 0, math.MaxInt64)
	if err := cmp.Or(errHead, errBefore, errAfter); err != nil {
		return nil, err
	}
	id := strings.TrimSpace(r.Query.Get("id"))
	// One row more than a page tells whether there is another.
	const limit = pageSize + 1
	p := page{Rows: []row{}, Before: before}
	if after > 0 {
		newer, err := r.Ledger.Rows(r.Key, store.RowQuery{RequestID: id, After: after, Before: head, Limit: limit})
		if err != nil {
			return nil, err
		}
		if len(newer) > pageSize {
			p.Before = newer[pageSize].Seq
		}
	}
	found, err := r.Ledger.Rows(r.Key, store.RowQuery{RequestID: id, Before: cmp.Or(p.Before, head), Limit: limit})
	if err != nil {
		return nil, err
	}
	if len(found) > pageSize {
		found, p.Next = found[:pageSize], found[pageSize-1].Seq
	}
	for _, f := range found {
		p.Rows = append(p.Rows, rowOf(f))
	}
	if id != "" {
		p.Refusals = r.refusals(id)
	}
	return json.Marshal(p)
}

// A refusal is a request that reached no upstream, and so has no row.
type refusal struct {
	RequestID string    `json:"request_id"`
	Time      time.Time `json:"time"`
	Status    int       `json:"status"`
	Code      string    `json:"code,omitempty"`
	Message   string    `json:"message"`
}

// refusals returns the caller's latest, with the request id if one is given.
func (r Request) refusals(id string) []refusal {
	entries, _ := r.selectRecent(func(e *recent.Entry) bool {
		return len(e.Attempts) == 0 && e.Error.Status != 0 && (id == "" || e.ID == id)
	})
	found := []refusal{}
	for _, e := range entries[:min(len(entries), maxRefusals)] {
		found = append(found, refusal{e.ID, e.Time, e.Status, e.Error.Code, e.Error.Message})
	}
	return found
}
