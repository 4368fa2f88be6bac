package meter

import (
	"cmp"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// An output token costs 1, and input is free.
var model = &config.Model{ID: "m", Price: &config.Price{Output: 1e12}}

func newMeter(t *testing.T, spec store.KeySpec) *Meter {
	db, err := store.Open(store.InMemory, store.Options{UsageAge: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	spec.Name, spec.Balance = "ann", new(100*store.Unit)
	secret, err := db.Ledger().AddKey(spec)
	if err != nil {
		t.Fatal(err)
	}
	key, err := db.Ledger().Identify([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return &Meter{Ledger: db.Ledger(), Key: key, RequestID: "id"}
}

func reserve(t *testing.T, m *Meter, limit int) *fault.Failure {
	body := []byte(`{"model":"m","messages":[{"role":"user","content":"hi"}]}`)
	request, err := translate.ParseRequest(translate.Chat, body, translate.ParseOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer request.Release()
	to := &route.Route{
		Backend: &backend.Backend{Upstream: new(config.Upstream), Protocol: protocol.Upstream(translate.Chat)},
		Target:  &config.Target{Price: model.Price},
	}
	return m.Reserve(model, request, 0, relay.Prepared{Route: to, Body: body, OutputLimit: limit})
}

func TestWhatAnOutcomeCosts(t *testing.T) {
	gone, broken := fault.New(fault.Client, 499, "gone"), fault.New(fault.Upstream, 502, "broken")
	generated, abandoned := []relay.Attempt{{}, {Generated: true}}, []relay.Attempt{{Abandoned: true}}
	for name, test := range map[string]struct {
		outcome relay.Outcome
		charged bool
	}{
		"an answer":                     {relay.Outcome{Attempts: generated}, true},
		"a hang-up during a call":       {relay.Outcome{Failure: gone, Attempts: abandoned}, true},
		"a hang-up before one":          {relay.Outcome{Failure: gone, Attempts: []relay.Attempt{{}}}, false},
		"a stream that broke":           {relay.Outcome{Failure: broken, Attempts: generated, Delivered: true}, true},
		"words that come with an error": {relay.Outcome{Failure: broken, Attempts: generated, Pending: true}, true},
		"words that nobody gets":        {relay.Outcome{Failure: broken, Attempts: generated}, false},
		"only keep-alives":              {relay.Outcome{Failure: broken, Attempts: abandoned}, false},
	} {
		t.Run(name, func(t *testing.T) {
			m, want := newMeter(t, store.KeySpec{}), 100*store.Unit
			if test.charged {
				want -= 7 * store.Unit
			}
			test.outcome.Usage.Output = 7
			if f := cmp.Or(reserve(t, m, 50), m.Settle(&test.outcome), m.Settle(&test.outcome)); f != nil {
				t.Fatal(f.Message)
			}
			a, err := m.Ledger.Account(m.Key)
			if err != nil || a.Balance != want || a.Reserved != 0 || a.Requests != 1 {
				t.Errorf("the account is %+v, %v", a, err)
			}
		})
	}
}

func TestRetriesShareOneReservation(t *testing.T) {
	m := newMeter(t, store.KeySpec{Rate: 1})
	if f := cmp.Or(reserve(t, m, 60), reserve(t, m, 90)); f != nil || m.Rate().Limit != 1 {
		t.Fatalf("got %+v, and the rate %+v", f, m.Rate())
	}
	if f := reserve(t, m, 101); f == nil || !f.Quota() {
		t.Errorf("more than the balance gave %+v", f)
	}
	another := Meter{Ledger: m.Ledger, Key: m.Key}
	if f := another.Admit(); f == nil || f.Status != 429 || f.RetryAfter <= 0 {
		t.Errorf("a second request gave %+v", f)
	}
}
