package proxy

import (
	"net/http"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/store"
)

const embed = `{"model":"m","input":"some words to embed"}`

func TestEmbeddingsAreChargedWhereverTheirUsageIs(t *testing.T) {
	data := `"data":[{"embedding":[` + strings.Repeat("0.123,", 100_000) + `1]}]`
	for name, test := range map[string]struct {
		reply  string
		tokens int
	}{
		"last":           {"{" + data + `,"usage": {"prompt_tokens":9,"total_tokens":9}}`, 9},
		"first":          {`{"usage":{"prompt_tokens":9},` + data + "}", 9},
		"only the total": {`{"data":[],"usage":{"total_tokens":9}}`, 9},
		"none":           {`{"data":[],"model":"\"usage\":{\"prompt_tokens\":1}"}`, len(embed) / 4},
		"negative":       {`{"data":[],"usage":{"prompt_tokens":-5}}`, len(embed) / 4},
	} {
		t.Run(name, func(t *testing.T) {
			p := metered(t, testdb.SQLite(t), newMock(t, answering(200, test.reply)), "").fund(100)
			if a := p.ask("/v1/embeddings", embed).want(200); a.body != test.reply {
				t.Errorf("the reply changed: %.200s", a.body)
			}
			row := p.rows(1, 100)[0]
			if row.Cost != store.Money(test.tokens)*store.Unit || row.Usage.Estimated != (test.tokens != 9) ||
				row.Model != "m" || p.line(1)["input_tokens"] != int64(test.tokens) {
				t.Errorf("the row is %+v, and the log says %v", row, p.line(1))
			}
		})
	}
}

func TestEmbeddingsAreHeldToTheKey(t *testing.T) {
	up := newMock(t, answering(200, `{"usage":{"prompt_tokens":9}}`))
	r := metered(t, testdb.SQLite(t), up, "")
	p := r.fund(20)
	p.ask("/v1/embeddings", `{"model":"free","input":"x"}`).want(403, "no price")
	p.ask("/v1/embeddings", `{"model":"m","MODEL":"dear","input":"x"}`).want(403)
	p.ask("/v1/embeddings", `{"model":"m","input":[`+strings.Repeat("1,", 25)+`1]}`).want(429, "Quota exceeded")
	if up.calls() > 0 {
		t.Errorf("the upstream got %s", up.last().body)
	}
	unlimited := r.issue(store.KeySpec{Name: "bob"})
	unlimited.ask("/v1/embeddings", `{"model":"unlisted","input":"x"}`).want(200)
	if row := unlimited.rows(1, 0)[0]; row.Model != "unlisted" || row.Usage.Input != 9 {
		t.Errorf("the row is %+v", row)
	}
}

func TestEmbeddingsFailOverAndPayForWhatAnswered(t *testing.T) {
	for name, down := range map[string]http.HandlerFunc{
		"overloaded":   answering(503, "{}"),
		"inside a 200": answering(200, `{"error":{"message":"out of memory"}}`),
		"cut off": func(w http.ResponseWriter, r *http.Request) {
			answering(200, `{"data":[`, "Content-Length", "99")(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := newMock(t, down), newMock(t, answering(200, `{"usage":{"prompt_tokens":9}}`))
			p := start(t, parse(t, `
store: %q
upstreams: {a: {url: %q}, b: {url: %q}}
models:
  m:
    price: {input: 1000000, output: 0}
    targets: [{upstream: a}, {upstream: b, model: real, price: {input: 2000000, output: 0}}]`,
				testdb.SQLite(t), a.URL, b.URL)).fund(100)
			for range 2 {
				p.ask("/v1/embeddings", embed).want(200, "prompt_tokens")
			}
			row := p.rows(2, 100)[1]
			if a.calls() != 1 || !strings.Contains(b.last().body, `"real"`) || row.Upstream != "b" ||
				row.Cost != 18*store.Unit || p.line(1)["retries"] != int64(1) {
				t.Errorf("%d calls, the row %+v and the line %v", a.calls(), row, p.line(1))
			}
		})
	}
}

func TestEmbeddingsAreSentAgainWithARenewedToken(t *testing.T) {
	var up *mock
	up = newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if up.calls() == 1 {
			answering(401, `{"error":{"message":"expired"}}`)(w, r)
		} else {
			answering(200, `{"data":[{"embedding":[1]}]}`)(w, r)
		}
	})
	r := start(t, parse(t, "upstreams: {up: {url: %q, api_key_command: [sh, -c, 'echo token-$$$$']}}", up.URL))
	r.post("/v1/embeddings", `{"model":"e","input":"x"}`).want(200, "embedding")
}
