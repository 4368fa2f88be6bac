package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/query"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	defaultDays = 30
	maxDays     = 366
)

func noAccount() error {
	const message = "this needs a key that was issued by `triglot keys add`"
	return &translate.Error{Status: http.StatusForbidden, Message: message}
}

// number reads a query parameter that counts from 1.
func (r Request) number(name string, absent, most int64) (int64, error) {
	return query.Count(name, r.Query.Get(name), absent, most)
}

type usage struct {
	Balance  *store.Money `json:"balance,omitempty"` // absent if the key has none
	Reserved store.Money  `json:"reserved"`
	Monthly  *allowance   `json:"monthly,omitempty"`
	Rate     int          `json:"rate,omitempty"`
	Models   []string     `json:"models,omitempty"`
	Expires  time.Time    `json:"expires,omitzero"`
	Spent    store.Money  `json:"spent"`    // over Days
	Requests int64        `json:"requests"` // likewise
	LastSeq  int64        `json:"last_seq"` // of the last row that these figures include
	Days     []day        `json:"days"`
	TopUps   []topUp      `json:"top_ups"`
	Refusals []refusal    `json:"refusals"`
}

type allowance struct {
	Allowance store.Money `json:"allowance"`
	Left      store.Money `json:"left"`
	Renews    string      `json:"renews"`
}

type topUp struct {
	Time   time.Time   `json:"time"`
	Amount store.Money `json:"amount"`
}

type day struct {
	Date     string      `json:"date"`
	Requests int64       `json:"requests"`
	Cost     store.Money `json:"cost"`
}

// Usage gives the key's balance, limits and top-ups, what it was refused lately, and its
// spending on each of the last `days`.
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
	u := usage{
		Reserved: account.Reserved, Rate: account.Rate, Models: account.Models, Expires: account.Expires,
		LastSeq: account.Requests, TopUps: []topUp{}, Refusals: r.refusals(""),
	}
	if account.Limited {
		u.Balance = &account.Balance
	}
	if monthly := account.Monthly; monthly != nil {
		renews := store.MonthOf(time.Now()).AddDate(0, 1, 0)
		u.Monthly = &allowance{*monthly, max(*monthly-account.MonthSpent, 0), renews.Format(time.DateOnly)}
	}
	for _, d := range account.Days {
		u.Spent += d.Cost
		u.Requests += d.Requests
		u.Days = append(u.Days, day{d.Start.Format(time.DateOnly), d.Requests, d.Cost})
	}
	for _, t := range account.TopUps {
		u.TopUps = append(u.TopUps, topUp(t))
	}
	return json.Marshal(u)
}

// Rotate replaces the key's secret, with the body's `secret` if it has one, and gives the new one.
func (r Request) Rotate() ([]byte, error) {
	if r.Key == nil {
		return nil, noAccount()
	}
	var chosen struct{ Secret string }
	if len(r.Body) > 0 && json.Unmarshal(r.Body, &chosen) != nil {
		return nil, &translate.Error{Status: http.StatusBadRequest, Message: `the body is {} or {"secret": "..."}`}
	}
	secret, err := r.Ledger.RotateOwn(r.Key, chosen.Secret)
	if errors.Is(err, store.ErrBadSecret) {
		return nil, &translate.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]string{"secret": secret})
}
