package discover

import (
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// A Question is one request about a server, which generates nothing.
type Question struct {
	Path, Query string
	FromRoot    bool   // the path is beside the base URL's /v1, and not below it
	Body        []byte // nil for a GET
}

// A Fetch returns the body of the answer. A status other than 2xx is a failure.
type Fetch func(Question) ([]byte, *fault.Failure)

// A questioner asks one server until it fails.
type questioner struct {
	fetch   Fetch
	server  *Server
	failure *fault.Failure
	status  int // of the latest refusal
}

// ask returns nothing if the server has no such endpoint, or has failed.
func (q *questioner) ask(question Question) gjson.Result {
	if q.failure != nil {
		return gjson.Result{}
	}
	body, failure := q.fetch(question)
	if failure == nil {
		return gjson.ParseBytes(body)
	}
	q.status = failure.UpstreamStatus
	if !lacksEndpoint(failure) {
		q.failure = failure
	}
	return gjson.Result{}
}

func (q *questioner) get(pathFromRoot string) gjson.Result {
	return q.ask(Question{Path: pathFromRoot, FromRoot: true})
}

// getOptional is for what a gateway in front of the server may well forbid.
func (q *questioner) getOptional(pathFromRoot string) gjson.Result {
	before := q.failure
	answer := q.get(pathFromRoot)
	if q.failure.Is(fault.Upstream) {
		q.failure = before
	}
	return answer
}

func lacksEndpoint(f *fault.Failure) bool {
	status := f.UpstreamStatus
	unwilling := f.KeyRefused() || f.RateLimited() || f.Quota()
	return f.Is(fault.Upstream) && !unwilling &&
		(status < http.StatusInternalServerError || status == http.StatusNotImplemented)
}

// flag reads a boolean that may be absent.
func flag(value gjson.Result) Ability {
	switch value.Type {
	case gjson.True:
		return Has
	case gjson.False:
		return Lacks
	}
	return Unsaid
}

// among looks for any of the words in a list that may be absent or empty.
func among(list gjson.Result, words ...string) Ability {
	if !list.IsArray() || !list.Get("0").Exists() {
		return Unsaid
	}
	for _, item := range list.Array() {
		if slices.Contains(words, item.Str) {
			return Has
		}
	}
	return Lacks
}

func count(value gjson.Result) int { return int(min(max(value.Int(), 0), 1<<30)) }
