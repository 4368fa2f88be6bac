package proxy

import (
	"fmt"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/testdb"
)

const heldAnswer = `{"id":"resp_up","object":"response","status":"completed","model":"m",` +
	`"output":[{"type":"message","id":"msg_up","role":"assistant",` +
	`"content":[{"type":"output_text","text":"hello"}]}],"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`

var alice, bob = []string{"X-Api-Key", "alice"}, []string{"X-Api-Key", "bob"}

func following(id string) string {
	return `{"model":"m","input":"second","previous_response_id":"` + id + `"}`
}

func referring(id string) string {
	return `{"model":"m","input":[{"type":"item_reference","id":"` + id + `"},{"role":"user","content":"second"}]}`
}

func TestStoredResponsesBelongToTheirKey(t *testing.T) {
	up := newMock(t, answering(200, chatAnswer))
	r := before(t, up, "")
	first := r.post(responsesPath, `{"model":"m","input":"first"}`, alice...).want(200)
	id, item := first.field("id"), first.field("output.0.id")
	path := responsesPath + "/" + id

	r.post(responsesPath, following(id), bob...).want(400, "previous_response_not_found")
	r.post(responsesPath, referring(item), bob...).want(404, item)
	r.get(path, bob...).want(404)
	r.get(path+"/input_items", bob...).want(404)
	r.do(http.MethodDelete, path, "", bob...).want(404)
	if up.calls() != 1 {
		t.Errorf("the upstream was called %d times", up.calls())
	}

	for body, history := range map[string]string{following(id): "first", referring(item): "hello"} {
		r.post(responsesPath, body, alice...).want(200)
		if !strings.Contains(up.last().body, history) {
			t.Errorf("the upstream got %s", up.last().body)
		}
	}
	r.get(path, alice...).want(200, id, "hello")
	r.get(path+"/input_items?order=asc&limit=5", alice...).want(200, "first")
	r.get(path+"/input_items?limit=0", alice...).want(400, "limit")
	r.post(path+"/cancel", "", alice...).want(400)
	r.do(http.MethodDelete, path, "", alice...).want(200, id, `"deleted":true`)
	r.get(path, alice...).want(404)

	unstored := r.post(responsesPath, `{"model":"m","input":"x","store":false}`, alice...).want(200)
	r.get(responsesPath+"/"+unstored.field("id"), alice...).want(404)
}

func TestIDsThatTheUpstreamHolds(t *testing.T) {
	for settings, knowsAll := range map[string]bool{"keys: [alice, bob]": true, "": false} {
		up := newMock(t, answering(200, heldAnswer))
		r := start(t, parse(t, "upstreams: {up: {url: %q, format: responses, dialect: openai, api_key: shared}}\n"+
			"%s", up.URL, settings))
		r.post(responsesPath, `{"model":"m","input":"first"}`, alice...).want(200, "resp_up")

		r.post(responsesPath, following("resp_up"), bob...).want(400, "previous_response_not_found")
		r.post(responsesPath, referring("msg_up"), bob...).want(404)
		r.get(responsesPath+"/resp_up", bob...).want(404)
		if up.calls() != 1 {
			t.Errorf("the upstream was called %d times", up.calls())
		}

		for _, body := range []string{following("resp_up"), referring("msg_up")} {
			r.post(responsesPath, body, alice...).want(200)
			if up.last().body != body {
				t.Errorf("the upstream got %s", up.last().body)
			}
		}
		r.get(responsesPath+"/resp_up/input_items?limit=3", alice...).want(200)
		if got := up.last().RequestURI; got != "/v1/responses/resp_up/input_items?limit=3" {
			t.Errorf("the upstream got %s", got)
		}
		a := r.post(responsesPath, following("resp_older"), alice...)
		if (a.StatusCode == http.StatusBadRequest) != knowsAll {
			t.Errorf("with %q, an id from before the proxy got %d", settings, a.StatusCode)
		}
	}
}

func TestAHeldResponseHasItsOwnerWhileItStreams(t *testing.T) {
	for _, settings := range []string{"keys: [alice, bob]", ""} {
		up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != responsesPath {
				answering(200, heldAnswer)(w, r)
				return
			}
			emit(w, `data: {"type":"response.created","response":{"id":"resp_up","status":"queued"}}`+"\n\n")
			<-r.Context().Done()
		})
		r := start(t, parse(t, "upstreams: {up: {url: %q, format: responses, dialect: openai, api_key: shared}}\n"+
			"%s", up.URL, settings))
		const request = `{"model":"m","input":"first","stream":true,"background":true}`
		conn := r.dial(strings.Replace(rawHead("1.1", len(request), "X-Api-Key: alice\r\n"), messagesPath,
			responsesPath, 1) + request)
		readUntil(t, conn, "resp_up")
		r.post(responsesPath+"/resp_up/cancel", "", bob...).want(404)
		r.post(responsesPath+"/resp_up/cancel", "", alice...).want(200)
	}
}

