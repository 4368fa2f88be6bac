package model

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

func saying(message string) string { return `{"error":{"message":` + strconv.Quote(message) + `}}` }

func TestCauses(t *testing.T) {
	for _, c := range []struct {
		status     int
		body       string
		cause      Cause
		wantStatus int
		retryable  bool
	}{
		{500, saying("Input length (9000) is larger than what the slot holds"), CauseOverflow, 400, false},
		{400, saying("input tokens (70001) exceed the deployment's maximum"), CauseOverflow, 400, false},
		{422, saying("`inputs` tokens + `max_new_tokens` must be <= 2048"), CauseOverflow, 400, false},
		{429, saying("Input tokens exceed your allowance for now"), CauseRateLimit, 429, true},
		{400, saying("max_tokens must be at most 4096"), "", 400, false},
		{400, saying(`Relay failed - {"error":{"message":"Your credit balance is too low"}}`), CauseQuota, 400, false},
		{429, `{"error":{"message":"no","code":"org_spend_limit_exceeded"}}`, CauseQuota, 429, false},
		{200, `{"base_resp":{"status_code":1008,"status_msg":"Insufficient balance."}}`, CauseQuota, 402, false},
		{429, `[{"error":{"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]`,
			CauseRateLimit, 429, true},
		{413, `{"error":{"message":"too large","code":"rate_limit_exceeded"}}`, CauseRateLimit, 413, false},
		{400, `{"detail":"All workers are overloaded"}`, CauseOverload, 503, true},
		{400, saying("API key not valid. Please pass a valid API key."), CauseKey, 400, false},
		{403, `<h1>Forbidden</h1>`, CauseKey, 403, false},
		{500, saying("input new_sensitive (1026)"), CauseFilter, 400, false},
		{400, `{"error":{"message":"x","innererror":{"code":"ResponsibleAIPolicyViolation"}}}`,
			CauseFilter, 400, false},
		{400, `{"error":{"code":"tool_use_failed","message":"prompt is too long"}}`, CauseGeneration, 502, true},
		{500, saying("boom"), "", 500, true},
		{200, `{"code":"503","msg":"later"}`, CauseOverload, 503, true},
		{200, `{"code":7,"msg":"no"}`, "", 502, true},

		// What the client wrote decides nothing.
		{400, saying("property 'overloaded' is unsupported"), "", 400, false},
		{400, saying("Unrecognized request argument supplied: insufficient balance"), "", 400, false},
		{400, saying("too many requests: Extra inputs are not permitted"), "", 400, false},
		{400, saying(`[{'msg': 'Field required', 'input': {'text': 'it\'s: prompt is too long'}}]`), "", 400, false},
		{422, `{"detail":[{"loc":["body","overloaded"],"msg":"bad","input":"rate limit exceeded"}]}`, "", 422, false},
		{404, saying("no such thing as overloaded"), "", 404, false},
	} {
		e := ReadError(c.status, c.body, nil)
		if e.cause() != c.cause || e.Status != c.wantStatus || e.Retryable() != c.retryable {
			t.Errorf("%d %s: cause %q, status %d, retryable %t", c.status, c.body, e.cause(), e.Status, e.Retryable())
		}
	}
}

