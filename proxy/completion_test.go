package proxy

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/store"
)

const (
	completionsPath = "/v1/completions"

	prompt     = `{"model":"m","prompt":"Once","max_tokens":5}`
	textAnswer = `{"choices":[{"text":" upon"}],"usage":{"prompt_tokens":7,"completion_tokens":2}}`
)

// byPath answers chat requests, and leaves the legacy endpoint to a handler.
func byPath(legacy http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == chatPath {
			answering(200, chatAnswer)(w, r)
		} else {
			legacy(w, r)
		}
	}
}

func TestPathsThatNameTheModel(t *testing.T) {
	for path, want := range map[string]location{
		"/v1/chat/completions":                       {path: "/chat/completions"},
		"/openai/v1/chat/completions":                {"/chat/completions", "", true},
		"/openai/responses/r/cancel":                 {"/responses/r/cancel", "", true},
		"/openai/deployments/gpt-4/chat/completions": {"/chat/completions", "gpt-4", true},
		"/v1/openai/deployments/chat/completions/":   {"/completions", "chat", true},
		"/v1/engines/org/model/v1/embeddings":        {"/embeddings", "org/model", true},
		"/v1/engines":                                {"/models", "", true},
		"/openai/deployments/gpt-4":                  {"/models/gpt-4", "", true},
		"/v1/enginesx/a/completions":                 {path: "/enginesx/a/completions"},
	} {
		if got := locate(path); got != want {
			t.Errorf("%s is %+v", path, got)
		}
	}
}

func TestTheDeploymentIsTheModel(t *testing.T) {
	up := newMock(t, byPath(answering(200, textAnswer)))
	r := metered(t, testdb.SQLite(t), up, "")
	listed := r.issue(store.KeySpec{Name: "bob", Models: []string{"free"}})
	for endpoint, body := range map[string]string{
		"/chat/completions": question, "/completions": prompt, "/embeddings": `{"model":"m"}`, "/moderations": "{}",
	} {
		listed.ask("/openai/deployments/free"+endpoint+"?api-version=2023-05-15&x=1", body).want(200)
		if got := up.last(); got.RequestURI != "/v1"+endpoint+"?x=1" || !strings.Contains(got.body, `"model":"free"`) {
			t.Errorf("the upstream got %s %s", got.RequestURI, got.body)
		}
		listed.ask("/openai/deployments/m"+endpoint, strings.Replace(body, `"m"`, `"free"`, 1)).want(403)
	}
	for _, body := range []string{`{"MODEL":"m"}`, `{"fallbacks":["m"]}`} {
		listed.ask("/openai/deployments/free/embeddings", body).want(403)
	}
	const upload = "--X\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\nabc\r\n--X--\r\n"
	r.post("/openai/deployments/free/audio/transcriptions", upload,
		"Content-Type", "multipart/form-data; boundary=X", "Api-Key", listed.auth[1]).want(200)
	got := up.last().body
	if !strings.Contains(got, "name=\"model\"\r\n\r\nfree\r\n") || !strings.Contains(got, "abc") {
		t.Errorf("the upstream got %q", got)
	}
}

func TestCompletionsAreTranslatedWhereTheyTurnOutNotToBeServed(t *testing.T) {
	for name, test := range map[string]struct {
		refusal http.HandlerFunc
		calls   int // for two requests
	}{
		"no such path":   {answering(404, "{}"), 3},
		"Azure":          {answering(400, `{"error":{"message":"The completion operation does not work with it"}}`), 3},
		"unknown words":  {answering(400, `{"error":{"message":"Param Incorrect"}}`), 4},
		"inside a 200":   {answering(200, `{"error":"Unexpected endpoint or method."}`), 4},
		"a website page": {answering(200, "<html></html>", "Content-Type", "text/html"), 4},
	} {
		t.Run(name, func(t *testing.T) {
			up := newMock(t, byPath(test.refusal))
			r := before(t, up, "")
			for range 2 {
				r.post(completionsPath, prompt).want(200, `"text":"hello"`)
			}
			if up.calls() != test.calls || r.line(1)["route"] != "completions->chat" {
				t.Errorf("%d calls, and the log says %v", up.calls(), r.line(1))
			}
			r.post(completionsPath, prompt, "Authorization", "Bearer another").want(200)
			if up.calls() != test.calls+2 {
				t.Error("one caller's finding was used for another")
			}
		})
	}
}

func TestAServerOfCompletionsKeepsThemAndItsRefusals(t *testing.T) {
	var up *mock
	up = newMock(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == chatPath:
			answering(404, `{"error":{"message":"a base model has no chat template"}}`)(w, r)
		case strings.Contains(up.last().body, "bad"):
			answering(400, `{"error":{"message":"no such grammar"}}`)(w, r)
		default:
			answering(200, textAnswer)(w, r)
		}
	})
	r := before(t, up, "")
	for _, body := range []string{
		`{"model":"m","prompt":[[1],[2]],"suffix":"x","n":3}`, `{"prompt":"a","max_tokens":-1}`,
	} {
		if a := r.post(completionsPath, body).want(200); a.body != textAnswer || up.last().body != body {
			t.Errorf("%s gave %s", up.last().body, a.body)
		}
	}
	r.post(completionsPath, `{"model":"m","prompt":"a","grammar":"bad"}`).want(400, "no such grammar")
	r.post(completionsPath, prompt).want(200, " upon")
	if line := r.line(1); line["endpoint"] != "completions" || line["input_tokens"] != int64(7) {
		t.Errorf("the log says %v", line)
	}
}

