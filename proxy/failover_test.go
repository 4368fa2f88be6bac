package proxy

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func mute(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// late answers with a stream, after a delay.
func late(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
			emit(w, chatDelta("at last")+chatStreamEnd)
		case <-r.Context().Done():
		}
	}
}

// repeating sends the same frame for as long as it is listened to.
func repeating(frame string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			emit(w, frame)
		}
	}
}

func TestAStreamWithNoFirstEventGoesToTheNextTarget(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"no head":     mute,
		"only a head": repeating(""),
		"comments":    repeating(": PROCESSING\n\n"),
		"pings":       repeating("event: ping\ndata: {\"type\":\"ping\"}\n\n"),
	} {
		for held, timeouts := range map[string]string{"held": "", "kept alive": ", hold_total: 10ms, keep_alive: 10ms"} {
			t.Run(name+", "+held, func(t *testing.T) {
				first := newMock(t, handler)
				r := pair(t, first, newMock(t, answering(200, messagesAnswer)), "timeouts: {first_event: 200ms"+timeouts+"}")
				for range 2 {
					a := r.post(messagesPath, streamQuestion).want(200, "hello", "message_stop")
					if strings.Count(a.body, "event: message_start") != 1 || strings.Contains(a.body, "error") {
						t.Errorf("the stream is %s", a.body)
					}
				}
				if first.calls() != 1 {
					t.Errorf("%d calls, want the silent target to cool down", first.calls())
				}
			})
		}
	}
}

func TestFirstEventCoversChoicesAndCompletions(t *testing.T) {
	for path, body := range map[string]string{
		chatPath: choicesOf(2, streamQuestion), completionsPath: plus(prompt, `"stream":true`),
	} {
		silent := newMock(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		r := pair(t, silent, newMock(t, answering(200, messagesAnswer)), "timeouts: {first_event: 200ms}")
		r.post(path, body).want(200, "hello", "[DONE]")
	}
	slow, second := newMock(t, late(300*time.Millisecond)), newMock(t, answering(200, messagesAnswer))
	r := pair(t, slow, second, "timeouts: {first_event: 100ms}")
	r.post(completionsPath, plus(prompt, `"stream":true,"suffix":"end"`)).want(200, "at last")
	r.post(chatPath, choicesOf(2, plus(streamQuestion, `"logit_bias":{"1":5}`))).want(200, "[DONE]")
	if second.calls() != 0 {
		t.Error("a request went to a target that could not take it")
	}
}

func TestFirstEventSparesWhatHasNoBetterWay(t *testing.T) {
	const limit, delay = "timeouts: {first_event: 100ms}", 300 * time.Millisecond
	second := newMock(t, answering(200, messagesAnswer))
	slow := newMock(t, late(delay))
	before(t, slow, limit).post(chatPath, streamQuestion).want(200, "at last")
	pair(t, slow, second, limit).post(chatPath, question).want(200, "at last")

	onlyFirstTakes := strings.Replace(streamQuestion, `"model"`, `"logit_bias":{"1":5},"model"`, 1)
	pair(t, slow, second, limit).post(chatPath, onlyFirstTakes).want(200, "at last")

	thinking := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		emit(w, chatDelta(""))
		late(delay)(w, r)
	})
	pair(t, thinking, second, limit).post(messagesPath, streamQuestion).want(200, "at last")

	start(t, parse(t, `
upstreams: {a: {url: %q, timeouts: {first_event: 1m}}, b: {url: %q, format: messages}}
models: {m: {targets: [{upstream: a}, {upstream: b}]}}
%s`, slow.URL, second.URL, limit)).post(chatPath, streamQuestion).want(200, "at last")
	if second.calls() != 0 {
		t.Errorf("the second target had %d calls", second.calls())
	}
}

// giveUp sends a request with a key, and hangs up once the upstream has had it for a while.
func giveUp(r *rig, up *mock, path, body, key string, after time.Duration) {
	ctx, cancel := context.WithCancel(r.t.Context())
	calls := up.calls()
	go func() {
		_, _ = r.begin(ctx, http.MethodPost, path, strings.NewReader(body), "X-Api-Key", key)
	}()
	eventually(r.t, "the upstream is called", func() bool { return up.calls() > calls })
	time.Sleep(after)
	cancel()
	eventually(r.t, "the request ends", func() bool { return r.open.Load() == 0 })
}

func TestATargetOnWhichClientsKeepGivingUpCoolsDown(t *testing.T) {
	const patient = 600 * time.Millisecond
	for name, test := range map[string]struct {
		usual, patience time.Duration // usual is how long a first answer takes, if there is one
		quitters        []string
		next            map[string]string // by key, the words of the target that then answers
	}{
		"several clients": {0, patient, []string{"a", "a", "b"}, map[string]string{"a": "hello", "c": "hello"}},
		"one client":      {0, patient, []string{"a", "a", "a"}, map[string]string{"a": "hello"}},
		"not for others":  {0, patient, []string{"a", "a", "a"}, map[string]string{"c": "at last"}},
		"only twice":      {0, patient, []string{"a", "b"}, map[string]string{"a": "at last"}},
		"a slow model":    {2 * patient, patient, []string{"a", "b", "a"}, map[string]string{"a": "at last"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var delay atomic.Int64
			first := newMock(t, func(w http.ResponseWriter, r *http.Request) { late(time.Duration(delay.Load()))(w, r) })
			r := pair(t, first, newMock(t, answering(200, messagesAnswer)), "keys: [a, b, c]")
			if test.usual > 0 {
				delay.Store(int64(test.usual))
				r.post(chatPath, streamQuestion, "X-Api-Key", "c").want(200, "at last")
			}
			delay.Store(int64(time.Hour))
			for _, key := range test.quitters {
				giveUp(r, first, chatPath, streamQuestion, key, test.patience)
			}
			delay.Store(0)
			for key, words := range test.next {
				r.post(chatPath, streamQuestion, "X-Api-Key", key).want(200, words)
			}
		})
	}
}

