package proxy

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

// pair starts a proxy whose model m tries a chat upstream and then a messages one.
func pair(t *testing.T, first, second *mock, settings string) *rig {
	return start(t, parse(t, `
upstreams: {a: {url: %q}, b: {url: %q, format: messages}}
models: {m: {aliases: ["gpt-*"], targets: [{upstream: a, model: one}, {upstream: b, model: two}]}}
%s`, first.URL, second.URL, settings))
}

func TestPublishedNames(t *testing.T) {
	up := newMock(t, answering(200, strings.Replace(chatAnswer, `"m"`, `"one"`, 1)))
	r := pair(t, up, up, "")
	r.post(chatPath, strings.Replace(question, `"m"`, `"GPT-4o"`, 1)).want(200, `"model":"m"`)
	if got := gjson.Get(up.last().body, "model").Str; got != "one" {
		t.Errorf("the upstream was asked for %q", got)
	}
	r.post(chatPath, strings.Replace(question, `"m"`, `"other"`, 1)).want(400, "unknown model: other")
	a := r.post(chatPath, strings.Replace(question, `"m"`, `"gpt-`+strings.Repeat("x", 1<<20)+`"`, 1)).want(400)
	if len(a.body) > 1000 {
		t.Errorf("the refusal is %d bytes long", len(a.body))
	}
}

func TestFailoverAndCooldown(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"500":   answering(500, "{}"),
		"429":   answering(429, "{}", "Retry-After", "100"),
		"reset": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"first event": answering(200, "data: {\"error\":{\"message\":\"busy\",\"type\":\"server_error\"}}\n\n",
			"Content-Type", header.Stream),
	} {
		t.Run(name, func(t *testing.T) {
			first, second := newMock(t, handler), newMock(t, answering(200, messagesAnswer))
			r := pair(t, first, second, "timeouts: {rest: 1h}")
			wantHeaders(t, r.post(chatPath, streamQuestion).want(200, "hello", "[DONE]").Header, "Retry-After", "")
			r.post(chatPath, question).want(200, "hello")
			if first.calls() != 1 || second.calls() != 2 || r.line(1)["retries"] != int64(1) {
				t.Errorf("%d and %d calls; logged %v", first.calls(), second.calls(), r.line(1))
			}
		})
	}
}

func TestCooldownEnds(t *testing.T) {
	for settings, handler := range map[string]http.HandlerFunc{
		"timeouts: {rest: 20ms}": answering(503, "{}"),
		"timeouts: {rest: 1h}":   answering(503, "{}", "Retry-After-Ms", "20"),
	} {
		first := newMock(t, handler)
		r := pair(t, first, newMock(t, answering(200, messagesAnswer)), settings)
		eventually(t, "the first target is tried again", func() bool {
			r.post(chatPath, question).want(200)
			return first.calls() == 2
		})
	}
}

func TestWhenEveryTargetFails(t *testing.T) {
	down := newMock(t, answering(503, `{"error":{"message":"down"}}`))
	r := pair(t, down, down, "")
	r.post(chatPath, question).want(503, "down")
	r.post(chatPath, question).want(503, "down")
	if down.calls() != 4 {
		t.Errorf("%d calls, want targets in cooldown tried as a last resort", down.calls())
	}

	busy := newMock(t, answering(429, "{}", "Retry-After", "100"))
	r = pair(t, busy, busy, "")
	r.post(chatPath, question).want(429)
	if a := r.post(chatPath, question).want(429); busy.calls() != 2 || len(a.Header.Get("Retry-After")) < 2 {
		t.Errorf("%d calls and %v, want Retry-After respected", busy.calls(), a.Header)
	}
}

func TestAPrimaryInCooldownKeepsWhatOnlyItCanTake(t *testing.T) {
	biased := strings.Replace(question, `"model"`, `"logit_bias":{"1":5},"model"`, 1)
	for name, test := range map[string]struct {
		failure       http.HandlerFunc
		status, calls int
	}{
		"cooling down": {answering(500, "{}"), 200, 2},
		"paused":       {answering(429, "{}", "Retry-After", "100"), 429, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var first *mock
			first = newMock(t, func(w http.ResponseWriter, r *http.Request) {
				if first.calls() == 1 {
					test.failure(w, r)
					return
				}
				answering(200, chatAnswer)(w, r)
			})
			second := newMock(t, answering(200, messagesAnswer))
			r := pair(t, first, second, "timeouts: {rest: 1h}")
			r.post(chatPath, question).want(200)
			a := r.post(chatPath, biased).want(test.status)
			if waits := len(a.Header.Get("Retry-After")) > 1; waits != (test.status == 429) {
				t.Errorf("the headers are %v", a.Header)
			}
			if first.calls() != test.calls || second.calls() != 1 {
				t.Errorf("%d and %d calls", first.calls(), second.calls())
			}
		})
	}
}

