package model

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// A Reader fills a Request from a client's JSON. It reads what the formats have in common, and each
// format's package does the rest.
type Reader struct {
	*Request
	Vocabularies []*Vocabulary // of all formats

	inResult bool
}

// Note records the use of something that the loss table lists.
func (r *Reader) Note(scope, name string) { r.Notes.Add(loss.Find(r.Source, scope, name), "") }

// Other records a field that the reader has no place for, so that the loss
// table decides. One that says nothing is no loss.
func (r *Reader) Other(scope, name string, v outline.Value) {
	if v.Empty() {
		return
	}
	if known := loss.Find(r.Source, scope, name); known != nil {
		r.Notes.Add(known, v.Raw())
	} else {
		r.Notes.AddUnknown(scope, name)
	}
}

// OtherTool records a kind of tool that the reader does not know. Agents offer
// hosted tools unasked, so an unlisted one is dropped.
func (r *Reader) OtherTool(kind string) {
	if known := loss.Find(r.Source, "tools", kind); known != nil {
		r.Notes.Add(known, "")
	} else {
		r.Notes.AddUnknown("tools", kind)
	}
}

// ReadLimit reads an output limit.
func (r *Reader) ReadLimit(v outline.Value) {
	// Of two limits the higher counts, so that a balance is reserved for either.
	if v.Given() && v.Int() > r.Limit {
		r.Limit, r.LimitField = v.Int(), v
	}
}

// ReadStops reads one stop sequence or a list of them.
func (r *Reader) ReadStops(v outline.Value) {
	if v.Text() != "" {
		r.Allowance.Spend(stopCost)
		r.Stops = append(jsonbuf.Roomy(r.Stops), v.Text())
	}
	for stop := range v.Elements() {
		if r.Expect(stop, outline.String) {
			r.ReadStops(stop)
		}
	}
}

// ReadCache reads a cache_control mark at any level.
func (r *Reader) ReadCache(v outline.Value) jsonbuf.Raw {
	if !r.Optional(v, outline.Object) {
		return ""
	}
	r.Notes.Add(loss.CacheMark.NameIn(r.Source), "")
	return v.Raw()
}
