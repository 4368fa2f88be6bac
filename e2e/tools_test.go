package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func TestParallelCallsShareOneTurn(t *testing.T) {
	translating.from(responses).each(t, func(r *rig) {
		parts := []wirecheck.Part{user("hi"), call("a", "f", "{}"), call("b", "f", "{}"), result("a", "1"), result("b", "2")}
		r.ask(r.tools(r.request(parts...), "f"))
		r.history(parts...)
		r.sent(by{chat: `{"messages.#.role":["user","assistant","tool","tool"]}`, messages: `{"messages.#.role":["user","assistant","user"]}`}.of(r.upstream))
	})
}

func TestUnpairedCallsAndResultsAreRepaired(t *testing.T) {
	translating.each(t, func(r *rig) {
		got := r.ask(r.tools(r.request(user("hi"), call("a", "f", "{}"), user("never mind")), "f"))
		note := r.seen().Parts[2].Text
		r.history(user("hi"), call("a", "f", "{}"), result("a", note), user("never mind"))
		if note == "" || got.changed() == "" {
			r.Errorf("the added result is %q, reported as %q", note, got.changed())
		}

		r.ask(r.tools(r.request(user("hi"), assistant("ok"), result("z", "ORPHAN")), "f"))
		last := r.seen().Parts[len(r.seen().Parts)-1]
		r.contains(last.Text, "ORPHAN")
		equal(r, "the orphan", last, user(last.Text))
		equal(r, "invented calls", len(r.parts(wirecheck.CallPart)), 0)
	})
}

func TestCallIDsAreLegalDistinctAndStable(t *testing.T) {
	translating.each(t, func(r *rig) {
		ids := []string{"fn.ls:0", "fn:ls.0", strings.Repeat("x", 200), strings.Repeat("x", 199) + "y", "legal_id-1", "legal_id-1"}
		request := r.tools(r.hi(), "f")
		var earlier []wirecheck.Part
		for _, id := range ids {
			request = r.extend(request, call(id, "f", "{}"), result(id, "done"))
			r.ask(request)
			equal(r, "earlier calls", r.parts(wirecheck.CallPart)[:len(earlier)], append([]wirecheck.Part{}, earlier...))
			earlier = r.parts(wirecheck.CallPart)
		}
		distinct := map[string]bool{}
		for _, c := range earlier[:5] {
			distinct[c.ID] = true
		}
		equal(r, "distinct ids", len(distinct), 5)
		equal(r, "a legal id", earlier[4].ID, "legal_id-1")
	})
}

func TestAnUpstreamGetsItsOwnCallIDBack(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Call("fn.ls:0", "f", "{}")))
		r.converse(r.tools(r.hi(), "f"))
		r.history(user("hi"), call("fn.ls:0", "f", "{}"), result("fn.ls:0", "done"))
	})
}

func TestACallIDThatTheUpstreamReusesIsNewToTheClient(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		r.up.Always(fake.Say(fake.Call("call_0", "f", "{}")))
		request, seen := r.tools(r.hi(), "f"), map[string]bool{}
		for range 3 {
			got := r.ask(request)
			request, seen[got.Calls[0].ID] = r.next(request, got), true
		}
		equal(r, "distinct ids", len(seen), 3)
	})
}

// calling answers with a call of the tool at a position in the request.
func calling(tool int, arguments string) fake.Func {
	return func(w http.ResponseWriter, request *fake.Request) {
		fake.Say(fake.Call("", request.Tools[tool].Name, arguments)).Respond(w, request)
	}
}

func TestLongToolNamesAreShortenedAndRestored(t *testing.T) {
	translating.from(messages).each(t, func(r *rig) {
		one, two := strings.Repeat("a", 70)+"1", strings.Repeat("a", 70)+"2"
		r.up.Always(calling(1, "{}"))
		request := r.tools(r.hi(), one, two).with(spell(forcing, messages, two))
		got := r.ask(request)
		equal(r, "the name that the client sees", got.Calls[0].Name, two)
		tools := r.seen().Tools
		if len(tools[0].Name) > 64 || len(tools[1].Name) > 64 {
			r.Errorf("names too long: %v", tools)
		}
		r.ask(r.next(request, got))
		equal(r, "the tools of the next request", r.seen().Tools, tools)
		equal(r, "the name in the history", r.parts(wirecheck.CallPart)[0].Name, tools[1].Name)
		r.sent(spell(forcing, r.upstream, tools[1].Name))
	})
}

