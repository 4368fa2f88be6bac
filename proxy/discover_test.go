package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

var longQuestion = strings.Replace(question, "hi", strings.Repeat("hi ", 500), 1)

// ollamaServer has one model, which reads no images, and serves it below a prefix.
func ollamaServer(w http.ResponseWriter, r *http.Request) {
	body, known := map[string]string{
		"/v1/models": `{"object":"list","data":[{"id":"m:latest","object":"model","owned_by":"library"}]}`,
		"/api/tags":  `{"models":[{"name":"m:latest"}]}`,
		"/api/ps":    `{"models":[{"name":"m:latest","context_length":4096}]}`,
		"/api/show": `{"capabilities":["completion","tools"],` +
			`"model_info":{"general.architecture":"a","a.context_length":40000}}`,
		"/api/chat":            `{"message":{"role":"assistant","content":"native"},"done":true}`,
		"/v1/chat/completions": chatAnswer,
		"/v1/embeddings":       `{"data":[{"embedding":[1]}]}`,
	}[strings.TrimPrefix(r.URL.Path, "/gpu")]
	if !known {
		http.NotFound(w, r)
		return
	}
	answering(200, body)(w, r)
}

func TestOllamaIsCalledThroughItsOwnAPI(t *testing.T) {
	for _, upstream := range []string{
		"url: %s", "url: %s/v1/", "url: %s/v1/chat/completions", "url: %s/api/chat", "url: %s/gpu/v1",
		"url: %s, dialect: ollama", "url: %s, format: ollama", "url: %s/api, format: ollama",
		"url: %s/gpu, format: ollama",
	} {
		t.Run(upstream, func(t *testing.T) {
			up := newOpenMock(t, ollamaServer)
			r := start(t, parse(t, "upstreams: {up: {"+upstream+"}}", up.URL))
			r.post(messagesPath, longQuestion).want(200, "native")
			if sent := up.last(); gjson.Get(sent.body, "[options.num_ctx,truncate]").Raw != "[40000,false]" ||
				strings.Contains(upstream, "/gpu") != strings.HasPrefix(sent.URL.Path, "/gpu/") {
				t.Errorf("sent %s to %s", sent.body, sent.URL)
			}
			before := up.calls()
			r.post(chatPath, question).want(200, "native")
			if up.calls() != before+1 || r.line(2)["route"] != "chat->ollama" {
				t.Errorf("the second request made %d calls, and logged %v", up.calls()-before, r.line(2))
			}
			r.post("/v1/embeddings", `{"model":"e","input":"x"}`).want(200, "embedding")
			r.get("/v1/models").want(200, `"id":"m:latest"`, `"context_window":40000`)
		})
	}
}

func TestAStrangerIsAskedOnlyWhenTheAnswerMatters(t *testing.T) {
	for request, matters := range map[string]bool{
		question:     false,
		longQuestion: true,
		`{"model":"m","messages":[{"role":"user","content":"hi"}],"reasoning_effort":"low"}`: true,
		`{"model":"m","messages":[{"role":"user","content":"hi"}],` +
			`"tools":[{"type":"function","function":{"name":"f"}}]}`: true,
		`{"model":"m","messages":[{"role":"user","content":` +
			`[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}]}`: true,
	} {
		up := newOpenMock(t, answering(200, chatAnswer))
		before(t, up, "").post(chatPath, request).want(200)
		if asked := up.calls() > 1; asked != matters {
			t.Errorf("%d calls for %.200s", up.calls(), request)
		}
	}
}

func TestAStrangerThatAnswersAsOllamaIsAsked(t *testing.T) {
	up := newOpenMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/chat/completions" {
			answering(200, `{"system_fingerprint":"fp_ollama",`+chatAnswer[1:])(w, r)
			return
		}
		ollamaServer(w, r)
	})
	r := before(t, up, "")
	r.post(chatPath, question).want(200, "hello")
	r.post(chatPath, question).want(200, "native")
}

