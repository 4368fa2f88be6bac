package translate

import (
	"errors"
	"time"

	"github.com/triglot-proxy/triglot/translate/internal/heal/diagnose"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Error is a failure that can be told to a client of any format. Every error
// that this package returns is one.
type Error struct {
	Status  int    // the HTTP status
	Type    string // if empty it follows from Status, in each format's own words
	Code    string
	Param   string // the field at fault
	Message string

	// Verbatim is the upstream's own body, kept if the client speaks its format
	// and it needs no mending.
	Verbatim []byte

	Cause      Cause         // as read from an upstream's words; if empty it follows from Status, Type and Code
	RetryAfter time.Duration // a delay that the upstream gave in the body, or zero
}

// Cause is why a request failed, where that is not how it was written: "overflow", "quota",
// "rate_limit", "overload", "key", "filter" or "generation". Error has a method for each.
type Cause = model.Cause

func (e *Error) Error() string { return e.Message }

// orNil keeps a nil *Error from becoming an error that is not nil.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

// asModelError takes an error of any other type for an upstream that has broken off.
func asModelError(err error) *model.Error {
	if e, ok := errors.AsType[*Error](err); ok || err == nil {
		return (*model.Error)(e)
	}
	return model.Interrupted(err.Error())
}

// AppendBody appends the error in the client's envelope. A context overflow is
// restated in the words, or with the code, that make that format's agents compact.
func (e *Error) AppendBody(dst []byte, client Format) []byte {
	return codecs[client].Client.AppendError(dst, (*model.Error)(e))
}

// Quota reports whether the account is out of money or allowance, which no retry mends.
func (e *Error) Quota() bool { return (*model.Error)(e).Quota() }

// Overflow reports whether the request did not fit the model's context window.
func (e *Error) Overflow() bool { return (*model.Error)(e).Overflow() }

// RateLimited reports whether the key has met a limit on its pace.
func (e *Error) RateLimited() bool { return (*model.Error)(e).RateLimited() }

// Overloaded reports whether the server is too busy, for anyone.
func (e *Error) Overloaded() bool { return (*model.Error)(e).Overloaded() }

// KeyRefused reports whether the key is wrong, or may not do what was asked.
func (e *Error) KeyRefused() bool { return (*model.Error)(e).KeyRefused() }

// Filtered reports whether the prompt or the reply was refused for what it says.
func (e *Error) Filtered() bool { return (*model.Error)(e).Filtered() }

// GenerationFailed reports whether the server could not use what its model wrote.
func (e *Error) GenerationFailed() bool { return (*model.Error)(e).GenerationFailed() }

// BeyondSimplifying reports whether the failure has a Cause, so that a plainer request would fare no better.
func (e *Error) BeyondSimplifying() bool { return (*model.Error)(e).BeyondSimplifying() }

// MayBeRefusal reports whether the failure can be about how the request is
// written, so that a [Negotiation] is worth beginning.
func (e *Error) MayBeRefusal() bool { return diagnose.MayBeRefusal((*model.Error)(e)) || e.Overflow() }

// Retryable reports whether the same request may well succeed if it is sent again.
func (e *Error) Retryable() bool { return (*model.Error)(e).Retryable() }

// ReadError reads any provider's error body, or a gateway's HTML page, and
// blanks each secret in it. A status that would mislead a client is corrected:
// an overflow gets 400, and an overload that came as a 400 gets 503. One that is
// not an error becomes the one that the body implies, or else 502.
func ReadError(status int, body []byte, secrets ...string) *Error {
	return (*Error)(model.ReadError(status, jsonbuf.View(body), secrets))
}
