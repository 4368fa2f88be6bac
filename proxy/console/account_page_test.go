package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

func stored(location string) string { return fmt.Sprintf("%sstore: %q\n", published, location) }

func (s *site) set(name string, edit func(*store.KeySpec)) {
	s.t.Helper()
	_, err := s.ledger.SetKey(name, edit)
	check(s.t, err)
}

func testUsage(t *testing.T, open opener) {
	testdb.Each(t, func(t *testing.T, location string) { walkThroughAccount(t, open, location) })
}

func walkThroughAccount(t *testing.T, open opener, location string) {
	const name = "<b id=injected>ada"
	s := start(t, "chat", stored(location))
	key := s.issue(name, 25)
	s.issue("bob", 1)
	s.do("/v1/chat/completions", key, question, "X-Request-Id", markup).want(http.StatusOK)

	b := open(t, s.front(nil)+"/console#usage")
	b.expectStatus(http.StatusUnauthorized)
	b.signIn("wrong")
	b.see(".problem", "Invalid API key")
	b.checkPage()
	b.signIn(" " + key + " ")
	b.see("#key", name)
	b.see("#balance", "9.74977")
	b.see("#spent", "0.25023", "26 requests")
	b.see("tbody tr", markup, "smart", "up", "completed", "0.00023")
	b.checkPage()

	b.choose("days", "7")
	b.see("#spent", "7 days")
	equal(t, "bars", b.count(".bars div"), 7)
	b.do(chromedp.Focus(chromedp.CSS(".bars")))
	b.press(kb.Home)
	b.see(".readout", "0.00 for 0 requests")

	b.click("#older")
	b.see("tbody tr", name+"-6")
	equal(t, "rows of the last page", b.count("#requests tbody tr"), 6)
	for id, want := range map[string]string{name + "-17": "1,200", "bob-1": "No such request"} {
		b.put("#request-id", id)
		b.press("\r")
		b.see("#requests > div", id, want)
	}

	b.click("#rotate")
	b.click("#confirm-rotate")
	b.see("#new-key", "sk-triglot-")
	s.do("/v1/models", key, "").want(http.StatusUnauthorized)
	s.do("/v1/models", b.text("#new-key"), "").want(http.StatusOK)
	b.click("#saved")
	b.do(chromedp.Reload())
	b.see("#balance", "9.74977")

	check(t, s.ledger.Revoke(name))
	b.visit("models")
	b.see("main", "rotated or revoked")
	b.signIn(s.issue("new", 0))
	b.see("tbody", "smart")
	b.click("nav a[href='#usage']")
	b.see("main", "Nothing spent", "No requests yet")
}

// The changes are made through another replica than the page's.
func testCurrentFigures(t *testing.T, open opener) {
	testdb.Each(t, func(t *testing.T, location string) {
		s, other := start(t, "chat", stored(location)), start(t, "chat", stored(location))
		key := s.issue("ada", 25)
		b := open(t, s.url+"/console#usage")
		b.signIn(key)
		b.see("#position", "6 to 25 of 25")

		other.do("/v1/chat/completions", key, question, "X-Request-Id", "fresh").want(http.StatusOK)
		b.see("#requests", "fresh")
		equal(t, "the balance above the new row", b.text("#balance .figure"), "9.74977")
		for _, amount := range []store.Money{50 * store.Unit, -45 * store.Unit} {
			_, err := other.ledger.TopUp("ada", amount)
			check(t, err)
		}
		other.set("ada", func(spec *store.KeySpec) {
			spec.Monthly, spec.Expires = new(3*store.Unit), time.Date(2999, 6, 15, 0, 0, 0, 0, time.UTC)
		})
		b.see("#balance", "14.74977")
		b.see("#top-ups tbody tr", "correction", "-45.00")
		b.see("#top-ups", "50.00", "10.00")
		b.see("#monthly", "2.", "Of 3.00")
		b.see("#rate", "until Jun", "2999")
		b.checkPage()

		b.click("#older")
		b.see("#position", "1 to 6 of 26")
		other.charge(key, 27, 60)
		for _, rows := range []string{"7 to 26 of 60", "27 to 46 of 60", "41 to 60 of 60"} {
			b.click("#newer")
			b.see("#position", rows)
		}
		equal(t, "buttons at their end", b.count("#newer[aria-disabled=true]"), 1)
	})
}

