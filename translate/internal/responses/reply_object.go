package responses

import (
	"iter"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// object writes the response object, and the items in it.
type object struct {
	compactOnly bool           // it is the reply of the compaction endpoint
	echo        jsonbuf.Buf    // what it repeats of the request
	bulk        jsonbuf.Shared // what it repeats only at the end

	compactionType jsonbuf.Escaped

	stores  bool
	record  Record
	passed  passedPart
	scratch outline.Doc
}

// Record is a finished response, for whoever stores it.
type Record struct {
	ID      string
	ItemIDs []string
	// Response lacks Settings, the members that repeat the request's instructions and tools.
	// The memory of those is never reused.
	Response jsonbuf.Buf
	Settings jsonbuf.Shared
}

// passedPart is what the client has had of a response in the upstream's own bytes.
type passedPart struct {
	id     jsonbuf.Buf
	items  jsonbuf.Buf // the elements of its output
	count  int         // how many those are
	openID jsonbuf.Buf // of the item after them, if it has been announced
	pieces int         // how many of the reply's pieces they stand for
}

func (o *object) start(request *model.Request) {
	o.stores, o.compactOnly = request.Store, request.Operation == wire.Compact
	o.compactionType = compactionTypeFor(request)
	if o.compactOnly {
		o.echo = appendKeptMessages(o.echo, request.Root.Get("input"))
		return
	}
	o.echo = briefEchoes.append(o.echo, request.Root)
	o.bulk = shareBulk(request.Root)
}

func (o *object) reset() {
	o.scratch.Reset()
	o.forget()
	*o = object{echo: o.echo.Emptied(), record: o.record, passed: o.passed, scratch: o.scratch}
}

// forget lets go of all that has come from an upstream.
func (o *object) forget() {
	p := &o.passed
	*p = passedPart{id: p.id.Emptied(), items: p.items.Emptied(), openID: p.openID.Emptied()}
	o.record = Record{Response: o.record.Response.Emptied()}
}

// appendKeptMessages appends the messages that outlast a compaction, and leaves their array open.
func appendKeptMessages(dst jsonbuf.Buf, input outline.Value) jsonbuf.Buf {
	dst = dst.Add("[")
	for v := range input.Elements() {
		if role := v.Get("role").Name(); role != "" && role != "assistant" {
			dst = appendListed(dst.Comma(), v, "")
		}
	}
	return dst
}

func (o *object) appendID(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if len(o.passed.id) > 0 {
		return append(dst, o.passed.id...)
	}
	return dst.Add("resp_", r.ID)
}

// open leaves the response's output open.
func (o *object) open(dst jsonbuf.Buf, r *model.Reply, status jsonbuf.Escaped) jsonbuf.Buf {
	dst = o.appendID(dst.Add(`{"id":"`), r).Add(`","object":"response","created_at":`).Int(r.Created)
	return dst.Add(`,"status":"`, status, `","model":"`, r.Model, `","output":[`)
}

// closeUnfinished ends a response that has no usage, after its error member.
func (o *object) closeUnfinished(dst jsonbuf.Buf) jsonbuf.Buf {
	dst = append(dst.Add(`,"completed_at":null,"incomplete_details":null,"usage":null`), o.echo...)
	return dst.Raw(bulkyEchoes.absent).Add("}")
}

func statusOf(cutShort bool) jsonbuf.Escaped {
	if cutShort {
		return "incomplete"
	}
	return "completed"
}

var incompleteDetails = [...]jsonbuf.Escaped{
	model.StopEnd: "null", model.StopToolUse: "null", model.StopSequence: "null",
	model.StopLength: `{"reason":"max_output_tokens"}`, model.StopFiltered: `{"reason":"content_filter"}`,
}

func (o *object) appendFinished(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if o.compactOnly {
		return o.appendCompacted(dst, r)
	}
	start := len(dst)
	dst = o.appendItems(o.open(dst, r, statusOf(r.Stop.CutShort())), r, r.Pieces)
	dst = appendCompletedAt(dst.Add(`],"error":null`), r)
	dst = dst.Add(`,"incomplete_details":`, incompleteDetails[r.Stop], `,"usage":`)
	dst = append(openai.AppendUsage(dst, r.Usage, inputTokens, outputTokens), o.echo...)
	if o.stores {
		o.record.Response = append(o.record.Response[:0], dst[start:]...).Add("}")
		o.record.Settings = o.bulk
		o.recordIDs(r)
	}
	return dst.Raw(o.bulk.Raw()).Add("}")
}

func appendCompletedAt(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	if r.Stop.CutShort() {
		return dst.RawMember("completed_at", "null")
	}
	return dst.Key("completed_at").Int(int(time.Now().Unix()))
}

func (o *object) appendCompacted(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf {
	dst = dst.Add(`{"id":"resp_`, r.ID, `","object":"response.compaction","created_at":`).Int(r.Created)
	dst = dst.Add(`,"output":`).Raw(o.echo.AsRaw())
	for i := range r.Pieces {
		if p := &r.Pieces[i]; p.Kind == model.Compaction {
			dst = o.appendItem(dst.Comma(), r, p, 0, true)
		}
	}
	return openai.AppendUsage(dst.Add(`],"usage":`), r.Usage, inputTokens, outputTokens).Add("}")
}

// unpassed yields each piece that no passed item stands for, with its number in the output.
func (o *object) unpassed(pieces []model.Piece) iter.Seq2[int, *model.Piece] {
	return func(yield func(int, *model.Piece) bool) {
		for i := o.passed.pieces; i < len(pieces) && yield(o.passed.count+i-o.passed.pieces, &pieces[i]); {
			i++
		}
	}
}

func (o *object) appendItems(dst jsonbuf.Buf, r *model.Reply, pieces []model.Piece) jsonbuf.Buf {
	dst = dst.Compact(o.passed.items.AsRaw())
	for number, p := range o.unpassed(pieces) {
		dst = o.appendItem(dst.Comma(), r, p, number, true)
	}
	return dst
}

func (o *object) recordIDs(r *model.Reply) {
	const idSize = 40
	arena := jsonbuf.Arena{Buf: make([]byte, 0, idSize*(1+len(r.Pieces)))}
	o.record.ID = jsonbuf.Decoded(arena.Keep(o.appendID(arena.Buf, r)))
	o.record.ItemIDs = slices.Grow(o.record.ItemIDs, len(r.Pieces))
	for number, p := range o.unpassed(r.Pieces) {
		id := arena.Keep(o.appendItemID(arena.Buf, r, p, number))
		o.record.ItemIDs = append(o.record.ItemIDs, jsonbuf.Decoded(id))
	}
}

var (
	idPrefixes = [...]jsonbuf.Escaped{
		model.Text: "msg_", model.Refusal: "msg_", model.Reasoning: "rs_",
		model.Compaction: "cmp_", model.Search: "ws_",
	}
	callIDPrefixes = [...]jsonbuf.Escaped{model.Function: "fc_", model.Freeform: "ctc_", model.ToolSearch: "tsc_"}
)

func (o *object) appendItemID(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, number int) jsonbuf.Buf {
	switch {
	case len(o.passed.openID) > 0 && number == o.passed.count:
		return append(dst, o.passed.openID...)
	case p.Kind == model.Call:
		return dst.Add(callIDPrefixes[p.Tool], r.ID).Int(number)
	}
	return dst.Add(idPrefixes[p.Kind], r.ID).Int(number)
}

// appendItem appends a piece as an item: whole, or empty as it is announced.
func (o *object) appendItem(dst jsonbuf.Buf, r *model.Reply, p *model.Piece, number int, whole bool) jsonbuf.Buf {
	dst = o.appendItemID(dst.Add(`{"id":"`), r, p, number).Add(`","type":"`)
	return o.appendItemBody(dst, p, whole).Add("}")
}
