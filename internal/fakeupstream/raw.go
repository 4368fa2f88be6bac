package fakeupstream

import (
	"io"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// A Responder answers one request that the server has accepted.
type Responder interface {
	Respond(w http.ResponseWriter, r *Request)
}

// Func is a function that is a [Responder].
type Func func(w http.ResponseWriter, r *Request)

// Respond calls f.
func (f Func) Respond(w http.ResponseWriter, r *Request) { f(w, r) }

// Raw is a reply given byte for byte, whatever the request asked for.
type Raw struct {
	Status int
	Header http.Header
	Writes []string // each is flushed, when there are several
}

// Respond writes the reply.
func (raw Raw) Respond(w http.ResponseWriter, _ *Request) {
	maps.Copy(w.Header(), raw.Header)
	w.WriteHeader(raw.Status)
	if len(raw.Writes) == 1 {
		_, _ = io.WriteString(w, raw.Writes[0]) // the client may have gone
		return
	}
	Send(w, raw.Writes...)
}

// With returns the reply with one more header.
func (raw Raw) With(name, value string) Raw {
	raw.Header = raw.Header.Clone()
	raw.Header.Set(name, value)
	return raw
}

// Send writes and flushes each piece, and reports whether the client took them all.
func Send(w http.ResponseWriter, pieces ...string) bool {
	for _, piece := range pieces {
		if _, err := io.WriteString(w, piece); err != nil {
			return false
		}
		if http.NewResponseController(w).Flush() != nil {
			return false
		}
	}
	return true
}

// JSON is a whole reply.
func JSON(status int, body string) Raw {
	return Raw{status, http.Header{"Content-Type": {"application/json"}}, []string{body}}
}

// Events is a stream of the frames.
func Events(frames ...string) Raw {
	return Raw{http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}}, frames}
}

// Data is a frame with no event line.
func Data(data string) string { return "data: " + data + "\n\n" }

// Event is a frame named by its JSON's type.
func Event(data string) string { return "event: " + gjson.Get(data, "type").Str + "\n" + Data(data) }

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
	429: "rate_limit_error", 529: "overloaded_error",
}

// Failure is an error in the format's envelope.
func Failure(format string, status int, message string) Raw {
	kind, known := errorTypes[status]
	switch {
	case format == wirecheck.Messages:
		if !known {
			kind = "api_error"
		}
		return JSON(status, encode(object{"type": "error", "error": object{"type": kind, "message": message}}))
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	case status != http.StatusTooManyRequests:
		kind = "invalid_request_error"
	}
	return JSON(status, encode(object{"error": object{"type": kind, "message": message, "param": nil, "code": nil}}))
}

// FailureFrames is how a server fault ends a stream whose start came from [Answer.Frames].
func FailureFrames(format, message string) []string {
	body := Failure(format, http.StatusInternalServerError, message).Writes[0]
	switch format {
	case wirecheck.Chat:
		return []string{Data(body)}
	case wirecheck.Messages:
		return []string{Event(body)}
	}
	response := responsesEnvelope(rendering{model: "fake"})
	response["status"], response["error"] = "failed", object{"code": "server_error", "message": message}
	return []string{
		event("error", object{"sequence_number": 1000, "code": "server_error", "message": message, "param": nil}),
		event("response.failed", object{"sequence_number": 1001, "response": response}),
	}
}
