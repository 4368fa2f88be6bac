package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
)

type opener = func(t *testing.T, url string) *tab

func TestInBrowser(t *testing.T) {
	open := browse(t)
	for name, test := range map[string]func(*testing.T, opener){
		"replies": testReplies, "examples": testExamples, "editing": testEditing, "failures": testFailures,
		"snippets": testSnippets, "models": testModels, "behind TLS": testBehindTLS, "theme": testTheme,

		"partial counts": testPartialCounts, "leaving": testLeaving, "what happened": testWhatHappened,
		"error details": testErrorDetails, "tool loop": testToolLoop, "pasting": testPasting, "undo": testUndo,
		"hung call": testHungCall, "phone": testPhone,

		"usage": testUsage, "current figures": testCurrentFigures, "refusals": testRefusals, "lost key": testLostKey,
		"rotation": testRotation, "mistyped key": testMistypedKey,
	} {
		t.Run(name, func(t *testing.T) { test(t, open) })
	}
}

var formats = []string{"chat", "messages", "responses"}

func (b *tab) choose(name, value string) {
	b.t.Helper()
	b.click("input[name=" + name + "][value='" + value + "']")
}

func (b *tab) draft() string { return evaluate[string](b, `document.querySelector('#editor').value`) }

func testReplies(t *testing.T, open opener) {
	const arguments = `{"city":"Oslo","note":"<b id=injected>"}`
	for _, upstream := range formats {
		s := start(t, upstream, published)
		s.upstream.Always(fakeupstream.Say(
			fakeupstream.Reasoning("Hmm "+markup), fakeupstream.Text("Olá 🌍 "+markup), fakeupstream.Call("", "get_weather", arguments)))
		b := open(t, s.url+"/console")
		b.see("#reply", "No reply yet")
		b.put("#example", "tool")
		for _, client := range formats {
			b.choose("format", client)
			for _, stream := range []string{"true", "false"} {
				b.put("#editor", strings.Replace(b.draft(), `"stream": true`, `"stream": `+stream, 1))
				b.click("#send")
				b.see("#status", "Done")
				route := client + " to " + upstream + ", stream " + stream
				equal(t, route, b.count(".block"), 3)
				equal(t, route, b.text(".reasoning p"), "Hmm "+markup)
				equal(t, route, b.text(".text p"), "Olá 🌍 "+markup)
				equal(t, route, b.text(".call code")+b.text(".call p"), "get_weather"+arguments)
				b.see("#facts", "11 in, 7 out", "Request id")
			}
		}
		b.choose("view", "raw")
		b.see("#raw", `"object":"response"`)
		b.checkPage()
	}
}

func testExamples(t *testing.T, open opener) {
	lost := map[string]string{"chat": "seed", "messages": "cache_control", "responses": "truncation"}
	for _, upstream := range formats {
		b := open(t, start(t, upstream, published).url+"/console/")
		for _, client := range formats {
			b.choose("format", client)
			for _, example := range []string{"text", "reasoning", "tool", "losses"} {
				b.put("#example", example)
				b.click("#send")
				b.see("#status", "Done")
			}
			if client != upstream {
				b.see("#happened", lost[client])
			}
		}
	}
}

func testEditing(t *testing.T, open opener) {
	s := start(t, "messages", published)
	b := open(t, s.url+"/console")
	b.choose("format", "chat")
	request := `{"seed": 7, "metadata": {"model": "x"}, "model": "gpt-4o", "messages": [{"role": "user", "name": "ada", "content": "` +
		strings.ReplaceAll(markup, `"`, "'") + `"}]}`
	b.put("#editor", request)
	b.see("#upstream", "as Messages", `"model": "inner"`, "<script>alert(2)</script>", "(set by the proxy's config)")
	b.see("#preview .dropped", "seed")
	b.see("#preview .changed", "messages.name")
	b.checkPage()

	b.put("#model", "cheap")
	equal(t, "after choosing a model", b.draft(), strings.Replace(request, "gpt-4o", "cheap", 1))
	b.choose("format", "responses")
	b.choose("format", "chat")
	equal(t, "after a visit to another format", b.draft(), strings.Replace(request, "gpt-4o", "cheap", 1))

	b.put("#editor", `{"model": `)
	b.see("#upstream", "Waiting for valid JSON")
	equal(t, "disabled buttons", b.count("#send:disabled, #code:disabled"), 2)

	b.expectStatus(http.StatusBadRequest)
	b.put("#editor", strings.Replace(request, `"gpt-4o"`, quote(markup), 1))
	b.see("#upstream", "would be refused", "unknown model: "+markup)
	b.checkPage()

	b.put("#editor", request)
	b.press("\r", chromedp.KeyModifiers(kb.ModifierCtrl))
	b.see("#status", "Done")
	equal(t, "after sending by keyboard", b.draft(), request)
}

func testFailures(t *testing.T, open opener) {
	s := start(t, "chat", published)
	b := open(t, s.url+"/console")
	for _, client := range formats {
		b.choose("format", client)

		b.expectStatus(http.StatusBadGateway)
		s.upstream.Queue(fakeupstream.Failure("chat", http.StatusBadGateway, "broken "+markup))
		b.click("#send")
		b.see("#reply .failure", "Status 502", "broken "+markup)

		s.upstream.Queue(fakeupstream.Events(append([]string{opening}, fakeupstream.FailureFrames("chat", "midway")...)...))
		b.click("#send")
		b.see("#reply", "Failed", "one", "midway")

		hungUp := s.stall(opening)
		b.click("#send")
		b.see("#reply", "Receiving", "one")
		b.click("#send")
		b.see("#status", "Stopped")
		<-hungUp
	}
	b.checkPage()
}

func testModels(t *testing.T, open opener) {
	b := open(t, start(t, "chat", published).url+"/console#models")
	b.see("tbody tr", "smart", "gpt-4o", "claude-*", "200,000", "5.000", "0.075", "10.000", "25.000")
	b.see("tbody tr:last-child", "local", "not priced")
	b.checkPage()
	b.click("nav a[href='#usage']")
	b.see("main", "keeps no accounts")

	s := start(t, "chat", "")
	s.upstream.Queue(fakeupstream.Failure("chat", http.StatusServiceUnavailable, "warming up"),
		fakeupstream.JSON(http.StatusOK, `{"data":[{"id":`+quote(markup)+`,"context_length":4096}]}`))
	b.expectStatus(http.StatusServiceUnavailable)
	b.do(chromedp.Navigate(s.url + "/console#models"))
	b.see(".failure", "warming up")
	b.click(".failure button")
	b.see("tbody tr", markup, "4,096")
	b.checkPage()
}

func testBehindTLS(t *testing.T, open opener) {
	front := start(t, "chat", published+"keys: [fixed-key]").front(nil)
	b := open(t, front+"/console")
	b.signIn("fixed-key")
	b.click("#send")
	b.see("#reply", "Done", "ok")
	b.see("#upstream", `"model": "inner"`, "Attempts")
	b.click("#code")
	b.see("#snippet", front+"/v1/messages")
}

func testTheme(t *testing.T, open opener) {
	b := open(t, start(t, "chat", published).url+"/console#models")
	b.see("main", "smart")
	const background = `getComputedStyle(document.body).backgroundColor`
	before := evaluate[string](b, background)
	b.click("#theme")
	b.do(chromedp.Reload())
	b.await(background+` !== %s`, before)
}
