package console

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/query"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	defaultDays = 30
	maxDays     = 366
	pageSize    = 20
)

func noAccount() error {
	return &translate.Error{Status: http.StatusForbidden, Message: "this needs a key that was issued by `triglot keys add`"}
}

// number reads a query parameter that counts from 1.
func (r Request) number(name string, absent, most int64) (int64, error) {
	return query.Count(name, r.Query.Get(name), absent, most)
}

type usage struct {
	Balance  string   `json:"balance,omitempty"` // absent if the key spends without limit
	Reserved string   `json:"reserved"`
	Rate     int      `json:"rate,omitempty"`
	Models   []string `json:"models,omitempty"`
	Spent    string   `json:"spent"`    // over Days
	Requests int64    `json:"requests"` // likewise
	Days     []day    `json:"days"`
}

type day struct {
	Date     string `json:"date"`
	Requests int64  `json:"requests"`
	Cost     string `json:"cost"`
}

// Usage gives the key's balance and limits, and its spending on each of the last `days`.
func (r Request) Usage() ([]byte, error) {
	if r.Key == nil {
		return nil, noAccount()
	}
	days, err := r.number("days", defaultDays, maxDays)
	if err != nil {
		return nil, err
	}
	account, err := r.Ledger.Statement(r.Key, int(days))
	if err != nil {
		return nil, err
	}
	u := usage{Reserved: account.Reserved.String(), Rate: account.Rate, Models: account.Models}
	if account.Limited {
		u.Balance = account.Balance.String()
	}
	var spent store.Money
	for _, d := range account.Days {
		spent += d.Cost
		u.Requests += d.Requests
		u.Days = append(u.Days, day{d.Start.Format(time.DateOnly), d.Requests, d.Cost.String()})
	}
	u.Spent = spent.String()
	return json.Marshal(u)
}

type page struct {
	Rows []row `json:"rows"`
	Next int64 `json:"next,omitempty"` // `before` for the page of older rows, if there are any
}

type row struct {
	RequestID  string        `json:"request_id"`
	Time       time.Time     `json:"time"`
	Model      string        `json:"model"`
	Outcome    store.Outcome `json:"outcome"`
	Input      int           `json:"input"`
	CacheRead  int           `json:"cache_read"`
	CacheWrite int           `json:"cache_write"`
	Output     int           `json:"output"`
	Reasoning  int           `json:"reasoning"`
	Estimated  bool          `json:"estimated"`
	Cost       string        `json:"cost"`
}

// Requests gives a page of the key's rows, newest first: those `before` a cursor, with the request `id`.
func (r Request) Requests() ([]byte, error) {
	if r.Key == nil {
		return nil, noAccount()
	}
	before, err := r.number("before", 0, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	// One row more than a page tells whether there is another.
	found, err := r.Ledger.Rows(r.Key, store.RowQuery{RequestID: strings.TrimSpace(r.Query.Get("id")), Before: before, Limit: pageSize + 1})
	if err != nil {
		return nil, err
	}
	p := page{Rows: []row{}}
	if len(found) > pageSize {
		found, p.Next = found[:pageSize], found[pageSize-1].Seq
	}
	for _, f := range found {
		u := f.Usage
		p.Rows = append(p.Rows, row{
			RequestID: f.RequestID, Time: f.Time, Model: f.Model, Outcome: f.Outcome, Cost: f.Cost.String(), Estimated: u.Estimated,
			Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Reasoning,
		})
	}
	return json.Marshal(p)
}

// Rotate replaces the key's secret, and gives the new one.
func (r Request) Rotate() ([]byte, error) {
	if r.Key == nil {
		return nil, noAccount()
	}
	secret, err := r.Ledger.RotateOwn(r.Key, "")
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]string{"secret": secret})
}
