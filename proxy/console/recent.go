package console

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/internal/recording"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/recent"
	"github.com/triglot-proxy/triglot/proxy/internal/recorder"
	"github.com/triglot-proxy/triglot/proxy/internal/summary"
	"github.com/triglot-proxy/triglot/translate"
)

// Recent is the proxy's latest requests, as one caller may see them.
type Recent struct {
	List     *recent.List
	Viewer   recent.Viewer
	Open     bool               // the proxy needs no key
	Recorder *recorder.Recorder // nil unless requests are recorded
}

type recentPage struct {
	Requests  []recent.Entry `json:"requests"`
	Others    int            `json:"others"` // sent with other keys; told only where anyone is let in
	Recording bool           `json:"recording"`
}

// RecentRequests gives the caller's latest requests, newest first: those `after` a seq, or all.
func (r Request) RecentRequests() ([]byte, error) {
	after, err := r.number("after", 0, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	page := recentPage{Recording: r.Recent.Recorder != nil}
	page.Requests, page.Others = r.selectRecent(func(e *recent.Entry) bool { return e.Seq > uint64(after) })
	if !r.Recent.Open {
		page.Others = 0
	}
	return json.Marshal(page)
}

// RecentRequest gives the caller's latest request with the `id`.
func (r Request) RecentRequest() ([]byte, error) {
	id := strings.TrimSpace(r.Query.Get("id"))
	found, _ := r.selectRecent(func(e *recent.Entry) bool { return e.ID == id })
	if len(found) == 0 {
		return nil, notRecent()
	}
	return json.Marshal(found[0])
}

// maxShown is as much of a body as a page can lay out.
const maxShown = 2 << 20

// RecentBodies gives the recording of the caller's request with the `seq`, without what tells of the upstreams' set-up.
func (r Request) RecentBodies() ([]byte, error) {
	seq, err := r.number("seq", 0, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	found, _ := r.selectRecent(func(e *recent.Entry) bool { return e.Seq == uint64(seq) && e.Recording != "" })
	if len(found) == 0 || r.Recent.Recorder == nil {
		return nil, notRecent()
	}
	saved, err := r.Recent.Recorder.Read(found[0].Recording)
	if err != nil {
		const why = "its recording is not on disk: it has yet to be written, could not be, or has been deleted"
		return nil, &translate.Error{Status: http.StatusNotFound, Message: why}
	}
	saved.Summary = nil
	forPage(&saved.Client)
	for i := range saved.Attempts {
		forPage(&saved.Attempts[i])
	}
	return json.Marshal(saved)
}

func forPage(x *recording.Exchange) {
	x.Target = nil
	for _, m := range []*recording.Message{&x.Request, &x.Reply} {
		if body := m.Body(); len(body) > maxShown {
			m.Truncated = true
			m.SetBody(body[:maxShown])
		}
	}
}

func notRecent() error {
	return &translate.Error{Status: http.StatusNotFound, Message: "this key has no such request among the recent ones"}
}

func (r Request) selectRecent(match func(*recent.Entry) bool) (found []recent.Entry, hidden int) {
	found, hidden = r.Recent.List.Select(r.Recent.Viewer, match)
	if r.Key == nil {
		return found, hidden
	}
	for _, entry := range found {
		for i := range entry.Attempts {
			hideAddress(&entry.Attempts[i].Error)
		}
	}
	return found, hidden
}

// hideAddress cuts off the network's own words, which tell an issued key's holder where an upstream is.
func hideAddress(e *summary.Error) {
	if e.Kind == fault.Connection {
		e.Message, _, _ = strings.Cut(e.Message, ": ")
	}
}
