package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const patience = time.Minute

// A tab is a page in Chromium. The test fails if anything reaches its console,
// where the browser also reports each breach of the content security policy.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	expected []string
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("CI needs chromium on PATH")
	}
	t.Skip("the console is not driven in a browser: there is no chromium on PATH")
	return ""
}

// browse starts a browser that lasts as long as the test, and returns a function that opens tabs in it.
func browse(t *testing.T) func(t *testing.T, url string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.IgnoreCertErrors) // for the TLS server that a test starts
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	browser, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	check(t, chromedp.Do(browser))

	return func(t *testing.T, url string) *tab {
		ctx, closeTab := chromedp.NewContext(browser)
		b := &tab{t: t, ctx: ctx}
		b.watchConsole(closeTab)
		b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
		return b
	}
}

func (b *tab) watchConsole(closeTab func()) {
	const last = "the test has ended"
	messages, done := chromedp.Console(b.ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil || m.Text == last {
				return
			}
			b.mu.Lock()
			said := func(text string) bool { return strings.Contains(m.Text, text) }
			// The playground may look a request up just before the proxy has listed it.
			early := said("status of 404") && strings.Contains(m.URL, "/api/recent/request?")
			if m.Type != "debug" && !early && !slices.ContainsFunc(b.expected, said) {
				b.t.Errorf("in the browser's console: %v", m)
			}
			b.mu.Unlock()
		}
	}()
	b.t.Cleanup(func() {
		defer closeTab()
		evaluate[bool](b, `(console.log(%s), true)`, last)
		<-done
	})
}

// expectStatus lets the browser log responses with an error status that the test is about to cause.
func (b *tab) expectStatus(status int) { b.expect(fmt.Sprint("status of ", status)) }

func (b *tab) expect(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, message)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func quote(text string) string {
	literal, _ := json.Marshal(text) // a string always encodes
	return string(literal)
}

// evaluate runs an expression in which each %s stands for one of the texts, as a string literal.
func evaluate[T any](b *tab, expression string, texts ...string) T {
	b.t.Helper()
	parts := strings.Split(expression, "%s")
	for i, text := range texts {
		parts[i] += quote(text)
	}
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](strings.Join(parts, "")))
	check(b.t, err)
	return value
}

func (b *tab) await(condition string, texts ...string) {
	b.t.Helper()
	for limit := time.Now().Add(patience); !evaluate[bool](b, "Boolean("+condition+")", texts...); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			b.t.Fatalf("gave up waiting for %s with %q. The page says:\n%s", condition, texts, b.text("body"))
		}
	}
}

// see waits until an element shows each of the texts.
func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(`document.querySelector(%s)?.innerText.includes(%s)`, selector, text)
	}
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `document.querySelector(%s).innerText`, selector)
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return evaluate[int](b, `document.querySelectorAll(%s).length`, selector)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// put replaces a control's value, as pasting or choosing does.
func (b *tab) put(selector, value string) {
	b.t.Helper()
	b.await(`document.querySelector(%s)`, selector)
	evaluate[bool](b, `((control) => {
		control.focus();
		control.value = %s;
		return ['input', 'change'].every((name) => control.dispatchEvent(new Event(name)));
	})(document.querySelector(%s))`, value, selector)
}

func (b *tab) press(keys string, options ...chromedp.KeyOption) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys, options...))
}

func (b *tab) visit(page string) {
	b.t.Helper()
	b.click("nav a[href='#" + page + "']")
	b.await(`document.querySelector('nav [aria-current]').hash === %s && document.querySelector('main').ariaBusy === 'false'`,
		"#"+page)
}

func (b *tab) signIn(key string) {
	b.t.Helper()
	b.put("#gate-key", key)
	b.press("\r")
}

// checkPage checks what must hold in every state of every page.
func (b *tab) checkPage() {
	b.t.Helper()
	equal(b.t, "elements made from text", b.count("#injected, body script"), 0)
	equal(b.t, "controls with no name", evaluate[string](b, `[...document.querySelectorAll('input, select, textarea, button, a')]
		.filter((control) => !control.labels?.length && !control.ariaLabel && !control.matches('a, button:not(:empty)'))
		.map((control) => control.outerHTML).join()`), "")
	b.do(chromedp.EmulateViewport(375, 700))
	equal(b.t, "width on a phone", evaluate[int](b, `Math.max(375, document.documentElement.scrollWidth)`), 375)
	b.do(chromedp.EmulateViewport(1280, 800))
}
