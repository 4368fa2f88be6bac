package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/proxy/config"
)

// A chat stream, in two parts. The first says "one".
var (
	frames  = fakeupstream.Say(fakeupstream.Text("one two six")).Frames("chat")
	opening = strings.Join(frames[:2], "")
)

// stall makes the next reply go silent after the text. The channel is closed when the proxy hangs up.
func (s *site) stall(text string) <-chan struct{} {
	hungUp := make(chan struct{})
	s.upstream.Queue(fakeupstream.Func(func(w http.ResponseWriter, r *fakeupstream.Request) {
		if text != "" {
			w.Header().Set("Content-Type", "text/event-stream")
			fakeupstream.Send(w, text)
		}
		<-r.Context.Done()
		close(hungUp)
	}))
	return hungUp
}

func (b *tab) send() {
	b.t.Helper()
	b.click("#send")
	b.see("#status", "Done")
}

func (b *tab) format() string {
	return evaluate[string](b, `document.querySelector('[name=format]:checked').value`)
}

func testPartialCounts(t *testing.T, open opener) {
	s := start(t, "chat", accounts)
	key := s.issue("ada", 0)
	b := open(t, s.url+"/console")
	b.signIn(key)
	seeWhatWasCharged := func() {
		b.see("#facts", "Cost")
		row := s.do("/console/api/requests", key, "").get("rows.0")
		equal(t, "output was charged", row.Get("output").Int() > 0, true)
		b.see("#facts", fmt.Sprint(row.Get("input"), " in, ", row.Get("output"), " out (partial"),
			row.Get("cost").Str, row.Get("request_id").Str)
	}
	for _, client := range formats {
		b.choose("format", client)
		s.stall(opening)
		b.click("#send")
		b.see("#blocks", "one")
		b.click("#send")
		b.see("#status", "Stopped")
		seeWhatWasCharged()

		s.upstream.Queue(fakeupstream.Events(opening))
		b.click("#send")
		b.see("#status", "Failed")
		seeWhatWasCharged()
	}
}

func testLeaving(t *testing.T, open opener) {
	s := start(t, "chat", published)
	back := make(chan struct{})
	s.upstream.Queue(fakeupstream.Func(func(w http.ResponseWriter, r *fakeupstream.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fakeupstream.Send(w, opening)
		select {
		case <-back:
			fakeupstream.Send(w, frames[2:]...)
		case <-r.Context.Done():
		}
	}))
	b := open(t, s.url+"/console")
	b.see("#upstream", "inner")
	request := strings.Replace(b.draft(), `"smart"`, `"claude-x"`, 1)
	b.put("#editor", request)
	b.click("#send")
	b.see("#blocks", "one")

	b.visit("models")
	b.visit("playground")
	b.click("#key")
	b.put("#dialog-key", "my-own-key")
	b.press("\r")
	b.see("#key", "Key: set")
	b.see("#reply", "Receiving", "one")
	close(back)
	b.see("#reply", "Done", "one two six")
	equal(t, "the request", b.draft(), request)
	equal(t, "the model", evaluate[string](b, `document.querySelector('#model').value`), "claude-x")
}

func testWhatHappened(t *testing.T, open opener) {
	spare := fakeupstream.Start(t, "messages")
	s := start(t, "chat", `  spare: {url: "`+spare.URL+`/v1", format: messages, api_key: hidden-key}
models: {smart: {targets: [{upstream: up}, {upstream: spare, model: second}]}}`)
	b := open(t, s.url+"/console")
	b.choose("format", "chat")
	b.put("#editor", `{"model":"smart","seed":7,"messages":[{"role":"user","content":"hi"}]}`)
	b.see("#preview", `"seed": 7`, "Overridden", "tenant")
	b.send()
	b.see("#happened", "Overridden", "tenant")

	s.upstream.Queue(fakeupstream.Failure("chat", http.StatusBadRequest, "Unsupported parameter: 'seed'"))
	b.send()
	b.see("#happened", "Unsupported parameter", "Sent again with seed dropped", "Dropped")

	s.upstream.Queue(fakeupstream.Failure("chat", http.StatusServiceUnavailable, "down "+markup))
	b.send()
	b.see("#happened", "down "+markup, "spare", "second", "seed", "Dropped")
	equal(t, "says that nothing is lost", strings.Contains(b.text("#upstream"), "Nothing"), false)
	b.checkPage()

	b.put("#example", "reasoning")
	b.await(`document.querySelector('#happened').hidden`)
}

func testErrorDetails(t *testing.T, open opener) {
	s := start(t, "chat", published)
	var gatewayFails atomic.Bool
	front := s.front(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !gatewayFails.Load() || !strings.HasPrefix(r.URL.Path, "/v1/") {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusGatewayTimeout)
		fmt.Fprint(w, "<h1>Gateway Time-out</h1>"+markup)
	})
	b := open(t, front+"/console")
	for _, status := range []int{http.StatusBadGateway, http.StatusTooManyRequests} {
		b.expectStatus(status)
		s.upstream.Queue(fakeupstream.Failure("chat", status, "not now").With("Retry-After", "17"))
		b.put("#model", map[int]string{http.StatusBadGateway: "smart", http.StatusTooManyRequests: "cheap"}[status])
		b.click("#send")
		b.see("#reply .failure", fmt.Sprint("Status ", status), "Wait 17 s", `"type":"error"`, "Request id console-")
	}

	gatewayFails.Store(true)
	b.expectStatus(http.StatusGatewayTimeout)
	b.click("#send")
	b.see("#reply", "Status 504", "<h1>Gateway Time-out</h1>", "console-")
	b.see("#happened", "no record")
	b.choose("view", "raw")
	b.see("#raw", markup)
	b.checkPage()
}

