package model

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

const (
	maxErrorMessage = 4096
	maxErrorPage    = 200
	maxErrorWord    = 128
)

// statusOfWord gives a status to an error that came with none, inside a 200.
var statusOfWord = map[string]int{
	"invalid_request_error": 400, "invalid_prompt": 400, "authentication_error": 401, "invalid_api_key": 401,
	"billing_error": 402, "permission_error": 403, "not_found_error": 404, "model_not_found": 404,
	"request_too_large": 413, "rate_limit_error": 429, "rate_limit_exceeded": 429, "slow_down": 429,
	"insufficient_quota": 429, "api_error": 500, "server_error": 500, "server_is_overloaded": 503,
	"timeout_error": 504, "overloaded_error": StatusOverloaded,
}

// ReadError reads any provider's error body. They agree on so little that one
// lenient reader serves all formats. Each secret is blanked.
func ReadError(status int, body string, secrets []string) *Error {
	e := &Error{Status: status}
	var doc outline.Doc
	if _, invalid := doc.Parse(body); invalid == nil { // gjson is safe only on checked input
		e.readFields(gjson.Parse(body))
	}
	size := maxErrorMessage
	if e.Message == "" {
		e.Message, size = fmt.Sprintf("the upstream answered with status %d: %s", status, pageText(body)), maxErrorPage
	}
	e.Message = tidy(strings.TrimSuffix(e.Message, ": "), size, secrets)
	e.Type, e.Code, e.Param = tidy(e.Type, maxErrorWord, secrets), tidy(e.Code, maxErrorWord, secrets), tidy(e.Param, maxErrorWord, secrets)
	if e.Status < 400 || e.Status > 599 {
		e.Status = cmp.Or(statusOfWord[e.Code], statusOfWord[e.Type], http.StatusBadGateway)
	}
	if e.Overflow() {
		e.Status = http.StatusBadRequest
	}
	return e
}

func (e *Error) readFields(root gjson.Result) {
	if root.IsArray() { // Gemini
		root = root.Get("0")
	}
	inner := root
	for _, path := range [...]string{"error", "response.error", "choices.0.error"} {
		if found := root.Get(path); found.IsObject() {
			inner = found
			break
		}
	}
	for _, text := range [...]gjson.Result{inner.Get("message"), root.Get("error"), inner.Get("detail")} {
		if e.Message == "" && text.Type != gjson.Null {
			e.Message = text.String()
		}
	}
	if cause := inner.Get("metadata.raw"); cause.Exists() { // OpenRouter
		e.Message += ": " + cause.String()
	}
	if e.Type = inner.Get("type").Str; e.Type == "error" || strings.HasPrefix(e.Type, "response.") {
		e.Type = ""
	}
	code := inner.Get("code")
	e.Code, e.Param = cmp.Or(code.Str, inner.Get("details.error_code").Str), inner.Get("param").Str
	if e.Status < 400 {
		e.Status = int(cmp.Or(code.Num, inner.Get("status_code").Num))
	}
}

// pageText is the gist of a body that is not an error envelope, such as a
// gateway's HTML page.
func pageText(body string) string {
	if _, rest, ok := strings.Cut(body, "<title>"); ok {
		body, _, _ = strings.Cut(rest, "</title>")
	}
	return strings.Join(strings.Fields(body[:min(len(body), maxErrorMessage)]), " ")
}

// tidy blanks before it cuts, so that no cut leaves half of a secret.
func tidy(text string, size int, secrets []string) string {
	for _, secret := range secrets {
		text = blank(text, secret)
	}
	if len(text) > size {
		text = text[:size] + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}

// blank takes a short secret only as a whole word. It is likely a placeholder
// such as "x", and the words that hold it are what an overflow is known by.
func blank(text, secret string) string {
	const shortestKey = 8
	switch {
	case secret == "" || !strings.Contains(text, secret):
		return text
	case len(secret) >= shortestKey:
		return strings.ReplaceAll(text, secret, "[redacted]")
	}
	word := regexp.MustCompile(`\w*` + regexp.QuoteMeta(strings.ToValidUTF8(secret, "")) + `\w*`)
	return word.ReplaceAllStringFunc(text, func(found string) string {
		if found == secret {
			return "[redacted]"
		}
		return found
	})
}

// KeepVerbatim lets a client of the upstream's own format have the body that e
// was read from, with any fields of its own, if it needs no mending.
func (e *Error) KeepVerbatim(body string, secrets []string) {
	var doc outline.Doc
	root, _ := doc.Parse(body)
	inner := root.Get("error")
	if inner.Get("type").Text() == "" || inner.Get("message").Name() != e.Message || e.Overflow() {
		return
	}
	unslashed := strings.ReplaceAll(body, `\/`, "/")
	if !slices.ContainsFunc(secrets, func(s string) bool { return s != "" && strings.Contains(unslashed, s) }) {
		e.Verbatim = jsonbuf.Buf(nil).Compact(root.Raw())
	}
}
