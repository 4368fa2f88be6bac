package console

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// A Request is a call of the API that the proxy has let in.
//
// The methods that answer one return JSON. They fail with a *translate.Error for
// the client, or with an error of the ledger.
type Request struct {
	Config *config.Config
	Ledger *store.Ledger // nil with no store
	Key    *store.Key    // nil unless the caller's key is one that Ledger issued
	CanUse func(*config.Model) bool
	Recent Recent
	Query  url.Values
	Body   []byte
	// Unchecked is set if the caller sent a key, and was let in without its being known.
	Unchecked bool
}

type session struct {
	HasStore   bool    `json:"has_store"`
	KeyName    string  `json:"key_name,omitempty"`
	KeyUnknown bool    `json:"key_unknown,omitempty"` // the proxy issues keys, and this is not one of its own
	Models     []model `json:"models"`                // null where the upstream's own names pass through
}

type model struct {
	ID            string   `json:"id"`
	Aliases       []string `json:"aliases,omitempty"`
	ContextWindow int      `json:"context_window,omitempty"`
	Price         *price   `json:"price,omitempty"`
}

// Amounts are decimal text throughout, which no JSON reader rounds.
type price struct {
	Input        string `json:"input"`
	CachedInput  string `json:"cached_input"`
	CacheWrite   string `json:"cache_write"`
	CacheWrite1h string `json:"cache_write_1h"`
	Output       string `json:"output"`
}

// Session says who the caller is, and lists the published models that they can use.
func (r Request) Session() ([]byte, error) {
	s := session{HasStore: r.Ledger != nil, KeyUnknown: r.Unchecked && r.Ledger != nil && r.Ledger.Issued()}
	if r.Key != nil {
		s.KeyName = r.Key.Name
	}
	if r.Config.Passthrough == nil {
		s.Models = []model{}
	}
	for _, m := range r.Config.Models {
		if r.CanUse(m) {
			s.Models = append(s.Models, model{m.ID, m.Aliases, m.ContextWindow, perMillion(m.Price)})
		}
	}
	return json.Marshal(s)
}

func perMillion(p *config.Price) *price {
	if p == nil {
		return nil
	}
	const n = 1_000_000
	cost := func(u translate.Usage) string { return store.Cost(p, u).String() }
	return &price{
		Input:        cost(translate.Usage{Input: n}),
		CachedInput:  cost(translate.Usage{Input: n, CacheRead: n}),
		CacheWrite:   cost(translate.Usage{Input: n, CacheWrite: n}),
		CacheWrite1h: cost(translate.Usage{Input: n, CacheWrite: n, CacheWrite1h: n}),
		Output:       cost(translate.Usage{Output: n}),
	}
}

// Overridden lists the overrides' paths, for a header.
func Overridden(overrides []translate.Override) string {
	var paths []string
	for _, o := range overrides {
		quoted := strconv.QuoteToASCII(o.Path)
		paths = append(paths, quoted[1:len(quoted)-1])
	}
	return strings.Join(paths, ", ")
}