func TestFreeformToolsAreWrappedAndUnwrapped(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		request := r.hi().with(`{"tools":[{"type":"custom","name":"apply_patch","format":{"type":"grammar","syntax":"lark","definition":"start: PATCH"}}]}`)
		if !r.translates() {
			r.dialect("vllm")
		}
		for _, input := range []string{"x\ny", awkward} {
			r.up.Queue(calling(0, `{ "input" : `+quote(input)+`}`))
			got := r.ask(request)
			r.holds(got.whole, `{"output.#":1,"output.0.type":"custom_tool_call","output.0.name":"apply_patch","output.0.input":`+quote(input)+`}`)
			r.holds(r.seen().Tools[0].Schema, `{"required":["input"],"properties.input.type":"string"}`)
			r.contains(string(r.seen().Body), "start: PATCH")

			id := got.Calls[0].ID
			r.ask(request.set("input.-1", got.replay[0]).set("input.-1", `{"type":"custom_tool_call_output","call_id":"`+id+`","output":"done"}`))
			r.holds(r.parts(wirecheck.CallPart)[0].Text, `{"input":`+quote(input)+`}`)
			equal(r, "results", r.parts(wirecheck.ResultPart), []wirecheck.Part{result(id, "done")})
		}
	})
}

func TestNamespacedToolsAreFlattenedAndRestored(t *testing.T) {
	translating.from(responses).each(t, func(r *rig) {
		// Each pair joins to the same text, so no splitting of names can tell them apart.
		tools := [][2]string{{"mcp__db", "get"}, {"mcp", "db__get"}, {"", "mcp__db__get"}}
		request := r.hi()
		for _, tool := range tools {
			definition := `{"type":"function","name":"` + tool[1] + `","parameters":{"type":"object"}}`
			if tool[0] != "" {
				definition = `{"type":"namespace","name":"` + tool[0] + `","description":"d","tools":[` + definition + `]}`
			}
			request = request.set("tools.-1", definition)
		}
		for i, tool := range tools {
			r.up.Queue(calling(i, "{}"))
			got := r.converse(request)
			equal(r, "the call", [2]string{got.get("output.0.namespace").Str, got.get("output.0.name").Str}, tool)
			equal(r, "the name in the history", r.parts(wirecheck.CallPart)[0].Name, r.seen().Tools[i].Name)
		}
	})
}

func TestToolsDeclaredInTheInputAreOffered(t *testing.T) {
	translating.from(responses).each(t, func(r *rig) {
		request := body(`{"tools":[{"type":"tool_search","execution":"client","description":"Finds tools.","parameters":` + objectSchema + `}],"input":[
			{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"early","parameters":{"type":"object"}}]},
			{"role":"user","content":"hi"}]}`)
		search := fake.Func(func(w http.ResponseWriter, request *fake.Request) {
			calling(slices.IndexFunc(request.Tools, func(t wirecheck.Tool) bool { return t.Name != "early" }), `{"z":"db"}`)(w, request)
		})
		r.up.Queue(search, fake.Say(fake.Call("", "found", "{}")))
		got := r.ask(request)
		r.holds(got.whole, `{"output.0.type":"tool_search_call","output.0.execution":"client","output.0.arguments":{"z":"db"}}`)
		got = r.ask(request.set("input.-1", got.replay[0]).set("input.-1", `{"type":"tool_search_output","execution":"client","status":"completed","call_id":`+
			got.get("output.0.call_id").Raw+`,"tools":[{"type":"function","name":"found","defer_loading":true,"parameters":{"type":"object"}}]}`))
		equal(r, "tools offered", len(r.seen().Tools), 3)
		equal(r, "the call", got.Calls[0].Name, "found")
	})
}

func TestAToolChoiceNeverPointsAtNothing(t *testing.T) {
	translating.each(t, func(r *rig) {
		r.ask(r.hi().with(`{"tools":[]}`).with(by{`{"tool_choice":"auto"}`, `{"tool_choice":{"type":"auto"}}`, `{"tool_choice":"auto"}`}.of(r.client)))
		r.sent(`{"tools":null,"tool_choice":null}`)
	})
	translating.to(chat).each(t, func(r *rig) {
		request := r.hi().with(webSearch.of(r.client))
		r.refuses(request, "web_search")
		request = request.set("tools.-1", r.tools(r.hi(), "f").get("tools.0").Raw)
		r.contains(r.ask(request).dropped(), "web_search")
		r.sent(`{"tools.#":1}`)
		r.refuses(request.with(by{messages: spell(forcing, messages, "web_search"), responses: `{"tool_choice":{"type":"web_search"}}`}.of(r.client)), "web_search")
	})
}

