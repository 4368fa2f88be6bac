package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
)

func TestLivePageInBrowser(t *testing.T) {
	open := browse(t)
	for name, test := range map[string]func(*testing.T, opener){
		"list": testLiveList, "bodies": testLiveBodies, "keys": testLiveKeys, "run's address": testRunsAddress,
	} {
		t.Run(name, func(t *testing.T) { test(t, open) })
	}
}

const pollInterval = time.Second

func requestRow(id string) string { return fmt.Sprintf(".request[data-id=%q]", id) }

func (b *tab) listed() string {
	b.t.Helper()
	return evaluate[string](b,
		`[...document.querySelectorAll('.request:not([hidden])')].map((row) => row.dataset.id).join()`)
}

func testLiveList(t *testing.T, open opener) {
	s := startWith(t, failingOver)
	b := open(t, s.url+"/console#live")
	b.see("#live", "No requests yet")
	b.see("#live-note", "--record DIR")
	b.checkPage()

	answer := fakeupstream.Say(fakeupstream.Text("Hi"))
	answer.Usage.Input, answer.Usage.CacheRead = 2000, 1500
	s.upstream.Queue(answer)
	s.chat("", "moved", "gpt-4o").want(200)
	b.see(requestRow("moved"), "smart", "chat → messages", "main", "second", "2 attempts", "1 dropped",
		"2,000 in, 7 out", "75% cached", "2.014")
	b.click(requestRow("moved") + " summary")
	b.see(requestRow("moved"), "gpt-4o", "no reply", "cannot connect to upstream down",
		"Dropped. It is not carried to the messages format.", "tenant", "Overridden")

	s.upstream.Queue(fakeupstream.Failure("messages", 429, markup).With("Retry-After", "7"))
	s.chat("", "limited", "direct").want(429)
	s.chat("", "refused", markup).want(400)
	b.see(requestRow("refused"), "400", markup)
	equal(t, "rows", b.listed(), "refused,limited,moved")
	equal(t, "rows still open", b.count(".request[open]"), 1)
	b.click(requestRow("limited") + " summary")
	b.see(requestRow("limited")+" .words", "onerror", "retry after 7 s")
	b.click(requestRow("refused") + " summary")
	b.see(requestRow("refused"), "Refused by triglot", "unknown model")
	b.checkPage()

	b.choose("filter", "failed")
	equal(t, "failed", b.listed(), "refused,limited")
	b.choose("filter", "retried")
	equal(t, "retried", b.listed(), "moved")
	b.put("#live-search", " DIRECT ")
	b.see("#live", "None matches")
	b.choose("filter", "all")
	equal(t, "found", b.listed(), "limited")

	b.click("#pause")
	time.Sleep(pollInterval) // for a call that is under way
	s.chat("", "later", "direct").want(200)
	time.Sleep(2 * pollInterval)
	equal(t, "paused", b.listed(), "limited")
	b.click("#pause")
	b.see(requestRow("later"), "200")
}

func testLiveBodies(t *testing.T, open opener) {
	folder := t.TempDir()
	s := startWith(t, failingOver+"record: "+quote(folder))
	s.upstream.Queue(fakeupstream.Say(fakeupstream.Text(markup)))
	s.chat("", "saved", "smart").want(200)
	s.awaitRecording("", "saved")

	b := open(t, s.url+"/console#live")
	b.click(requestRow("saved") + " summary")
	b.see("[data-body=client-request]", "POST /v1/chat/completions", `"seed": 1`, "my prompt")
	b.see("[data-body=upstream-request]", "main was sent", "POST [its URL]/messages",
		`"model": "second"`, "my prompt", "set by the proxy")
	b.see("[data-body=upstream-reply]", "stop_reason", "onerror")
	b.see("[data-body=client-reply]", "finish_reason", "onerror")
	equal(t, "the requests are side by side", evaluate[bool](b, `((a, b) => a.top === b.top && a.right < b.left)(
		...[...document.querySelectorAll('.panes figure')].map((pane) => pane.getBoundingClientRect()))`), true)
	b.checkPage()

	b.click(".which input[value='0']")
	b.see("[data-body=upstream-request]", "down was sent", `"model": "first"`)
	b.see("[data-body=upstream-reply]", "no reply")

	check(t, os.Remove(filepath.Join(folder, s.recent("", "saved").get("recording").Str)))
	b = open(t, s.url+"/console#live")
	b.expectStatus(404)
	b.click(requestRow("saved") + " summary")
	b.see(".bodies", "not on disk", "Try again")
}

func testLiveKeys(t *testing.T, open opener) {
	s := startWith(t, failingOver+"store: ':memory:'\n")
	ann, bob := s.issue("ann", 0), s.issue("bob", 0)
	s.chat(bob, "bobs", "smart").want(200)
	b := open(t, s.url+"/console#live")
	b.signIn(ann)
	b.see("#live", "No requests yet")
	s.chat(ann, "anns", "smart").want(200)
	b.see(requestRow("anns"), "smart")
	equal(t, "rows", b.listed(), "anns")

	b.expectStatus(401)
	s.do("/console/api/rotate", ann, "{}").want(200)
	b.see("main", "Enter your key")
	equal(t, "rows without a key", b.listed(), "")
}

func testRunsAddress(t *testing.T, open opener) {
	const key = "triglot-ONEOFFKEYFORTHISRUN"
	s := startWith(t, failingOver+"keys: ["+key+"]\n")
	s.chat(key, "mine", "smart").want(200)
	b := open(t, s.url+"/console#live?key="+key)
	b.see(requestRow("mine"), "smart")
	equal(t, "the key stays in the address", strings.Contains(evaluate[string](b, `location.href`), key), false)
}
