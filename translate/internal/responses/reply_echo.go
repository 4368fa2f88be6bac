package responses

import (
	"bytes"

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
	briefEchoes = []required{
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
	// An agent's are tens of kilobytes, so they are repeated only at the end.
	bulkyEchoes = []required{
		{name: "instructions", absent: "null"},
		{name: "tools", absent: "[]", kind: "function", members: nullable("description", "parameters", "strict")},
		{
			name: "text", absent: `{"format":{"type":"text"}}`,
			members: []required{{name: "format", absent: `{"type":"text"}`}},
		},
	}
)

func nullable(names ...jsonbuf.Escaped) (members []required) {
	for _, name := range names {
		members = append(members, required{name: name, absent: "null"})
	}
	return members
}

// shareBulk returns a request's bulky echoes.
func shareBulk(request outline.Value) jsonbuf.Shared {
	size := 0
	for i := range bulkyEchoes {
		size += len(request.Get(string(bulkyEchoes[i].name)).Raw())
	}
	size += size / 8 // for the members that tools lack
	return jsonbuf.Share(size, func(dst jsonbuf.Buf) jsonbuf.Buf { return appendEchoes(dst, bulkyEchoes, request) })
}

// appendEchoes appends each field after a comma.
func appendEchoes(dst jsonbuf.Buf, fields []required, request outline.Value) jsonbuf.Buf {
	for i := range fields {
		field := &fields[i]
		dst = dst.Add(`,"`, field.name, `":`)
		if v := request.Get(string(field.name)); v.Given() {
			dst = field.appendCompleted(dst, v)
		} else {
			dst = dst.Raw(field.absent)
		}
	}
	return dst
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
