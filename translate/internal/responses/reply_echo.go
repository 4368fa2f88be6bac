package responses

import (
	"bytes"
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// A response repeats its request's settings. The Open Responses schema requires
// each of these members, and clients that are generated from it fail without them.

// required is a member, and the value that stands for it when the request has none.
type required struct {
	name   jsonbuf.Escaped
	absent jsonbuf.Raw
	// members are required inside it, or inside each element if it is a list, where that has the type kind.
	members []required
	kind    jsonbuf.Escaped
}

var (
	briefFields = [...]required{
		{name: "metadata", absent: "{}"},
		{name: "tool_choice", absent: `"auto"`},
		{name: "parallel_tool_calls", absent: "true"},
		{name: "temperature", absent: "1"},
		{name: "top_p", absent: "1"},
		{name: "presence_penalty", absent: "0"},
		{name: "frequency_penalty", absent: "0"},
		{name: "top_logprobs", absent: "0"},
		{name: "max_output_tokens", absent: "null"},
		{name: "max_tool_calls", absent: "null"},
		{name: "previous_response_id", absent: "null"},
		{name: "store", absent: "true"},
		{name: "background", absent: "false"},
		{name: "truncation", absent: `"disabled"`},
		{name: "service_tier", absent: `"default"`},
		{name: "safety_identifier", absent: "null"},
		{name: "prompt_cache_key", absent: "null"},
		{name: "reasoning", absent: "null", members: nullable("effort", "summary")},
	}
	briefEchoes = newEchoes(briefFields[:])
	// An agent's are tens of kilobytes, so they are repeated only at the end.
	bulkyEchoes = newEchoes([]required{
		{name: "instructions", absent: "null"},
		{name: "tools", absent: "[]", kind: "function", members: nullable("description", "parameters", "strict")},
		{
			name: "text", absent: `{"format":{"type":"text"}}`,
			members: []required{{name: "format", absent: `{"type":"text"}`}},
		},
	})
	noBulk = jsonbuf.Share(0, func(dst jsonbuf.Buf) jsonbuf.Buf { return dst.Raw(bulkyEchoes.absent) })
)

func nullable(names ...jsonbuf.Escaped) (members []required) {
	for _, name := range names {
		members = append(members, required{name: name, absent: "null"})
	}
	return members
}

// echoes are some required members. A request has few of them, so the others are copied in runs from one text.
type echoes struct {
	fields []required
	places map[string]int // in fields, by name
	absent jsonbuf.Raw    // each field after a comma, for a request that has none
	ends   []int          // of each field in absent
}

func newEchoes(fields []required) *echoes {
	e := &echoes{fields: fields, places: map[string]int{}}
	for i, field := range fields {
		e.absent += `,"` + jsonbuf.Raw(field.name) + `":` + field.absent
		e.places[string(field.name)], e.ends = i, append(e.ends, len(e.absent))
	}
	return e
}

// append appends each field after a comma.
func (e *echoes) append(dst jsonbuf.Buf, request outline.Value) jsonbuf.Buf {
	var given [len(briefFields)]outline.Value // the longer list
	for name, v := range request.Members() {
		if i, echoed := e.places[name]; echoed {
			given[i] = v
		}
	}
	dst, copied := slices.Grow(dst, len(e.absent)), 0
	for i, end := range e.ends {
		if field := &e.fields[i]; given[i].Given() {
			dst = field.appendCompleted(dst.Raw(e.absent[copied:end-len(field.absent)]), given[i])
			copied = end
		}
	}
	return dst.Raw(e.absent[copied:])
}

// shareBulk returns a request's bulky echoes.
func shareBulk(request outline.Value) jsonbuf.Shared {
	size := 0
	for i := range bulkyEchoes.fields {
		size += len(request.Get(string(bulkyEchoes.fields[i].name)).Raw())
	}
	if size == 0 {
		return noBulk
	}
	size += size / 8 // for the members that tools lack
	return jsonbuf.Share(size, func(dst jsonbuf.Buf) jsonbuf.Buf { return bulkyEchoes.append(dst, request) })
}

// appendCompleted appends the field's value with the members that it lacks.
func (f *required) appendCompleted(dst jsonbuf.Buf, v outline.Value) jsonbuf.Buf {
	if v.Kind() == outline.Array && f.members != nil {
		dst = dst.Add("[")
		for element := range v.Elements() {
			dst = f.appendCompleted(dst.Comma(), element)
		}
		return dst.Add("]")
	}
	dst = dst.Compact(v.Raw())
	if v.Kind() != outline.Object || f.members == nil || v.Get("type").Text() != f.kind {
		return dst
	}
	dst = bytes.TrimRight(dst[:len(dst)-1], " \t")
	for _, member := range f.members {
		if v.Get(string(member.name)).Kind() == 0 {
			dst = dst.RawMember(member.name, member.absent)
		}
	}
	return dst.Add("}")
}
