package e2e

import (
	"net/http"
	"testing"

	"github.com/openai/openai-go/v3"
	openairesponses "github.com/openai/openai-go/v3/responses"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func after(got reply, b body) body { return b.set("previous_response_id", got.get("id").Raw) }

func TestAPreviousResponseIsPutInFront(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Text("two")), fake.Say(fake.Call("c1", "f", "{}")))
		first := r.ask(`{"instructions":"for this turn only","input":"one"}`)
		second := r.ask(after(first, r.tools(`{"input":"three"}`, "f")))
		r.ask(after(second, r.tools(r.request(result("c1", "done")), "f")))
		r.history(user("one"), assistant("two"), user("three"), call("c1", "f", "{}"), result("c1", "done"))
		r.sent(`{"previous_response_id":null}`)

		r.ask(after(first, `{"input":"a fork"}`))
		r.history(user("one"), assistant("two"), user("a fork"))
	})
}

func TestStoredTurnsKeepTheirSignedReasoning(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Reasoning("hm"), fake.Call("c1", "f", "{}")))
		r.ask(after(r.ask(r.thinking()), r.thinking().set("input", `[{"type":"function_call_output","call_id":"c1","output":"done"}]`)))
		equal(r, "reasoning handed back", len(r.parts(wirecheck.ReasoningPart)), 1)
	})
}

func TestAnItemReferenceIsResolved(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		id := r.ask(r.hi()).get("output.0.id").Raw
		for _, reference := range []string{`{"type":"item_reference","id":` + id + `}`, `{"id":` + id + `}`} {
			r.ask(r.extend(r.hi().set("input.-1", reference), user("and?")))
			r.history(user("hi"), assistant("ok"), user("and?"))
		}
	})
	translating.from(responses).whole(t, func(r *rig) {
		got := r.send(r.hi().set("input.-1", `{"type":"item_reference","id":"msg_unknown"}`))
		r.failed(got, min(got.status, http.StatusNotFound), "msg_unknown")
		r.called(0)
	})
}

func (r *rig) forgets(got reply) {
	r.Helper()
	r.holds(r.refuses(after(got, r.hi())).raw, `{"error.code":"previous_response_not_found","error.param":"previous_response_id"}`)
	for _, path := range []string{"", "/input_items"} {
		r.failed(r.do(http.MethodGet, "/v1/responses/"+got.get("id").Str+path, ""), http.StatusNotFound)
	}
}

func TestAnUnknownResponseIsNeverAnEmptyHistory(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		r.forgets(reply{whole: `{"id":"resp_x"}`})
		r.forgets(r.ask(r.hi().with(`{"store":false}`)))
	})
}

func TestOneKeyCannotReachAnothersResponses(t *testing.T) {
	test := func(r *rig) {
		r.configure("keys", `["`+clientKey+`","ck-another-4b1f7a"]`)
		got := r.ask(r.hi())
		r.key = "ck-another-4b1f7a"
		r.forgets(got)
		r.failed(r.do(http.MethodDelete, "/v1/responses/"+got.get("id").Str, ""), http.StatusNotFound)
		r.called(1)
		r.key = clientKey
		r.ask(after(got, r.hi()))
	}
	all.from(responses).each(t, test)
	sameFormat.from(responses).each(t, func(r *rig) {
		r.vendor() // which stores them itself, under the one key that both clients share
		test(r)
		r.matches("the id sent upstream", r.seen().Get("previous_response_id").Str, "resp_1_0")
	})
}

func TestAResponseCanBeRetrievedListedAndDeleted(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		got := r.ask(r.request(user("one"), assistant("two"), user("three")))
		service, id := openAIClient(&tap{rig: r}).Responses, got.get("id").Str
		stored, err := service.Get(r.Context(), id, openairesponses.ResponseGetParams{})
		r.check(err)
		r.holds(stored.RawJSON(), `{"id":"`+id+`","status":"completed","output":`+got.get("output").Raw+`}`)

		var texts []string
		pages := service.InputItems.ListAutoPaging(r.Context(), id, openairesponses.InputItemListParams{Limit: openai.Int(2), Order: "asc"})
		for pages.Next() && len(texts) < 9 {
			texts = append(texts, body(pages.Current().RawJSON()).get("content.0.text").Str)
		}
		r.check(pages.Err())
		equal(r, "the input", texts, []string{"one", "two", "three"})

		r.check(service.Delete(r.Context(), id))
		r.forgets(got)
	})
}

// resumes checks that a compaction item, and nothing else, brings the summary back after a restart.
func (r *rig) resumes(output body) {
	r.Helper()
	items := output.get(`#(type=="compaction")#`).Array()
	if len(items) != 1 {
		r.Fatalf("want one compaction item: %s", output)
	}
	r.stop()
	r.ask(r.extend(body("{}").set("input.-1", items[0].Raw), user("go on")))
	r.contains(string(r.seen().Body), "THE SUMMARY", "go on")
	equal(r, "items that the upstream cannot read", len(r.parts(wirecheck.OtherPart)), 0)
}

func TestCompactionWorksOnEveryUpstream(t *testing.T) {
	history := func(r *rig) body {
		r.up.Queue(fake.Say(fake.Reasoning("hm"), fake.Text("THE SUMMARY")))
		return r.request(user("one"), call("c1", "f", "{}"), result("c1", "done"), assistant("two"))
	}
	all.from(responses).each(t, func(r *rig) {
		got := r.ask(r.tools(history(r), "f").set("input.-1", `{"type":"compaction_trigger"}`))
		r.lacks(string(r.seen().Body), "compaction_trigger")
		r.holds(got.whole, `{"output.#.type":["compaction"]}`)
		r.resumes(body(got.get("output").Raw))
	})
	all.from(responses).whole(t, func(r *rig) {
		got := r.do(http.MethodPost, "/v1/responses/compact", string(r.complete(history(r))))
		r.holds(got.raw, `{"object":"response.compaction","usage.total_tokens":18}`)
		equal(r, "the path", r.seen().Path, "/v1"+fake.Paths[r.upstream])
		r.resumes(body(got.get("output").Raw))
	})
	translating.from(responses).whole(t, func(r *rig) {
		r.refuses(r.hi().set("input.-1", `{"type":"compaction","encrypted_content":"gAAAAAnotOurs"}`), "compaction")
	})
}