func testRefusals(t *testing.T, open opener) {
	s := start(t, "chat", accounts)
	key, other := s.issue("ada", 0), s.issue("bob", 0)
	dear := strings.Replace(question, `"max_tokens":50`, `"max_tokens":100000,"n":8`, 1)
	s.do("/v1/chat/completions", other, dear, "X-Request-Id", "bobs").want(http.StatusTooManyRequests)
	b := open(t, s.url+"/console#usage")
	b.signIn(key)
	b.see("#balance", "10.00")

	s.do("/v1/chat/completions", key, dear, "X-Request-Id", markup).want(http.StatusTooManyRequests)
	b.see("#refusals", markup, "429", "this request needs 20.0", "10.00 left")
	equal(t, "refusals", b.count("#refusals tbody tr"), 1)
	b.see("#balance", "needed more")
	for id, want := range map[string]string{markup: "Quota exceeded", "bobs": "No such request"} {
		b.put("#request-id", id)
		b.press("\r")
		b.see("#requests > div", id, want)
	}
	b.checkPage()
}

func testLostKey(t *testing.T, open opener) {
	s := start(t, "chat", accounts)
	key := s.issue("ada", 1)
	b := open(t, s.url+"/console")
	b.expectStatus(http.StatusUnauthorized)
	b.signIn(key)

	s.upstream.Queue(fakeupstream.Failure("chat", http.StatusUnauthorized, "not the proxy's key"))
	b.click("#send")
	b.see("#reply", "Status 401") // which is no reason to forget the user's

	s.set("ada", func(spec *store.KeySpec) { spec.Expires = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC) })
	evaluate[bool](b, `(document.querySelector('#send')?.click(), true)`) // unless the page has noticed by itself
	b.see(".gate", "expired at 2020-01-02T03:04:05Z")
	s.set("ada", func(spec *store.KeySpec) { spec.Expires = time.Time{} })
	b.signIn(key)
	b.see("#reply", "No reply yet")

	b.visit("usage")
	b.click("#rotate")
	key, err := s.ledger.Rotate("ada")
	check(t, err)
	b.see(".gate", "rotated or revoked")
	b.await(`!document.querySelector('#balance, dialog, #key:not([hidden])')`)

	b.signIn(key)
	b.see("#balance", "9.99")
	b.visit("models") // which makes no calls of its own
	check(t, s.ledger.Revoke("ada"))
	b.see(".gate", "rotated or revoked")
}

func testRotation(t *testing.T, open opener) {
	s := start(t, "chat", accounts)
	old := s.issue("ada", 0)
	var goesDown, down atomic.Bool
	front := s.front(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case strings.HasSuffix(r.URL.Path, "/rotate"):
			down.Store(goesDown.Load())
			next.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		default:
			next.ServeHTTP(w, r)
		}
	})
	b := open(t, front+"/console#usage")
	b.expectStatus(http.StatusBadGateway)
	b.expectStatus(http.StatusUnauthorized)
	b.signIn(old)
	newKey := func() string {
		b.see("#new-key", "sk-triglot-")
		secret := b.text("#new-key")
		s.do("/v1/models", old, "").want(http.StatusUnauthorized)
		s.do("/v1/models", secret, "").want(http.StatusOK)
		return secret
	}

	b.click("#rotate")
	b.click("#confirm-rotate")
	first := newKey()
	for range 3 {
		b.press(kb.Escape)
		b.see("dialog[open]", "Have you saved it?", first)
	}
	b.checkPage()
	b.do(chromedp.Reload())
	b.see("#new-key", first)
	b.click("#saved")
	b.await(`!document.querySelector('dialog')`)

	old = first
	goesDown.Store(true)
	b.click("#rotate")
	b.click("#confirm-rotate")
	b.see("dialog", "not known whether", "sk-triglot-")
	b.see("#stale", "out of date")
	shown := b.text("dialog .secret")
	down.Store(false)
	equal(t, "the key once the proxy is back", newKey(), shown)
	b.click("#saved")
	b.await(`document.querySelector('#balance') && !document.querySelector('#stale .failure')`)
}

// The demo lets anyone in, and has a key too.
func testMistypedKey(t *testing.T, open opener) {
	s := serve(t, fakeupstream.Start(t, "chat"), "chat", accounts, func(cfg *config.Config) { cfg.AllowAnonymous = true })
	key := s.issue("sample", 0)
	s.do("/v1/models", "any-other", "").want(http.StatusOK)
	b := open(t, s.url+"/console#usage")
	b.expectStatus(http.StatusUnauthorized)
	for typed, want := range map[string]string{key[:len(key)-1]: "Invalid API key", key[1:]: "did not issue"} {
		b.signIn(typed)
		b.see(".problem", want)
	}
	b.signIn(key)
	b.see("#balance", "10.00")
}
