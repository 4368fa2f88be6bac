package summary

import (
	"slices"
	"testing"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/translate/profile"
)

func TestOnlyARetryInAnotherFormIsReshaped(t *testing.T) {
	newRoute := func() *route.Route {
		return &route.Route{Backend: &backend.Backend{Upstream: new(config.Upstream)}, Target: new(config.Target)}
	}
	first, second := newRoute(), newRoute()
	var s Summary
	s.Fill(new(observe.Request), &relay.Outcome{Route: second, Attempts: []relay.Attempt{
		{Route: first, Profile: new(profile.Profile)},
		{Route: first, Profile: new(profile.Profile)},
		{Route: first, Profile: &profile.Profile{PlainContent: true}},
		{Route: second, Profile: new(profile.Profile)},
	}}, nil)
	var got []bool
	for _, a := range s.Attempts {
		got = append(got, a.Reshaped)
	}
	if !slices.Equal(got, []bool{false, false, true, false}) {
		t.Errorf("reshaped are %v", got)
	}
}