func TestCompletionsFailOverAndFindTheTargetThatCanTakeThem(t *testing.T) {
	const suffixed = `{"model":"m","prompt":"a","suffix":"b"}`
	claude := newMock(t, answering(200, messagesAnswer))
	r := pair(t, newMock(t, answering(503, "{}")), claude, "")
	r.post(completionsPath, prompt).want(200, `"text":"hello"`)
	r.post(completionsPath, suffixed).want(503)

	r = pair(t, newMock(t, answering(404, "{}")), claude, "")
	r.post(completionsPath, suffixed).want(400, "suffix")
	r.post(completionsPath, `{"model":"m"}`).want(422, "prompt")
	r.post(completionsPath, `{"model":"m"`).want(400, "invalid JSON")
	if claude.calls() != 1 {
		t.Errorf("%d calls", claude.calls())
	}
}

func TestCompletionsAreCharged(t *testing.T) {
	for name, legacy := range map[string]http.HandlerFunc{
		"forwarded": answering(200, textAnswer), "translated": answering(404, "{}"),
		"streamed": func(w http.ResponseWriter, _ *http.Request) {
			emit(w, "data: "+textAnswer+"\n\ndata: [DONE]\n\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := metered(t, testdb.SQLite(t), newMock(t, byPath(legacy)), "").fund(1000)
			p.ask(completionsPath, prompt).want(200)
			p.ask(completionsPath, `{"model":"m","prompt":["a","b"],"n":2,"max_tokens":50}`).want(429, "200 output")
			if row := p.rows(1, 1000)[0]; row.Cost != answerCost || row.Outcome != store.Completed {
				t.Errorf("the row is %+v", row)
			}
		})
	}
}

func TestAForwardedCompletionCannotOutrunABalance(t *testing.T) {
	up := newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, strings.Repeat(`data: {"choices":[{"text":"word"}]}`+"\n\n", 3))
	})
	p := metered(t, testdb.SQLite(t), up, "").fund(1000)
	p.ask(completionsPath, `{"model":"m","prompt":"a","max_tokens":-1}`).want(400)
	p.ask(completionsPath, `{"model":"m","prompt":"a","n_predict":9999}`).want(403)
	p.ask(completionsPath, `{"model":"m","prompt":"a","stream":true,"best_of":1}`).want(200)
	row := p.rows(1, 1000)[0]
	if !strings.Contains(up.last().body, `"max_tokens":16`) || row.Usage.Output != 3 || !row.Usage.Estimated {
		t.Errorf("%s gave the row %+v", up.last().body, row)
	}
}

func TestTheFirstVersionOfCompleteStreamsAllOfTheTextEachTime(t *testing.T) {
	r := before(t, newMock(t, func(w http.ResponseWriter, _ *http.Request) {
		emit(w, chatDelta("one")+chatDelta(" two")+chatStreamEnd)
	}), "")
	const body = `{"model":"m","prompt":"\n\nHuman: hi\n\nAssistant:","max_tokens_to_sample":9,"stream":true}`
	for _, sent := range [][]string{{"Client", "anthropic-python/0.2.9"}, {"Anthropic-Version", "2023-01-01"}} {
		a := r.post("/v1/complete", body, sent...).want(200, `"completion":"one two"`, "data: [DONE]")
		if strings.Contains(a.body, "event: completion") {
			t.Errorf("the events have names: %s", a.body)
		}
	}
	r.post("/v1/complete", body).want(200, `"completion":" two"`, "event: completion")
}

func TestAForwardedCompletionHasItsTargetsOverrides(t *testing.T) {
	up := newMock(t, byPath(answering(200, textAnswer)))
	start(t, parse(t, `
upstreams: {a: {url: %q}}
models: {m: {targets: [{upstream: a, model: one, body: {provider: {zdr: true}, user: null}}]}}`, up.URL)).
		post(completionsPath, plus(prompt, `"user":"ann"`)).want(200, " upon")
	if got := gjson.Get(up.last().body, "[model,provider.zdr,user]").Raw; got != `["one",true]` {
		t.Errorf("the upstream got %s", up.last().body)
	}
}

func TestACompletionReachesOllamaThroughItsOwnAPI(t *testing.T) {
	up := newOpenMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == completionsPath {
			answering(200, textAnswer)(w, r)
		} else {
			ollamaServer(w, r)
		}
	})
	r := before(t, up, "")
	r.post(completionsPath, strings.Replace(prompt, "Once", strings.Repeat("Once ", 500), 1)).want(200, "native")
	r.post(completionsPath, plus(prompt, `"suffix":"end"`)).want(200, " upon")
}