// The upstream is strict here, so it refuses a result that has no call and reasoning that has lost its signature.
func testToolLoop(t *testing.T, open opener) {
	const arguments = `{"city":"Oslo","n":12345678901234567891}`
	for _, upstream := range formats {
		s := serve(t, fakeupstream.Start(t, upstream), upstream, published, withoutOverrides)
		b := open(t, s.url+"/console")
		b.put("#example", "tool")
		for _, client := range formats {
			b.choose("format", client)
			first := b.draft()
			for _, stream := range []string{"true", "false"} {
				route := client + " to " + upstream + ", stream " + stream
				s.upstream.Queue(fakeupstream.Say(fakeupstream.Reasoning("Two cities."), fakeupstream.Text("I will look."),
					fakeupstream.Call("call_one", "get_weather", arguments), fakeupstream.Call("", "get_weather", `{}`)))
				b.put("#editor", strings.Replace(first, `"stream": true`, `"stream": `+stream, 1))
				b.send()
				b.see(".call h3", "call_one")
				b.click("#answer")
				b.put("#answer-0", `"wet"`+markup)
				b.put("#answer-1", "dry")
				b.click("#add-turn")
				b.send()

				requests := s.upstream.Requests()
				sent := string(requests[len(requests)-1].Body)
				for _, text := range []string{"so wet today", "I will look.", "12345678901234567891", `\"wet\"`, "dry"} {
					equal(t, route+": "+text, strings.Count(sent, text), 1)
				}
				equal(t, route+": reasoning is sent back", strings.Contains(b.draft(), "Two cities."), true)
			}
			b.click("#answer")
			b.put("#answer-0", "Thanks")
			b.checkPage()
			b.click("#add-turn")
			equal(t, "the last turn", gjson.Get(b.draft(), "[messages,input]|0|@reverse|0.content").Str, "Thanks")
			b.send()
		}
	}
}

func withoutOverrides(cfg *config.Config) {
	for _, m := range cfg.Models {
		for _, target := range m.Targets {
			target.Overrides = nil
		}
	}
}

func testPasting(t *testing.T, open opener) {
	const plain = `{"model":"smart","max_tokens":9,"messages":[{"role":"user","content":"hi"}]`
	pastes := map[string]string{
		"chat":      plain + `,"top_k":5,"tools":[{"type":"function","function":{"name":"pasted_chat"}}]}`,
		"messages":  plain + `,"tools":[{"name":"pasted_messages","input_schema":{"type":"object"}}]}`,
		"responses": `{"model":"smart","input":"hi","tools":[{"type":"function","name":"pasted_responses"}]}`,
	}
	b := open(t, start(t, "chat", published).url+"/console")
	b.see("#upstream", "inner")
	example := b.draft()
	b.put("#editor", pastes["chat"])
	b.see("#notice", "Chat Completions")
	b.choose("format", "messages")
	b.see("#notice", "kept under Chat Completions")
	equal(t, "what was pasted over", b.draft(), example)

	for _, format := range []string{"chat", "responses", "messages", "responses", "chat", "messages"} {
		b.put("#editor", pastes[format])
		equal(t, "the format", b.format(), format)
		equal(t, "the text", b.draft(), pastes[format])
		b.see("#upstream-body", "pasted_"+format)
	}

	b.put("#editor", pastes["chat"])
	b.click("#undo")
	b.put("#editor", pastes["chat"]+" ")
	equal(t, "the format that the user insists on", b.format(), "messages")

	b.put("#editor", plain+"}")
	b.choose("format", "chat")
	equal(t, "a text that fits both formats", b.draft(), plain+"}")
}

func testUndo(t *testing.T, open opener) {
	b := open(t, start(t, "chat", published).url+"/console")
	b.see("#upstream", "inner")
	example := b.draft()
	b.put("#editor", `{"half written`)
	b.click("#reset")
	b.click("#reset")
	equal(t, "after Reset", b.draft(), example)
	b.checkPage()
	b.click("#undo")
	equal(t, "after Undo", b.draft(), `{"half written`)
}

func testHungCall(t *testing.T, open opener) {
	s := start(t, "chat", published)
	hungUp := s.stall("")
	b := open(t, s.url+"/console")
	b.see("#upstream", "inner")
	evaluate[bool](b, `[1, 2].every((detail) =>
		document.querySelector('#send').dispatchEvent(new MouseEvent('click', { detail })))`)
	b.await(`parseInt(document.querySelector('#timer').innerText) >= 1`)
	b.see("#status", "Waiting")
	b.click("#send")
	<-hungUp
	b.see("#happened", "cancelled")
}

func testPhone(t *testing.T, open opener) {
	const inView = `(({ top, bottom }) => top >= 0 && bottom <= innerHeight)` +
		`(document.querySelector(%s).getBoundingClientRect())`
	s := start(t, "chat", accounts)
	key := s.issue("ada", 45)
	b := open(t, s.url+"/console")
	b.do(chromedp.EmulateViewport(375, 640))
	b.signIn(key)
	s.upstream.Queue(fakeupstream.Say(fakeupstream.Text(strings.Repeat("A long reply. ", 300))))
	b.send()
	b.see("#facts", "Cost")
	b.await(inView, "#reply")
	b.await(inView, "#send")

	b.visit("usage")
	b.click("#older")
	b.see("#position", "7 to 26")
	b.await(inView, "#requests tbody td")
}