func TestGivingUpOnEmbeddingsCoolsATargetDown(t *testing.T) {
	const path, body = "/v1/embeddings", `{"model":"m","input":"x"}`
	var delay atomic.Int64
	delay.Store(int64(time.Hour))
	first := newMock(t, func(w http.ResponseWriter, r *http.Request) { late(time.Duration(delay.Load()))(w, r) })
	r := start(t, parse(t, `
upstreams: {a: {url: %q}, b: {url: %q}}
models: {m: {targets: [{upstream: a}, {upstream: b}]}}
keys: [a]`, first.URL, newMock(t, answering(200, `{"data":[{"embedding":[1]}]}`)).URL))
	for range 3 {
		giveUp(r, first, path, body, "a", 600*time.Millisecond)
	}
	delay.Store(0)
	r.post(path, body, "X-Api-Key", "a").want(200, "embedding")
}

func TestAnEmptyAccountGoesToTheNextTarget(t *testing.T) {
	const anthropic = `{"type":"error","error":{"type":"invalid_request_error","message":"`
	const xAI = `{"error":"Your team 7 has either used all available credits or reached its monthly spending limit."}`
	for name, test := range map[string]struct {
		status      int
		body, retry string
	}{
		"Anthropic's credit":    {400, anthropic + `Your credit balance is too low to access the Anthropic API."}}`, "false"},
		"Anthropic's limit":     {400, anthropic + `You have reached your specified API usage limits."}}`, "false"},
		"Anthropic's workspace": {400, anthropic + `You have reached your specified workspace API usage limits."}}`, "false"},
		"xAI with 403":          {403, xAI, "false"},
		"xAI with 429":          {429, xAI, "false"},
		"Alibaba":               {400, `{"error":{"message":"Access denied.","code":"Arrearage"}}`, "false"},
		"Kimi":                  {429, `{"error":{"message":"Suspended.","type":"exceeded_current_quota_error"}}`, "false"},
		"Z.ai":                  {429, `{"error":{"code":"1113","message":"Insufficient balance."}}`, "false"},
		"a ChatGPT plan":        {429, `{"error":{"type":"usage_limit_reached","resets_in_seconds":900}}`, "false"},
		"Groq, which the SDKs do not retry anyway": {
			413, `{"error":{"message":"Request too large on tokens per minute","code":"rate_limit_exceeded"}}`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			empty := newMock(t, answering(test.status, test.body))
			r := pair(t, empty, newMock(t, answering(200, messagesAnswer)), "")
			r.post(messagesPath, question).want(200, "hello")
			alone := before(t, empty, "").post(messagesPath, question).want(test.status)
			wantHeaders(t, alone.Header, "X-Should-Retry", test.retry, "Retry-After", "")
			if empty.calls() != 2 {
				t.Errorf("%d calls, want one for each request", empty.calls())
			}
		})
	}
}

func TestARefusalOfTheProxysKeyIsNotTheClientsFault(t *testing.T) {
	for _, test := range []struct{ status, callsAfterTwo int }{{401, 1}, {400, 2}, {403, 2}} {
		refusing := newMock(t, answering(test.status, `{"error":{"message":"Incorrect API key provided"}}`))
		r := pair(t, refusing, newMock(t, answering(200, messagesAnswer)), "")
		r.post(chatPath, question).want(200, "hello")
		r.post(chatPath, streamQuestion).want(200, "hello")
		if refusing.calls() != test.callsAfterTwo {
			t.Errorf("after a %d there were %d calls", test.status, refusing.calls())
		}

		r = start(t, parse(t, "upstreams: {up: {url: %q, api_key: the-proxys-key}}", refusing.URL))
		for _, path := range []string{chatPath, messagesPath, "/v1/embeddings"} {
			a := r.post(path, question).want(test.status, "Your key is not at fault", "Incorrect API key provided")
			wantHeaders(t, a.Header, "X-Should-Retry", "false")
		}
	}
}

func TestARefusalOfTheClientsOwnKeyIsHandedOn(t *testing.T) {
	refusing, second := newMock(t, answering(401, `{"error":{"message":"who?"}}`)), newMock(t, mute)
	a := start(t, parse(t, `
upstreams: {a: {url: %q, pass_key: true}, b: {url: %q}}
models: {m: {targets: [{upstream: a}, {upstream: b}]}}`, refusing.URL, second.URL)).
		post(chatPath, question, "X-Api-Key", "the-clients-key").want(401)
	if a.field("error.message") != "who?" || second.calls() != 0 {
		t.Errorf("got %s, after %d calls to the second target", a.body, second.calls())
	}
}
