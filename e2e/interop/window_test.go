package interop

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/proxy"
)

// overflowSign is what makes a format's agents compact.
func overflowSign(format string) string {
	if format == wirecheck.Messages {
		return "prompt is too long"
	}
	return "context_length_exceeded"
}

// words takes one token each.
func words(count int) string { return strings.Repeat(" the", count) }

func TestAPromptIsReadWholeOrRefused(t *testing.T) {
	const window = 8192 // twice Ollama's default
	eachServer(t, func(t *testing.T, s server) {
		p := startTriglot(t, s.start(t, model{"tools", greeting, window}), "")
		if _, list := call(t, http.MethodGet, string(p)+"/v1/models", ""); !strings.Contains(list, `_window":8192`) {
			t.Errorf("the list is %s", list)
		}
		fits := turn("user", words(6000))
		// Each turn fits, so a server that drops old turns would answer.
		overflows := strings.Join([]string{fits, turn("assistant", "Yes."), fits}, ",")
		for _, format := range wirecheck.Formats {
			for _, stream := range []bool{false, true} {
				if got := p.answer(t, format, request(format, fits), stream); got.Usage.Input < 6000 {
					t.Errorf("%s: only %d tokens were read", format, got.Usage.Input)
				}
				_, reply := p.post(t, format, request(format, overflows), stream)
				if !strings.Contains(reply, overflowSign(format)) {
					t.Errorf("%s: %s", format, reply)
				}
			}
		}
	})
}

func TestOllamaKeepsOneWindowThatSuitsAnAgent(t *testing.T) {
	url := ollama.start(t, model{"tools", greeting, 200_000})
	p := startTriglot(t, url, "")
	for i, format := range wirecheck.Formats {
		// Longest first: on an unusual port, a server with no dialect is not asked what it is for a brief request.
		p.answer(t, format, request(format, turn("user", words(1+1000*(len(wirecheck.Formats)-1-i)))), false)
		_, loaded := call(t, http.MethodGet, url+"/api/ps", "")
		if !strings.Contains(loaded, `"context_length":65536`) {
			t.Errorf("Ollama has loaded %s", loaded)
		}
	}
	const completion = `{"model":"tiny","prompt":"hi"}`
	_, reply := call(t, http.MethodPost, string(p)+"/v1/completions", completion)
	if !strings.Contains(reply, "Hello") {
		t.Errorf("a forwarded request got %s", reply)
	}
}

func TestAReplyThatMeetsItsLimitSaysSo(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		p := startTriglot(t, s.start(t, model{"tools", greeting, 0}), "")
		const body = `{"model":"any","max_tokens":1,"messages":[{"role":"user","content":"hi"}]}`
		got := p.answer(t, wirecheck.Messages, body, true)
		if got.Stop != wirecheck.Limit || got.Text != "Hello" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestCheckSaysWhatTheServerTakes(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		found := proxy.Check(t.Context(), configure(t, s.start(t, model{"tools", weatherCall, 4096}), ""))[0]
		for _, want := range [][2]string{
			{"server", s.name}, {"window", "4096 tokens"}, {"images", "no"}, {"tools", "yes"}, {"tool call", "works"},
		} {
			if !slices.Contains(found.Details, proxy.Detail{Name: want[0], Value: want[1]}) {
				t.Errorf("%q is not in %+v", want, found)
			}
		}
	})
}

// Ollama would answer as if there were no image, and llama.cpp as if there were no tools.
func TestWhatAModelLacksIsNotLostInSilence(t *testing.T) {
	const (
		picture = `{"model":"any","messages":[{"role":"user","content":[` +
			`{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw0KGgo="}}]}]}`
		tools = `{"model":"any","messages":[{"role":"user","content":"Weather?"}],` + chatTools + `}`
	)
	eachServer(t, func(t *testing.T, s server) {
		withoutTools := map[string]string{llamaCpp.name: "alternating", ollama.name: "plain"}[s.name]
		p := startTriglot(t, s.start(t, model{withoutTools, weatherCall, 0}), "")
		if status, reply := p.post(t, wirecheck.Chat, picture, false); status != http.StatusBadRequest ||
			!strings.Contains(gjson.Get(reply, "error.message").Str, "cannot take") {
			t.Errorf("an image got %d %s", status, reply)
		}
		if got := p.answer(t, wirecheck.Chat, tools, true); len(got.Calls) != 1 || got.Usage.Input < 60 {
			t.Errorf("tools got %+v", got)
		}
	})
}
