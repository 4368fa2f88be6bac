// Package translate converts requests, replies, streams and errors among OpenAI
// Chat Completions, Anthropic Messages and OpenAI Responses. It does no I/O.
//
// [ParseRequest] reads a client's request. [Request.Translate] writes the
// upstream's and returns an [Exchange], which says what could not be carried
// and turns the upstream's reply into the client's.
//
// Functions that produce bytes append to a buffer that the caller owns. A
// Request or an Exchange is for one goroutine at a time.
package translate
