package translate

import (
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
}

func (e *Error) Error() string { return e.Message }

// AppendBody appends the error in the client's envelope. A context overflow is
// restated in the words, or with the code, that make that format's agents compact.
func (e *Error) AppendBody(dst []byte, client Format) []byte {
	return codecs[client].appendError(dst, (*model.Error)(e))
}

// Quota reports whether the account is out of money, which no retry mends.
func (e *Error) Quota() bool { return (*model.Error)(e).Quota() }

// Overflow reports whether the request did not fit the model's context window.
func (e *Error) Overflow() bool { return (*model.Error)(e).Overflow() }

// ReadError reads any provider's error body, or a gateway's HTML page, and
// blanks each secret in it. An overflow gets status 400, and a status that is
// not an error becomes the one that the body implies, or else 502.
func ReadError(status int, body []byte, secrets ...string) *Error {
	return (*Error)(model.ReadError(status, jsonbuf.View(body), secrets))
}
