package model

import (
	"net/http"
	"strings"
	"time"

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

	Cause      Cause         // as read from an upstream's words; if empty it follows from Status, Type and Code
	RetryAfter time.Duration // a delay that the upstream gave in the body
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
	return &Error{
		Status: http.StatusUnprocessableEntity, Param: path, Message: undeserializable + "missing field `" + path + "`",
	}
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

// ThreadNotFoundCode is Anthropic's for a thread that it does not have.
const ThreadNotFoundCode = "thread_not_found"

// OverflowCode is what OpenAI's clients look for before they compact.
const OverflowCode = "context_length_exceeded"

// Overflow reports whether the request did not fit the context window.
func (e *Error) Overflow() bool { return e.cause() == CauseOverflow }

// Quota reports whether the account is out of money or allowance, which no retry mends.
func (e *Error) Quota() bool { return e.cause() == CauseQuota }

// RateLimited reports whether the key has met a limit on its pace.
func (e *Error) RateLimited() bool { return e.cause() == CauseRateLimit }

// Overloaded reports whether the server is too busy, for anyone.
func (e *Error) Overloaded() bool { return e.cause() == CauseOverload }

// KeyRefused reports whether the key is wrong, or may not do what was asked.
func (e *Error) KeyRefused() bool { return e.cause() == CauseKey }

// Filtered reports whether the prompt or the reply was refused for what it says.
func (e *Error) Filtered() bool { return e.cause() == CauseFilter }

// GenerationFailed reports whether the server could not use what its model wrote.
// The message then quotes the model, and says nothing about the request.
func (e *Error) GenerationFailed() bool { return e.cause() == CauseGeneration }

// BeyondSimplifying reports whether the failure has one of the causes above. None
// lies in how the request is written, so a plainer one would fare no better.
func (e *Error) BeyondSimplifying() bool { return e.cause() != "" }

// Retryable reports whether the same request may well succeed if it is sent again.
func (e *Error) Retryable() bool {
	switch e.cause() {
	case CauseOverload, CauseGeneration:
		return true
	case CauseRateLimit:
		return e.Status != http.StatusRequestEntityTooLarge // Groq: more than a whole minute's allowance
	case "":
		return e.Status >= http.StatusInternalServerError || e.Status == http.StatusRequestTimeout
	}
	return false
}

func (e *Error) cause() Cause {
	switch {
	case e.Code == OverflowCode:
		return CauseOverflow
	case e.Cause != "":
		return e.Cause
	}
	return causeOf(e.Status, []string{e.Code, e.Type}, "")
}
