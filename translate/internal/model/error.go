package model

import (
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Error is a failure in no format's words. Its strings are plain text and borrow nothing.
type Error struct {
	Status   int
	Type     string
	Code     string
	Param    string
	Message  string
	Verbatim []byte
}

// StatusOverloaded is Anthropic's status for an overloaded server.
const StatusOverloaded = 529

// Refuse is a 400 that names a field.
func Refuse(field, why string) *Error {
	return &Error{Status: http.StatusBadRequest, Param: strings.Clone(field), Message: "`" + field + "` " + why}
}

const undeserializable = "Failed to deserialize the JSON body into the target type: "

// WrongType is the 422 for a value of another type than the one wanted.
func WrongType(v outline.Value, want string) *Error {
	path, place := v.Path(), "the body"
	if path != "" {
		place = path
	}
	return &Error{
		Status: http.StatusUnprocessableEntity, Param: strings.Clone(path),
		Message: undeserializable + place + ": expected " + want + ", found " + v.Kind().String(),
	}
}

// MissingField is the 422 for an object that lacks a member.
func MissingField(object outline.Value, name string) *Error {
	path := strings.TrimPrefix(object.Path()+"."+name, ".")
	return &Error{Status: http.StatusUnprocessableEntity, Param: path, Message: undeserializable + "missing field `" + path + "`"}
}

// Interrupted is a stream that broke off. On Messages, OpenCode goes by the
// wording to decide whether to retry.
func Interrupted(message string) *Error { return BadGateway(message + "; try again later") }

// BadGateway is a fault in what the upstream sent.
func BadGateway(message string) *Error {
	return &Error{Status: http.StatusBadGateway, Message: message}
}

// NoThreadsCode makes Anthropic's clients resend their whole history, without a thread.
const NoThreadsCode = "thread_unsupported_request"

// OverflowCode is what OpenAI's clients look for before they compact.
const OverflowCode = "context_length_exceeded"

var overflowWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join([]string{
		`prompt (is )?too long|input is too long`, // Anthropic, Bedrock, Ollama
		`exceeds? (the )?(available |model's |maximum )*context (window|size|length|limit)`,
		`context[ _](window|length|size)[ _](has been )?exceed`,
		`maximum (context|prompt) length|reduce the length of the messages|length of all messages is too long`,
		`(greater|longer) than the (model's )?context length|but the configured context size`,
		`input token count.*exceeds|prompt token count of \d+ exceeds`,                                     // Gemini, Copilot
		`input tokens exceed the configured limit`,                                                         // OpenAI
		`context length is only|longer than the maximum model length|max_tokens must be at least 1, got -`, // vLLM
		`input length.{0,24} exceeds the maximum allowed`,                                                  // SGLang
		"`inputs` tokens \\+ `max_new_tokens` must be",                                                     // Text Generation Inference
		`exceeded model token limit|range of input length should be|prompt exceeds max length`,             // Kimi, Alibaba, Z.ai
		`too large for model with \d+ maximum context`,                                                     // Mistral
	}, "|"))
})

// Overflow reports whether the request did not fit the context window.
func (e *Error) Overflow() bool {
	if e.Code == OverflowCode || e.Type == "exceed_context_size_error" || e.Type == "too_many_prompt_tokens" {
		return true
	}
	return e.Status != http.StatusTooManyRequests && overflowWords().MatchString(e.Message)
}

// Quota reports whether the account is out of money, which no retry mends.
func (e *Error) Quota() bool {
	return e.Status == http.StatusPaymentRequired || e.Type == "insufficient_quota" || e.Type == "billing_error" ||
		e.Code == "insufficient_quota" || e.Code == "credit_balance_exhausted" || strings.Contains(e.Code, "spend_limit")
}

// Passing reports whether the same request may well succeed if it is sent again.
func (e *Error) Passing() bool {
	return e.Status >= 500 || e.Status == http.StatusRequestTimeout ||
		e.Status == http.StatusTooManyRequests && !e.Quota() ||
		e.Code == "tool_use_failed" // Groq's word for a generation that went wrong
}
