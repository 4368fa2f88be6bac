package translate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// uses holds, for each name that is more than a plain value at its own path,
// a path and the JSON to set there in order to use it.
var uses = map[string][2]string{
	"system.x-anthropic-billing-header":       {"system", `"x-anthropic-billing-header: a"`},
	"include.message.output_text.logprobs":    {"include", `["message.output_text.logprobs"]`},
	"tool_choice.allowed_tools":               {"tool_choice", `{"type":"allowed_tools","mode":"auto","tools":[]}`},
	"system":                                  {"system", `"Be brief."`},
	"functions":                               {"functions", `[{"name":"f"}]`},
	"function_call":                           {"function_call", `"auto"`},
	"stop":                                    {"stop", `"END"`},
	"stop_sequences":                          {"stop_sequences", `["END"]`},
	"thinking.block_binding":                  {"thinking", `{"type":"adaptive","block_binding":"x"}`},
	"response_format.json_schema.description": {"response_format", `{"type":"json_schema","json_schema":{"description":"d","schema":{}}}`},
	"text.format.description":                 {"text.format", `{"type":"json_schema","description":"d","schema":{}}`},
	"moderation.policy":                       {"moderation", `{"policy":"block"}`},
	"messages.name":                           {"messages.0.name", `"ada"`},
	"messages.audio":                          {"messages.0.audio", `{"id":"a"}`},
	"messages.annotations":                    {"messages.0.annotations", `[{}]`},
	"messages.clear_at":                       {"messages.0.clear_at", `"next_user_message"`},
	"input.phase":                             {"input", `[{"role":"user","content":"hi","phase":"x"}]`},
	"input.hosted_call":                       {"input", `[{"type":"mcp_call"}]`},
	"input.internal_chat_message_metadata_passthrough": {"input", `[{"role":"user","content":"hi","internal_chat_message_metadata_passthrough":{"a":1}}]`},
	"tools.hosted_tool_search":                         {"tools", `[{"type":"tool_search"}]`},
	"tools.tool_search":                                {"tools", `[{"type":"tool_search","execution":"client"}]`},
}

// parts does the same for a content part, where its type alone is not enough.
var parts = map[string]string{
	"content.prompt_cache_breakpoint": `{"type":"text","text":"hi","prompt_cache_breakpoint":{"mode":"explicit"}}`,
	"content.citations":               `{"type":"text","text":"hi","citations":[{}]}`,
	"content.annotations":             `{"type":"text","text":"hi","annotations":[{}]}`,
	"content.refusal":                 `{"type":"refusal","refusal":"no"}`,
	"content.is_error":                `{"type":"tool_result","is_error":true}`,
	"content.status":                  `{"type":"tool_result","status":"running"}`,
	"content.compaction":              `{"type":"compaction","content":"so far"}`,
	"content.input_audio":             `{"type":"input_audio","input_audio":{"data":"QUJD","format":"wav"}}`,
}

var toolFields = []string{"defer_loading", "allowed_callers", "input_examples", "eager_input_streaming", "output_schema", "async"}

func useOf(client translate.Format, name *loss.Name) (path, value string) {
	if use, ok := uses[name.Text]; ok {
		return use[0], use[1]
	}
	scope, word, _ := strings.Cut(name.Text, ".")
	part := `{"type":"` + word + `"}`
	switch {
	case name.Text == "content.detail" && client == chat:
		part = `{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD","detail":"low"}}`
	case name.Text == "content.detail":
		part = `{"type":"input_image","image_url":"data:image/png;base64,QUJD","detail":"low"}`
	case parts[name.Text] != "":
		part = parts[name.Text]
	case scope == "input":
		return "input", `[{"role":"user","content":"hi"},` + part + `]`
	case scope == "tools" && slices.Contains(toolFields, word):
		return "tools", `[{"type":"` + map[bool]string{true: "custom", false: "function"}[client == messages] + `","name":"f","` + word + `":["x"]}]`
	case word == "web_search": // alone, it would be refused
		return "tools", `[{"type":"web_search","name":"web_search"},{"name":"f"` +
			map[bool]string{true: "", false: `,"type":"function"`}[client == messages] + `}]`
	case scope == "tools":
		return "tools", `[{"type":"` + word + `","name":"f"}]`
	case scope != "content":
		for _, sample := range []struct {
			kind  outline.Kind
			value string
		}{{outline.Number, "2"}, {outline.Bool, "true"}, {outline.Array, `["x"]`}, {outline.Object, `{"a":1}`}} {
			if name.Kinds&sample.kind != 0 {
				return name.Text, sample.value
			}
		}
		return name.Text, `"x"`
	}
	return map[bool]string{true: "input", false: "messages"}[client == responses], `[{"role":"user","content":[` + part + `,{"type":"text","text":"hi"}]}]`
}

// Carried things have tests of their own, since each is carried in its own way.
func TestEveryVerdictInTheTableHolds(t *testing.T) {
	check := func(t *testing.T, client, upstream translate.Format) {
		for _, feature := range loss.Features() {
			for _, name := range feature.Names(wire.Format(client)) {
				if client != upstream && feature.Toward(wire.Format(upstream)) != loss.Carry {
					checkVerdict(t, client, upstream, name)
				}
			}
		}
	}
	eachRoute(t, check)
	for _, client := range translate.Formats {
		check(t, client, translate.Ollama)
	}
}