func (r *rig) withScreenshot() body {
	request := r.tools(r.request(user("hi"), call("c1", "f", "{}"), call("c2", "f", "{}"), result("c1", ""), result("c2", "done")), "f")
	if r.client == messages {
		return request.set("messages.2.content.0.content", `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"QUJD"}}]`)
	}
	return request.set("input.3.output", `[{"type":"input_image","image_url":"`+pngURL+`"}]`)
}

func TestAnImageInAToolResultStaysAnImage(t *testing.T) {
	all.from(messages, responses).each(t, func(r *rig) {
		r.converse(r.withScreenshot())
		want := image(pngURL)
		if r.upstream == chat {
			r.sent(`{"messages.#.role":["user","assistant","tool","tool","user","assistant","user"]}`)
		} else {
			want.Role = "tool"
		}
		equal(r, "images", r.parts(wirecheck.ImagePart), []wirecheck.Part{want})
		equal(r, "copies of the data", strings.Count(string(r.seen().Body), "QUJD"), 1)
	})
}

func TestAModelWithoutEyesGetsANoteForAScreenshot(t *testing.T) {
	translating.from(messages, responses).each(t, func(r *rig) {
		r.configure("upstreams.up.profile.images", "false")
		got := r.ask(r.withScreenshot())
		r.contains(got.dropped()+got.changed(), "image")
		r.contains(r.parts(wirecheck.ResultPart)[0].Text, "left out")
		r.lacks(string(r.seen().Body), "QUJD")
		r.refuses(r.request(image(pngURL)), "image")
	})
}

func TestOptionalParametersStayOptional(t *testing.T) {
	translating.to(responses).each(t, func(r *rig) {
		r.ask(r.tools(r.hi(), "f"))
		r.sent(`{"tools.0.strict":false,"tools.0.parameters":` + objectSchema + `}`)
		r.ask(r.tools(r.hi(), "f").with(by{
			chat:     `{"tools.0.function.strict":true,"tools.0.function.parameters":` + strictSchema + `}`,
			messages: `{"tools.0.strict":true,"tools.0.input_schema":` + strictSchema + `}`,
		}.of(r.client)))
		r.sent(`{"tools.0.strict":true}`)
	})
}

func TestACallWithoutArgumentsHasAnEmptyObject(t *testing.T) {
	translating.each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Call("c1", "f", ""), fake.Call("c2", "f", `{"a":1}`)))
		equal(r, "calls", r.converse(r.tools(r.hi(), "f")).Calls, calls("c1", "{}", "c2", `{"a":1}`))
	})
	translating.to(messages).streamed(t, func(r *rig) {
		answer := r.messagesSays("tool_use", `{"type":"tool_use","id":"c1","name":"f","input":{}}`)
		answer.Writes[2] = strings.Replace(answer.Writes[2], `"{}"`, `""`, 1)
		r.up.Queue(answer)
		equal(r, "calls", r.ask(r.tools(r.hi(), "f")).Calls, calls("c1", "{}"))
	})
	translating.to(messages).each(t, func(r *rig) {
		r.ask(r.tools(r.request(user("hi"), call("c1", "f", ""), result("c1", "done"), call("c2", "f", `{"p":"ab`), result("c2", "done")), "f"))
		equal(r, "the past input", r.parts(wirecheck.CallPart)[0].Text, "{}")
		r.contains(r.parts(wirecheck.CallPart)[1].Text, "ab")
	})
}

// calls makes calls of f from pairs of an id and arguments.
func calls(pairs ...string) (list []wirecheck.Call) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, wirecheck.Call{ID: pair[0], Name: "f", Arguments: pair[1]})
	}
	return list
}

func TestTheStopReasonTellsTheTruthAboutCalls(t *testing.T) {
	translating.each(t, func(r *rig) {
		answer := fake.Say(fake.Call("c1", "f", `{"a":1}`))
		answer.Stop = wirecheck.End
		r.up.Queue(answer)
		equal(r, "stop", r.converse(r.tools(r.hi(), "f")).Stop, wirecheck.ToolUse)

		const fragment = `{"p":"ab`
		answer = fake.Say(fake.Call("c2", "f", fragment))
		answer.Stop = wirecheck.Limit
		r.up.Queue(answer)
		got := r.send(r.tools(r.hi(), "f"))
		equal(r, "stop", got.Stop, wirecheck.Limit)
		for _, c := range got.Calls {
			if c.Arguments != fragment && body(c.Arguments).get("p").Exists() {
				r.Errorf("the fragment was patched into %s", c.Arguments)
			}
		}
	})
}