func TestTheConfigBeatsTheServersAnswer(t *testing.T) {
	up := newOpenMock(t, ollamaServer)
	const picture = `{"model":"m","messages":[{"role":"user","content":[` +
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD"}}]}]}`
	before(t, up, "").post(chatPath, picture).want(400, "cannot take")

	r := before(t, up, "models: {m: {context_window: 9000, targets: [{profile: {images: true}}]}}")
	r.post(chatPath, picture).want(200)
	if sent := up.last().body; gjson.Get(sent, "[options.num_ctx,messages.0.images]").Raw != `[9000,["QUJD"]]` {
		t.Errorf("sent %s", sent)
	}
	start(t, parse(t, "upstreams: {up: {url: %s, format: chat}}", up.URL)).post(chatPath, question).want(200, "hello")

	calls := up.calls()
	r = start(t, parse(t, "upstreams: {up: {url: %s, profile: {ask_server: false}}}", up.URL))
	r.post(chatPath, question).want(200, "hello")
	if up.calls() != calls+1 {
		t.Errorf("made %d calls", up.calls()-calls)
	}
}

func TestAnOllamaWithOnlyItsCompatibleEndpointStillServes(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	start(t, parse(t, "upstreams: {up: {url: %s, dialect: ollama}}", up.URL)).post(chatPath, question).want(200, "hello")
}

func TestAServerThatNeverSaysIsStillServed(t *testing.T) {
	up := newOpenMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
			return
		}
		answering(200, chatAnswer)(w, r)
	})
	before(t, up, "").post(chatPath, longQuestion).want(200, "hello")
}

func TestOllamaDoesNotTruncateWhileItIsSlowToDescribeAModel(t *testing.T) {
	up := newOpenMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/show" {
			<-r.Context().Done()
			return
		}
		ollamaServer(w, r)
	})
	before(t, up, "").post(chatPath, longQuestion).want(200, "native")
}

func TestARestartedServerIsAskedAgain(t *testing.T) {
	var window atomic.Int64
	window.Store(1000)
	up := newOpenMock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		answering(200, fmt.Sprintf(`{"data":[{"id":"m","owned_by":"vllm","max_model_len":%d}]}`, window.Load()))(w, r)
	})
	r := before(t, up, "models: {m: {}}")
	r.get("/v1/models").want(200, `"context_window":1000`)
	window.Store(2000)
	r.get("/v1/models").want(200, `"context_window":1000`)
	r.post(chatPath, question).want(502)
	r.get("/v1/models").want(200, `"context_window":2000`)
}

func TestDiscoveryUsesOnlyAKeyThatTheUpstreamMaySee(t *testing.T) {
	for settings, want := range map[string]string{"": "Bearer the-clients-key", "keys: [the-clients-key]": ""} {
		up := newOpenMock(t, answering(200, `{"data":[{"id":"m","owned_by":"somebody"}]}`))
		r := before(t, up, settings+"\nmodels: {m: {}}")
		r.get("/v1/models", "Authorization", "Bearer the-clients-key").want(200)
		if got := up.last().Header.Get("Authorization"); got != want {
			t.Errorf("with %q it sent %q", settings, got)
		}
	}
}

func TestDiscoverTellsTheCommandLine(t *testing.T) {
	const config = "upstreams: {up: {url: %s}}"
	found := Discover(t.Context(), parse(t, config, newOpenMock(t, ollamaServer).URL), "m")[0]
	if p := found.Profile; found.Problem != "" || found.Server != "ollama" || found.Missing ||
		!slices.Equal(found.Models, []ServedModel{{"m:latest", true}}) ||
		p.ContextWindow != 40000 || p.Images || !p.Tools || len(p.Efforts) > 0 {
		t.Errorf("found %+v", found)
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	found = Discover(t.Context(), parse(t, config, closed.URL), "")[0]
	if !strings.Contains(found.Problem, "is running") {
		t.Errorf("found %+v", found)
	}
}

func TestCheckSaysWhatItFoundOut(t *testing.T) {
	up := newOpenMock(t, ollamaServer)
	const facts = "{window 40000 tokens} {images no} {tools yes} {reasoning no}"
	for models, want := range map[string]string{
		"":                "[{server ollama} {models m:latest} " + facts + "]",
		"models: {m: {}}": "[{server ollama} " + facts + " {tool call the model answered without one",
	} {
		findings := Check(t.Context(), parse(t, "upstreams: {up: {url: %s}}\n%s", up.URL, models))
		if got := fmt.Sprint(findings[0].Details); !strings.HasPrefix(got, want) {
			t.Errorf("got %+v", findings)
		}
	}
}
