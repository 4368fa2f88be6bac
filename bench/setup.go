//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/report"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// buildChain has the proxy store the conversation turn by turn, and returns a request that only names the last turn.
func buildChain(t *trial) ([][]byte, error) {
	previous, upstream := "", t.session.upstream
	for i, turn := range t.conversation.Turns {
		earlier := *t.scene
		answer := traffic.Reply{Serial: i + 1, Deltas: []string{turn.Answer}}
		earlier.script = mock.Script{Format: t.route.upstream, Reply: answer}
		if err := upstream.Play(earlier.script); err != nil {
			return nil, err
		}
		body := traffic.Conversation{Question: turn.Question, PreviousID: previous}.Body(traffic.Responses)
		reply, err := t.to.once(earlier.newCall(body, t.to))
		if err != nil {
			return nil, errors.Join(err, upstream.Play(t.script))
		}
		previous = gjson.Get(reply, "id").Str
	}
	last := traffic.Conversation{Question: t.conversation.Question, PreviousID: previous}
	return [][]byte{last.Body(traffic.Responses)}, upstream.Play(t.script)
}

// dropRefused takes from the scene the saved requests that triglot refuses on this route.
// It goes first, so all proxies get the same ones.
func dropRefused(t *trial) ([][]byte, error) {
	if t.proxy.name == report.Subject {
		all := len(t.bodies)
		t.bodies = slices.DeleteFunc(slices.Clone(t.bodies), func(body []byte) bool {
			_, err := t.to.once(t.newCall(body, t.to))
			status, ok := errors.AsType[statusError](err)
			return ok && status.code < http.StatusInternalServerError
		})
		t.session.notes = append(t.session.notes, fmt.Sprintf("`%s` on %s: the %d of %d requests that triglot accepts",
			t.workload, t.route, len(t.bodies), all))
	}
	return t.bodies, nil
}
