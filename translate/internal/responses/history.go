package responses

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Stored is a turn that the proxy keeps: its own input and its output, as arrays of items.
type Stored struct {
	ID            string
	Input, Output jsonbuf.Raw
	outlines      *Outlines
}

// Outlines save a turn from being scanned again by every request that continues it.
type Outlines struct {
	input, output          outline.Saved
	outputStart, outputEnd int // in the response
}

// Size is the memory that the outlines take.
func (o *Outlines) Size() int { return int(unsafe.Sizeof(*o)) + o.input.Size() + o.output.Size() }

// Outline reads a turn ahead of time.
func Outline(input, response jsonbuf.Raw) *Outlines {
	var scratch outline.Doc
	output := gjson.Get(string(response), "output")
	return &Outlines{
		outline.Save(input, &scratch), outline.Save(jsonbuf.Raw(output.Raw), &scratch),
		output.Index, output.Index + len(output.Raw),
	}
}

// NewStored finds a response's items, and leaves the checking to whoever reads them.
func NewStored(id string, input, response jsonbuf.Raw, outlines *Outlines) Stored {
	if outlines != nil {
		return Stored{id, input, response[outlines.outputStart:outlines.outputEnd], outlines}
	}
	return Stored{id, input, jsonbuf.Raw(gjson.Get(string(response), "output").Raw), &noOutlines}
}

var noOutlines Outlines

// History reads stored turns.
type History struct{ input, output outline.Doc }

// NewHistory returns a History whose outlines count against a request's allowance.
func NewHistory(room *allowance.Allowance) *History {
	return &History{input: outline.Doc{Allowance: room}, output: outline.Doc{Allowance: room}}
}

// items yields a turn's input, and then its output if asked. Each item is valid
// until the next turn is read.
func (h *History) items(turn Stored, withOutput bool) iter.Seq[outline.Value] {
	return func(yield func(outline.Value) bool) {
		list, _ := h.input.Parse(string(turn.Input))
		for v := range list.Elements() {
			if !yield(v) {
				return
			}
		}
		if withOutput {
			output, _ := h.output.Parse(string(turn.Output))
			output.Elements()(yield)
		}
	}
}

// AppendInput appends a request's input as an array of items. A reference is
// replaced by the item that it names, if that is among those given.
func AppendInput(dst jsonbuf.Buf, input outline.Value, referenced map[string]jsonbuf.Raw) (jsonbuf.Buf, *model.Error) {
	switch {
	case input.Kind() == outline.String:
		dst = dst.Add(`[{"type":"message","role":"user","content":`)
		return dst.Add(`[{"type":"input_text","text":"`, input.Text(), `"}]}]`), nil
	case input.Given() && referenced == nil:
		return dst.Raw(input.Raw()), nil
	}
	dst = dst.Add("[")
	for v := range input.Elements() {
		var it item
		raw := v.Raw()
		it.read(v)
		if it.isReference() {
			raw = referenced[it.id.Name()]
			if raw == "" {
				return nil, ItemNotFound(it.id.Name())
			}
		}
		dst = dst.Comma().Raw(raw)
	}
	return dst.Add("]"), nil
}

// ItemNotFound is the error for a reference to an item that is not stored.
func ItemNotFound(id string) *model.Error {
	return &model.Error{
		Status: http.StatusNotFound, Code: "item_not_found", Param: "input",
		Message: "The item_reference '" + Quotable(id) + "' was not found. " +
			"Items are kept only for responses made with store on, and only for a time.",
	}
}

// Quotable cuts an id to a size that is fit for a message.
func Quotable(id string) string { return strings.ToValidUTF8(id[:min(len(id), 128)], "") }

// ByID finds the items with the given ids in some turns. One that is not there is "".
func (h *History) ByID(turns iter.Seq[Stored], ids []string) map[string]jsonbuf.Raw {
	found, seen := map[string]jsonbuf.Raw{}, map[string]bool{}
	for _, id := range ids {
		found[id] = ""
	}
	delete(found, "")
	for turn := range turns {
		if seen[turn.ID] {
			continue
		}
		seen[turn.ID] = true
		for v := range h.items(turn, true) {
			id := v.Get("id").Name()
			if _, wanted := found[id]; wanted {
				found[id] = v.Raw()
			}
		}
	}
	return found
}

