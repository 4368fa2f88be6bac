package messages

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// overflowWords are what Claude Code looks for before it compacts.
const overflowWords = "prompt is too long"

var errorTypes = map[int]string{
	401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error",
	409: "conflict_error", 413: "request_too_large", 429: "rate_limit_error", 504: "timeout_error",
	503: "overloaded_error", model.StatusOverloaded: "overloaded_error",
}

func errorType(e *model.Error) string {
	switch word, listed := errorTypes[e.Status]; {
	case listed:
		return word
	case e.Status >= 500:
		return "api_error"
	}
	return "invalid_request_error"
}

// streamErrorType gives a passing fault a type that Claude Code retries in mid-stream.
func streamErrorType(e *model.Error) string {
	switch {
	case !e.Retryable() || e.Status >= 500:
		return errorType(e)
	case e.Status == http.StatusTooManyRequests:
		return "overloaded_error"
	}
	return "api_error"
}

// AppendError appends an error body.
func AppendError(dst jsonbuf.Buf, e *model.Error) jsonbuf.Buf {
	return appendErrorOfType(dst, e, errorType(e))
}

func appendErrorOfType(dst jsonbuf.Buf, e *model.Error, kind string) jsonbuf.Buf {
	if gjson.GetBytes(e.Verbatim, "type").Str == "error" {
		return append(dst, e.Verbatim...)
	}
	dst = dst.Add(`{"type":"error","error":{"type":"`).Escape(kind).Add(`","message":"`)
	if e.Overflow() && !strings.Contains(e.Message, overflowWords) {
		dst = dst.Add(overflowWords, ": ")
	}
	dst = dst.Escape(e.Message).Add(`"`)
	if e.Code == model.NoThreadsCode || e.Code == model.ThreadNotFoundCode {
		dst = dst.Add(`,"details":{"error_code":"`).Escape(e.Code).Add(`"}`)
	}
	return dst.Add("}}")
}