func TestWordsSurviveAnyEnvelope(t *testing.T) {
	for body, want := range map[string]string{
		saying(saying(saying("deep"))):                          "deep",
		`[{"error":{"message":"one"}},{"message":"two"}]`:       "one; two",
		`{"statusCode":400,"error":"Bad","message":"why"}`:      "why: Bad",
		`{"message":{"detail":[{"loc":["a",0],"msg":"gone"}]}}`: "`a.0`: gone",
		`{"error":"[{\"path\":[1,\"b\"],\"message\":\"no\"}]"}`: "`1.b`: no",
		`{"success":false,"errors":[{"message":"edge"}]}`:       "edge",
		`{"choices":[{"error":{"message":"late"}}]}`:            "late",
		"\ufeff" + `{"Message":"capital"}`:                      "capital",
		`"bare"`:                                                "bare",
		"event:error\r\ndata:{\"message\":\"framed\"}\r\n\r\n":  "framed",
		`<HTML><TITLE lang=en>Tom &amp; Jerry</TITLE>`:          "the upstream answered with status 400: Tom & Jerry",
		`<style>p{}</style><h1>Down</h1><p>for now</p>`:         "the upstream answered with status 400: Down for now",
	} {
		if got := ReadError(400, body, nil).Message; got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`[{"error":{"message":"x","details":[{"retryDelay": "17s"}]}}]`:  17 * time.Second,
		saying(`wrapped: {"retryDelay": "3s"}`):                          3 * time.Second,
		`{"error":{"type":"usage_limit_reached","resets_in_seconds":9}}`: 9 * time.Second,
		saying("Please try again in 1m2.5s."):                            62500 * time.Millisecond,
		saying("Try again in 250ms"):                                     250 * time.Millisecond,
		saying("Please retry after 2 minutes."):                          2 * time.Minute,
		saying("Please retry after 2027-03-01."):                         0,
		saying("Try again in 99999999999999999999h"):                     0,
	} {
		if got := ReadError(429, body, nil).RetryAfter; got != want {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestIsErrorEnvelope(t *testing.T) {
	var doc outline.Doc
	for body, want := range map[string]bool{
		`{"error":"no"}`: true,
		`{"choices":[{}],"error":{"message":"no"}}`:         true,
		`{"choices":null,"base_resp":{"status_code":1002}}`: true,
		`{"code":9,"msg":"no","data":null}`:                 true,
		`{"success":false,"message":"no"}`:                  true,
		`{"object":"error"}`:                                true,
		`{"detail":"no"}`:                                   true,
		`{"choices":[{}],"base_resp":{"status_code":0}}`:    false,
		`{"choices":[{}],"error":{"code":0,"message":""}}`:  false,
		`{"choices":[{}],"code":1,"message":"fine"}`:        false,
		`{"choices":[],"code":0,"message":"Success"}`:       false,
		`{"status":"completed","error":null,"output":[]}`:   false,
		`{"type":"message_start","message":{"id":"m"}}`:     false,
		`{"type":"keepalive","message":"still here"}`:       false,
	} {
		root, _ := doc.Parse(body)
		var got bool
		if allocs := testing.AllocsPerRun(100, func() { got = IsErrorEnvelope(root) }); got != want || allocs > 0 {
			t.Errorf("%s: got %t with %v allocations", body, got, allocs)
		}
	}
}

// TestPublishedWordings reads a corpus of providers' error bodies, each with its meaning.
func TestPublishedWordings(t *testing.T) {
	dir := os.Getenv("TRIGLOT_TEST_FINDINGS")
	if dir == "" {
		t.Skip("TRIGLOT_TEST_FINDINGS is not set")
	}
	corpus, err := os.ReadFile(filepath.Join(dir, "wordings.json"))
	if err != nil || len(gjson.ParseBytes(corpus).Array()) == 0 {
		t.Fatal("no wordings: ", err)
	}
	for _, entry := range gjson.ParseBytes(corpus).Array() {
		e := ReadError(int(entry.Get("status").Int()), entry.Get("body").Raw, nil)
		var want Cause
		switch meaning := entry.Get("meaning").Str; {
		case meaning == "context overflow":
			want = CauseOverflow
		case meaning == "the output limit is too high" && strings.Contains(e.Message, "in the messages"):
			want = CauseOverflow // the two together; healing tries a lower limit first
		case strings.Contains(entry.Get("expected").Str, "no advice to retry"):
			want = CauseQuota
		case strings.HasPrefix(meaning, "a rate limit"):
			want = CauseRateLimit
		case meaning == "overload":
			want = CauseOverload
		case strings.HasPrefix(meaning, "a generation"):
			want = CauseGeneration
		}
		if e.cause() != want || strings.HasPrefix(e.Message, "the upstream answered") {
			t.Errorf("%s: %q is read as %q, want %q", entry.Get("provider"), e.Message, e.cause(), want)
		}
	}
}