func TestThreadBelongsToTheKeyThatCreatedIt(t *testing.T) {
	for _, stream := range []bool{false, true} {
		up := fakeupstream.Start(t, "messages")
		up.Lenient()
		r := start(t, parse(t, "keys: [alice, bob]\nupstreams: {up: {url: %q, format: messages, dialect: anthropic, api_key: shared}}", up.URL))
		first := r.post(messagesPath, plus(question, fmt.Sprintf(`"stream":%t,"thread":{"type":"create"}`, stream)), alice...).want(200)
		id := regexp.MustCompile(`"id":("[^"]+")`).FindStringSubmatch(first.body)[1]
		next := plus(question, `"thread":{"type":"continue","previous_message_id":`+id+`}`)

		r.post(messagesPath, next, bob...).want(404, `"error_code":"thread_not_found"`)
		r.post(messagesPath, plus(question, `"thread":{"previous_message_id":"","previous_message_id":`+id+`}`), bob...).want(400, "duplicate")
		if calls := len(up.Requests()); calls != 1 {
			t.Errorf("the upstream was called %d times", calls)
		}
		r.post(messagesPath, next, alice...).want(200)
	}
}

func TestConversationBelongsToTheFirstKeyThatNamesIt(t *testing.T) {
	up := newMock(t, answering(200, heldAnswer))
	r := start(t, parse(t, "keys: [alice, bob]\nupstreams: {up: {url: %q, format: responses, dialect: openai, api_key: shared}}", up.URL))
	in := func(conversation string) string {
		return `{"model":"m","input":"hi","conversation":` + conversation + `}`
	}
	r.post(responsesPath, in(`"conv_1"`), alice...).want(200)
	r.post(responsesPath, in(`"conv_1"`), bob...).want(404, "conv_1")
	r.post(responsesPath, in(`{"id":"conv_\u0031"}`), bob...).want(404, "conv_1")
	r.post(responsesPath, in(`{"id":"conv_2","id":"conv_1"}`), bob...).want(400, "duplicate")
	r.post(responsesPath, in(`{"id":"conv_1"}`), alice...).want(200)
	r.post(responsesPath, in(`"conv_2"`), bob...).want(200)

	r.post(responsesPath, in(`"resp_other"`), bob...).want(200)
	r.get(responsesPath+"/resp_other", bob...).want(404)
}

func TestResponseDeletedWhileItIsContinued(t *testing.T) {
	for _, settings := range []string{"", "store: ':memory:'"} {
		var during atomic.Pointer[func()]
		up := newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if do := during.Swap(nil); do != nil {
				(*do)()
			}
			answering(200, chatAnswer)(w, r)
		})
		r := before(t, up, "keys: [alice]\n"+settings)
		first := r.post(responsesPath, `{"model":"m","input":"first"}`, alice...).want(200).field("id")
		during.Store(new(func() { r.do(http.MethodDelete, responsesPath+"/"+first, "", alice...) }))
		second := r.post(responsesPath, following(first), alice...).want(200).field("id")
		r.get(responsesPath+"/"+first, alice...).want(404)
		r.post(responsesPath, following(second), alice...).want(200)
		if !strings.Contains(up.last().body, "first") {
			t.Errorf("the upstream got %s", up.last().body)
		}
	}
}

func TestStoreThatHoldsNoPrompts(t *testing.T) {
	location := testdb.SQLite(t)
	r := before(t, newMock(t, answering(200, chatAnswer)), fmt.Sprintf("keys: [alice]\nstore: %q\nstore_prompts: false", location))
	id := r.post(responsesPath, `{"model":"m","input":"first"}`, alice...).want(200).field("id")
	r.post(responsesPath, following(id), alice...).want(200)
	if n := testdb.Int(t, testdb.Connect(t, location), "SELECT count(*) FROM turns"); n != 0 {
		t.Errorf("the store has %d turns", n)
	}
}

func TestStoredTurnsShareTheirInstructions(t *testing.T) {
	const turns, size = 40, 200 << 10
	up := newMock(t, answering(http.StatusOK, chatAnswer))
	r := before(t, up, "")
	heap := func() int {
		up.mu.Lock()
		up.requests = nil
		up.mu.Unlock()
		runtime.GC()
		runtime.GC() // the second empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	atFirst, held := heap(), 0
	for turn := range turns {
		r.post(responsesPath, fmt.Sprintf(`{"model":"m","input":"%d","instructions":%q}`, turn, strings.Repeat("a", size))).
			want(http.StatusOK)
		held = heap() - atFirst
	}
	if held > turns*size/2 {
		t.Errorf("%d turns hold %d bytes", turns, held)
	}
}