// Resume makes a request whose input is all of a chain's items and then its own, in dst and in doc, which
// may be the request's. The Value is missing if only parsing the text can tell whether it is valid.
func (h *History) Resume(
	dst jsonbuf.Buf, doc *outline.Doc, request outline.Value, chain iter.Seq[Stored], ownInput jsonbuf.Raw,
) (outline.Value, jsonbuf.Buf) {
	dst = dst.Add("{")
	for name, v := range request.Members() {
		if name != "input" {
			dst = dst.Key(v.Key().Text()).Raw(v.Raw())
		}
	}
	input := doc.Join(dst.Key("input").Add("[]}"), &h.input)
	for turn := range chain {
		input.Add(turn.Input, turn.outlines.input)
		input.Add(turn.Output, turn.outlines.output)
	}
	input.Add(ownInput, outline.Saved{})
	return input.End()
}

type listed struct {
	id  jsonbuf.Escaped
	raw jsonbuf.Raw
}

// given yields all that the last turn of a chain was given, oldest first.
func (h *History) given(chain []Stored) iter.Seq[listed] {
	return func(yield func(listed) bool) {
		for i, turn := range chain {
			number := 0
			for v := range h.items(turn, i < len(chain)-1) {
				id := v.Get("id").Text()
				if id == "" {
					id = jsonbuf.Encoded("msg_" + strings.TrimPrefix(turn.ID, "resp_") + "i" + strconv.Itoa(number))
				}
				if !yield(listed{id, v.Raw()}) {
					return
				}
				number++
			}
		}
	}
}

// following returns up to count of the items that come after an id, or from the start if that is "".
func following(items iter.Seq[listed], after jsonbuf.Escaped, count int) (page []listed) {
	found := after == ""
	for it := range items {
		if found && len(page) < count {
			page = append(page, it)
		}
		found = found || it.id == after
	}
	return page
}

// preceding is following, for the items in reverse.
func preceding(items iter.Seq[listed], after jsonbuf.Escaped, count int) (page []listed) {
	found := after == ""
	for it := range items {
		if it.id == after {
			found = true
			break
		}
		page = append(page[max(0, len(page)-count+1):], it)
	}
	if !found {
		return nil
	}
	slices.Reverse(page)
	return page
}

// AppendInputItems appends one page of all that the last turn of a chain was given.
func (h *History) AppendInputItems(
	dst jsonbuf.Buf, chain []Stored, after string, limit int, ascending bool,
) jsonbuf.Buf {
	pick := preceding
	if ascending {
		pick = following
	}
	all := pick(h.given(chain), jsonbuf.Encoded(after), max(0, limit)+1) // one more shows that there are more
	page := all[:max(0, min(limit, len(all)))]
	var firstID, lastID jsonbuf.Escaped
	dst = dst.Add(`{"object":"list","data":[`)
	for _, it := range page {
		v, _ := h.input.Parse(string(it.raw))
		dst, firstID, lastID = appendListed(dst.Comma(), v, it.id), page[0].id, it.id
	}
	dst = dst.Add(`],"first_id":`).StringOrNull(firstID).Key("last_id").StringOrNull(lastID)
	return dst.Key("has_more").Bool(len(page) < len(all)).Add("}")
}

// appendListed appends an item in the full form that SDKs expect back, where
// the client may have sent a short one.
func appendListed(dst jsonbuf.Buf, v outline.Value, id jsonbuf.Escaped) jsonbuf.Buf {
	dst = dst.Add("{").Member("id", cmp.Or(id, v.Get("id").Text()))
	if !v.Get("type").Given() {
		dst = dst.Member("type", "message")
	}
	for name, member := range v.Members() {
		switch {
		case name == "id" || name == "type" && !member.Given():
		case name != "content" || member.Kind() != outline.String:
			dst = dst.Key(member.Key().Text()).Raw(member.Raw())
		case v.Get("role").Name() == "assistant":
			dst = dst.Key("content").Add(`[{"type":"output_text","annotations":[],"text":"`, member.Text(), `"}]`)
		default:
			dst = dst.Key("content").Add(`[{"type":"input_text","text":"`, member.Text(), `"}]`)
		}
	}
	return dst.Add("}")
}