func checkVerdict(t *testing.T, client, upstream translate.Format, name *loss.Name) {
	path, value := useOf(client, name)
	body, _ := sjson.SetRaw(greeting(client, ""), path, value)
	if name.Feature == loss.SearchOptions { // alone, it would be refused
		body, _ = sjson.SetRaw(body, "tools", `[{"function":{"name":"f"}}]`)
	}
	target := toDialect(upstream, "", "m")
	target.Profile.OpenAIFields, target.Profile.TopK = true, true
	sent, x, refusal := attempt(t, client, body, target)
	named := func(list string) bool { return slices.Contains(strings.Split(list, ", "), name.Text) }

	verdict, held := name.Feature.Toward(wire.Format(upstream)), false
	switch {
	case refusal != nil:
		held = verdict == loss.Refuse && refusal.Status == 400 && strings.Contains(refusal.Message, name.Text)
	case verdict == loss.Copy:
		field := name.Feature.NameIn(wire.Format(upstream)).Text
		held = (gjson.Get(sent, field).Exists() || gjson.Get(sent, "options."+field).Exists()) && x.Dropped() == ""
	case verdict == loss.Emulate:
		held = named(x.Changed())
	case verdict == loss.Drop:
		target.Strict = true
		_, _, strict := attempt(t, client, body, target)
		held = named(x.Dropped()) && strict != nil && strings.Contains(strict.Message, name.Text)
	}
	if !held {
		t.Errorf("%s should be %q, but %s gave %s %v", name.Text, verdict, body, sent, refusal)
	}
}

const routesIntro = `# What each route carries

<!-- Generated from translate/internal/loss/table by: go test ./translate -update -->

Find what your client sends in the column of its format, then read the column of the upstream's.

| Verdict | Meaning |
|---|---|
| carry | It reaches the upstream. If that model or server cannot take it, it is changed, dropped or refused, and reported. |
| emulate | It is reproduced by other means, and named in ` + "`x-triglot-changed`" + `. |
| drop | It is left out, and named in ` + "`x-triglot-dropped`. With `--strict`" + ` the request is refused. |
| refuse | The request gets a 400 that names it. |

A star means that it is carried all the same if the client speaks that format too.

The verdicts are for a request that is rebuilt. One in the upstream's own format is passed on as it is, unless the
upstream [lacks something that it uses](translation.md#same-format).

A field or a tool that is not listed is dropped. A part or an item that is not listed is
[read as another format's, or as text](translation.md#irregular-requests). If it has no text it is refused, since the
model would answer without having seen it. Null, empty and default values, and the ids and statuses of items, ask for nothing and
are not reported.
`

func verdictOnPage(feature *loss.Feature, target wire.Format) string {
	verdict := strings.Replace(feature.Toward(target).String(), "copy", "carry", 1)
	if feature.Own && len(feature.Names(target)) > 0 {
		return verdict + "*"
	}
	return verdict
}

func TestRoutesPageMatchesTheTable(t *testing.T) {
	const legacy = "Legacy completions"
	page, section := []byte(routesIntro), ""
	for _, feature := range loss.Features() {
		if feature.Section == legacy {
			continue
		}
		if feature.Section != section {
			section = feature.Section
			page = appendHeading(page, section, translate.Formats[:])
		}
		page = appendFeature(page, feature, translate.Formats[:], feature.Note)
	}
	clients := []translate.Format{translate.Completions, translate.Complete}
	page = appendHeading(page, legacy, clients)
	for _, feature := range loss.Features() {
		note := feature.Note
		if feature.Section != legacy && feature != loss.Choices {
			note = "" // it is above, and may speak of what a prompt cannot hold
		}
		if len(feature.Names(wire.Completions))+len(feature.Names(wire.Complete)) > 0 {
			page = appendFeature(page, feature, clients, note)
		}
	}
	golden(t, "../docs/routes.md", page)
}

func appendHeading(page []byte, section string, clients []translate.Format) []byte {
	page = fmt.Appendf(page, "\n## %s\n\n", section)
	for _, client := range clients {
		page = fmt.Appendf(page, "| %s ", client)
	}
	for _, target := range translate.UpstreamFormats {
		page = fmt.Appendf(page, "| to %s ", target)
	}
	return fmt.Appendf(page, "| Note |\n%s|\n", strings.Repeat("|---", len(clients)+len(translate.UpstreamFormats)+1))
}

func appendFeature(page []byte, feature *loss.Feature, clients []translate.Format, note string) []byte {
	for _, client := range clients {
		page = append(page, '|')
		for _, name := range feature.Names(wire.Format(client)) {
			page = fmt.Appendf(page, " `%s`", name.Text)
		}
		page = append(page, ' ')
	}
	for _, target := range translate.UpstreamFormats {
		page = fmt.Appendf(page, "| %s ", verdictOnPage(feature, wire.Format(target)))
	}
	return fmt.Appendf(page, "| %s |\n", note)
}
