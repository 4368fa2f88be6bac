package model

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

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
	var found envelope
	message, size := found.readBody(body), maxErrorMessage
	words := message
	if message == "" {
		words = pageText(body)
		message, size = fmt.Sprintf("the upstream answered with status %d: %s", status, words), maxErrorPage
	}
	e := &Error{
		Message: tidy(strings.TrimSuffix(message, ": "), size, secrets),
		Type:    tidy(found.kind, maxErrorWord, secrets),
		Code:    tidy(found.code, maxErrorWord, secrets),
		Param:   tidy(found.param, maxErrorWord, secrets),
	}
	if !isErrorStatus(status) {
		status = cmp.Or(found.status, statusOfWord[e.Code], statusOfWord[e.Type])
	}
	e.Cause = causeOf(status, found.labels, ownWords(words))
	e.Status = statusFor(e.cause(), status)
	if e.Quota() || e.RateLimited() || e.Overloaded() {
		e.RetryAfter = retryDelay(body)
	}
	return e
}

func isErrorStatus(status int) bool { return 400 <= status && status <= 599 }

// statusFor corrects a status that would make a client do the wrong thing, such
// as give up on a busy server or retry a filtered prompt. Zero is none given.
func statusFor(cause Cause, status int) int {
	blamesRequest := status == 0 || status == http.StatusBadRequest
	switch {
	case cause == CauseOverflow, cause == CauseFilter && (status == 0 || status >= 500):
		return http.StatusBadRequest
	case cause == CauseOverload && blamesRequest:
		return http.StatusServiceUnavailable
	case cause == CauseGeneration && blamesRequest:
		return http.StatusBadGateway
	case cause == CauseRateLimit && blamesRequest:
		return http.StatusTooManyRequests
	case cause == CauseQuota && status == 0:
		return http.StatusPaymentRequired
	case cause == CauseKey && status == 0:
		return http.StatusUnauthorized
	}
	return cmp.Or(status, http.StatusBadGateway)
}

// delayWords finds Gemini's retryDelay, a ChatGPT plan's resets_in_seconds, and
// the sentences of OpenAI, Groq and Azure.
var delayWords = lazyPattern(`(?:retryDelay|resets_in_seconds|retry_after(?:_seconds)?|` +
	`(?:try again|retry) (?:in|after))[\\": ]{1,8}(\d[\d.hms]*)(?: (millisecond|second|minute|hour)|([-:]))?`)

var delayUnits = map[string]string{"": "s", "millisecond": "ms", "second": "s", "minute": "m", "hour": "h"}

func retryDelay(body string) time.Duration {
	found := delayWords().FindStringSubmatch(body[:min(len(body), maxErrorMessage)])
	if found == nil || found[3] != "" { // a date or a time of day
		return 0
	}
	amount := strings.TrimSuffix(found[1], ".")
	delay, err := time.ParseDuration(amount)
	if err != nil {
		delay, _ = time.ParseDuration(amount + delayUnits[strings.ToLower(found[2])]) // zero if it is no delay
	}
	return delay
}

var (
	pageTitle  = lazyPattern(`<title[^>]*>([^<]+)`)
	pageMarkup = lazyPattern(`(?s)<style.*?(</style>|$)|<script.*?(</script>|$)|</?[a-z!][^>]*>`)
)

// pageText is the gist of a body that is not an error envelope, such as a
// gateway's HTML page.
func pageText(body string) string {
	body = body[:min(len(body), maxErrorMessage)]
	if title := pageTitle().FindStringSubmatch(body); title != nil {
		body = html.UnescapeString(title[1])
	} else if strings.HasPrefix(strings.TrimSpace(body), "<") {
		body = html.UnescapeString(pageMarkup().ReplaceAllString(body, " "))
	}
	return strings.Join(strings.Fields(body), " ")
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