func TestAWholeReplyFailsOverAfterHalfOfAStream(t *testing.T) {
	for _, path := range []string{chatPath, messagesPath} {
		half := newMock(t, func(w http.ResponseWriter, _ *http.Request) { emit(w, chatDelta("half")) })
		a := pair(t, half, newMock(t, answering(200, messagesAnswer)), "").post(path, question).want(200, "hello")
		if strings.Contains(a.body, "half") {
			t.Errorf("%s got %s", path, a.body)
		}
	}
}

func TestNoFailoverOnARefusalOrAfterOutput(t *testing.T) {
	second := newMock(t, answering(200, messagesAnswer))
	pair(t, newMock(t, answering(400, `{"error":{"message":"no"}}`)), second, "").post(chatPath, question).want(400)
	pair(t, newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, chatDelta("x"))
		panic(http.ErrAbortHandler)
	}), second, "").post(chatPath, streamQuestion).want(200, `"error"`)
	if second.calls() > 0 {
		t.Error("the second target was called")
	}
}

func TestHealingIsRememberedPerModel(t *testing.T) {
	var up *mock
	up = newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if gjson.Get(up.last().body, "max_tokens").Exists() {
			answering(400, `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported `+
				`with this model. Use 'max_completion_tokens' instead.",`+
				`"type":"invalid_request_error","param":"max_tokens","code":"unsupported_parameter"}}`)(w, r)
			return
		}
		answering(200, chatAnswer)(w, r)
	})
	r := before(t, up, "")
	for _, step := range []struct {
		model string
		calls int
	}{{`"m"`, 2}, {`"m"`, 3}, {`"other"`, 5}} {
		r.post(messagesPath, strings.Replace(question, `"m"`, step.model, 1)).want(200, "hello")
		if up.calls() != step.calls {
			t.Fatalf("%d calls so far, want %d", up.calls(), step.calls)
		}
	}
}

func TestHealingThatDidNotHelpIsForgotten(t *testing.T) {
	up := newMock(t, answering(400, `{"error":{"message":"Unsupported parameter: 'temperature'",`+
		`"param":"temperature","code":"unsupported_parameter"}}`))
	r := before(t, up, "")
	warm := strings.Replace(question, `"model"`, `"temperature":0.5,"model"`, 1)
	r.post(messagesPath, warm).want(400, "temperature")
	tried := up.calls()
	r.post(messagesPath, warm).want(400, "temperature")
	if tried < 2 || up.calls() != tried+1 || !strings.Contains(up.last().body, "temperature") {
		t.Errorf("%d calls, then %d; want the second request sent once, as it came", tried, up.calls()-tried)
	}
}

func TestTokenCounting(t *testing.T) {
	const path = "/v1/messages/count_tokens"
	for name, test := range map[string]struct {
		format    string
		handler   http.HandlerFunc
		calls     int
		estimated bool
	}{
		"own count": {"messages", answering(200, `{"input_tokens":1234}`), 1, false},
		"across formats": {"responses", answering(200, `{"object":"response.input_tokens","input_tokens":1234}`), 1,
			false},
		"missing":       {"messages", answering(404, "not found"), 1, true},
		"chat has none": {"chat", answering(500, ""), 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			up := newMock(t, test.handler)
			r := start(t, parse(t, "upstreams: {up: {url: %q, format: %s}}", up.URL, test.format))
			count := gjson.Get(r.post(path, `{"model":"m","messages":[{"role":"user","content":"hi"}]}`).
				want(200).body, "input_tokens").Int()
			if count <= 0 || (count != 1234) != test.estimated || up.calls() != test.calls ||
				r.line(1)["error"] != nil {
				t.Errorf("%d tokens after %d calls; logged %v", count, up.calls(), r.line(1))
			}
		})
	}
}

func TestOverridesAddNoFieldToACount(t *testing.T) {
	up := newMock(t, answering(200, `{"input_tokens":7}`))
	r := start(t, parse(t, "upstreams: {up: {url: %q, format: messages, dialect: anthropic, "+
		"body: {temperature: 0.2, system: ours, thinking: null}}}", up.URL))
	r.post(messagesPath+"/count_tokens", `{"model":"m","system":"theirs","thinking":{"type":"disabled"},`+
		`"messages":[{"role":"user","content":"hi"}]}`).want(200)
	const want = `{"model":"m","system":"ours","messages":[{"role":"user","content":"hi"}]}`
	if got := up.last().body; got != want {
		t.Errorf("the upstream got %s", got)
	}
}
