package auth

import (
	"testing"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/store"
)

func TestAuthenticate(t *testing.T) {
	closed := NewKeyring(&config.Config{Keys: []string{"one", "two"}, KeyRequired: true}, nil)
	who, f := closed.Authenticate([]byte("other"), nil, []byte("two"))
	if f != nil || who.Key != "two" || !who.Checked || !who.Shared {
		t.Errorf("a right key after a wrong one gave %+v and %+v", who, f)
	}
	for key, want := range map[string]string{"": "Missing authentication", "on": "Invalid API key"} {
		if _, f := closed.Authenticate([]byte(key)); f == nil || f.Status != 401 || f.Message != want {
			t.Errorf("%q gave %+v", key, f)
		}
	}
	who, f = NewKeyring(&config.Config{}, nil).Authenticate([]byte("theirs"))
	if f != nil || who.Checked || who.Scope != store.ScopeOf([]byte("theirs")) {
		t.Errorf("an open proxy gave %+v and %+v", who, f)
	}
}

func TestWhatAKeyMayUse(t *testing.T) {
	priced, free := &config.Model{ID: "priced", Price: &config.Price{}}, &config.Model{ID: "free"}
	paying, listed := Caller{Issued: &store.Key{Limited: true}}, Caller{Issued: &store.Key{Models: []string{"free"}}}
	for name, test := range map[string]struct {
		got     *fault.Failure
		allowed bool
	}{
		"a priced model":         {paying.CheckModel(priced, "priced"), true},
		"an unpriced model":      {paying.CheckModel(free, "free"), false},
		"a listed model's alias": {listed.CheckModel(free, "alias"), true},
		"an unlisted model":      {listed.CheckModel(priced, "free"), false},
		"forwarding, to pay for": {paying.CheckForwarded("/moderations", false, priced, []string{"priced"}), false},
		"forwarding, one name":   {listed.CheckForwarded("/embeddings", true, free, []string{"free"}), true},
		"forwarding, two names":  {listed.CheckForwarded("/embeddings", true, free, []string{"free", "priced"}), false},
	} {
		if (test.got == nil) != test.allowed {
			t.Errorf("%s: got %+v", name, test.got)
		}
	}
}
