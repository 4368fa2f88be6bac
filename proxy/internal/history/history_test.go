package history

import (
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

func newState() store.State {
	return store.NewMemory(store.Limits{ResponseBytes: 1 << 20, ReasoningBytes: 1 << 20, MaxAge: time.Hour})
}

func owner(state store.State, key string, shared bool) Owner {
	return Owner{state, &auth.Caller{Scope: store.ScopeOf([]byte(key)), Shared: shared}}
}

func named(name string) *backend.Backend {
	return &backend.Backend{Upstream: &config.Upstream{Name: name}}
}

func TestWhoMayNameAnIDThatAnUpstreamHolds(t *testing.T) {
	for _, shared := range []bool{false, true} {
		state, holder := newState(), named("holder")
		ann, ben := owner(state, "ann", shared), owner(state, "ben", shared)
		if err := ann.Remember(new(Recalled), &relay.Outcome{Backend: holder, HeldIDs: []string{"resp_1"}}); err != nil {
			t.Fatal(err)
		}
		for name, test := range map[string]struct {
			who  Owner
			to   *backend.Backend
			id   string
			want bool
		}{
			"its owner":                 {ann, holder, "resp_1", true},
			"its owner, elsewhere":      {ann, named("other"), "resp_1", false},
			"someone else":              {ben, holder, "resp_1", false},
			"anyone, if it is nobody's": {ben, holder, "resp_old", !shared},
		} {
			left, f := test.who.MayAsk([]*backend.Backend{test.to}, test.id)
			if got := len(left) == 1; got != test.want || f != nil {
				t.Errorf("%s, with shared keys %t: got %v and %+v", name, shared, got, f)
			}
		}
	}
}

func TestAStoredTurnIsRecalledOnlyByItsOwner(t *testing.T) {
	state := newState()
	ann, ben := owner(state, "ann", true), owner(state, "ben", true)
	turn := translate.Turn{ID: "resp_1", Input: []byte("[]"), Response: []byte(`{"output":[]}`)}
	if err := ann.Remember(new(Recalled), &relay.Outcome{Turn: &turn}); err != nil {
		t.Fatal(err)
	}
	body := []byte(`{"model":"m","input":"hi","previous_response_id":"resp_1"}`)
	request, err := translate.ParseRequest(translate.Responses, body, translate.ParseOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer request.Release()
	var r Recalled
	if f := ann.Recall(&r, request); f != nil || !r.Stored() || r.Size != len(turn.Input)+len(turn.Response) {
		t.Errorf("its owner got %+v and %+v", r, f)
	}
	r.Release()
	if f := ben.Recall(&r, request); f != nil || r.Stored() {
		t.Fatalf("someone else got %+v and %+v", r, f)
	}
	if _, f := ben.Holders(&r, nil); f == nil || f.Code != "previous_response_not_found" {
		t.Errorf("with no upstream to ask, got %+v", f)
	}
}
