package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// Every reply in these tests is also held to its format's order of events by wirecheck.

func wholeCall(index, id, arguments string) string {
	return `{"tool_calls":[{` + index + id + `"function":{"name":"f","arguments":` + quote(arguments) + `}}]}`
}

func fragment(index, arguments string) string {
	return `{"tool_calls":[{"index":` + index + `,"function":{"arguments":` + quote(arguments) + `}}]}`
}

func TestTheChunkThatOpensACallKeepsItsArguments(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		r.up.Queue(chatChunks(`{"content":"x"}`, wholeCall(`"index":0,`, `"id":"c1",`, `{"a":1}`), "finish tool_calls", "[DONE]"))
		got := r.converse(r.tools(r.hi(), "f"))
		equal(r, "text", got.Text, "x")
		equal(r, "calls", got.Calls, calls("c1", `{"a":1}`))
	})
}

func TestParallelCallsKeepTheirOwnArguments(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		for _, steps := range [][]string{
			{wholeCall(`"index":0,`, `"id":"c1",`, ""), wholeCall(`"index":1,`, `"id":"c2",`, ""), fragment("0", `{"a"`), fragment("1", `{"b":2}`), fragment("0", `:1}`)},
			{wholeCall(`"index":0,`, `"id":"c1",`, `{"a":1}`), wholeCall(`"index":0,`, `"id":"c2",`, `{"b":2}`)},
			{wholeCall("", `"id":"c1",`, `{"a":1}`), wholeCall("", `"id":"c2",`, `{"b":2}`)},
			{wholeCall(`"index":3,`, `"id":"c1",`, `{"a"`), `{"content":"\n"}`, fragment("3", `:1}`), wholeCall(`"index":4,`, `"id":"c2",`, `{"b":2}`)},
			{`{"tool_calls":[{"index":0,"id":"c1"}]}`, wholeCall(`"index":0,`, "", `{"a":1}`), wholeCall(`"index":1,`, `"id":"c2",`, `{"b"`), wholeCall(`"index":1,`, `"id":"c2",`, `:2}`)},
		} {
			r.up.Queue(chatChunks(append(steps, "finish tool_calls", "[DONE]")...))
			equal(r, "calls", r.converse(r.tools(r.hi(), "f")).Calls, calls("c1", `{"a":1}`, "c2", `{"b":2}`))
		}
	})
}

func TestACallWithoutAnIDGetsAUniqueOne(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		r.up.Always(r.chatSays(`{"tool_calls":[{"function":{"name":"f","arguments":"{}"}},{"id":"","function":{"name":"f","arguments":"{}"}}]}`, "stop", someUsage))
		request, ids := r.tools(r.hi(), "f"), map[string]bool{}
		for range 3 {
			got := r.ask(request)
			for _, c := range got.Calls {
				ids[c.ID] = true
			}
			request = r.next(request, got)
		}
		equal(r, "distinct ids", len(ids), 6)
	})
}

func TestMessagesBlocksComeOneAtATime(t *testing.T) {
	translating.from(messages).streamed(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Reasoning("hm"), fake.Call("c1", "f", `{"a":1}`), fake.Text("x")))
		r.holds(r.converse(r.tools(r.hi(), "f")).whole, `{"content.#.type":["thinking","tool_use","text"],"stop_reason":"tool_use"}`)
	})
}

func TestChatCallsAreNumberedFromZero(t *testing.T) {
	translating.from(chat).streamed(t, func(r *rig) {
		got := r.answers(r.tools(r.hi(), "f"), fake.Say(fake.Text("x"), fake.Call("c1", "f", "{}"), fake.Call("c2", "f", "{}")))
		var indices []string
		for _, chunk := range got.events() {
			if index := chunk.Get("choices.0.delta.tool_calls.0.index"); index.Exists() {
				indices = append(indices, index.Raw)
			}
		}
		equal(r, "indices", slices.Compact(indices), []string{"0", "1"})
	})
}

func TestResponsesEventsComeInsideTheirItem(t *testing.T) {
	translating.from(responses).streamed(t, func(r *rig) {
		var names []string
		for _, event := range r.answers(r.tools(r.hi(), "f"), fake.Say(fake.Text("x"), fake.Call("c1", "f", "{}"))).events() {
			if name, found := strings.CutPrefix(event.Get("type").Str, "response."); found {
				names = append(names, name)
			}
		}
		equal(r, "events", slices.Compact(names), strings.Fields(`created in_progress
			output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done
			output_item.added function_call_arguments.delta function_call_arguments.done output_item.done completed`))
	})
}

// broke checks that a reply is a server fault that the client can see and will retry.
func (r *rig) broke(got reply, words ...string) {
	r.Helper()
	if !r.stream {
		if got.status < http.StatusInternalServerError {
			r.Fatalf("got status %d: %.500s", got.status, got.raw)
		}
		r.failed(got, got.status, words...)
		return
	}
	if got.status != http.StatusOK || got.Stop != wirecheck.Failed {
		r.Fatalf("want a stream that ends in an error, got status %d: %.2000s", got.status, got.raw)
	}
	r.contains(got.Error, words...)
	events := got.events()
	r.holds(events[len(events)-1].Raw, by{`{"error.type":"server_error"}`, `{"error.type":"api_error"}`, `{"response.error.code":"server_error"}`}.of(r.client))
}

func TestACutStreamIsAnError(t *testing.T) {
	all.each(t, func(r *rig) {
		first, rest := halves(r.upstream, "hello")
		for _, answer := range []fake.Responder{
			fake.Events(first...),
			abort(first...),
			fake.Events(append(first, rest[0][:len(rest[0])-9])...),
			fake.Events(append(first, strings.Replace(rest[0], `}`, `,`, 1))...),
		} {
			r.up.Always(answer)
			r.broke(r.send(r.hi()), "try again later") // the words on which OpenCode retries
			if _, _, err := r.viaSDK(r.hi()); err == nil {
				r.Errorf("%s saw no error", r.sdk.name)
			}
		}
	})
}

func TestAFinishedStreamNeedsNoMoreThanItsEnd(t *testing.T) {
	translating.to(chat).each(t, func(r *rig) {
		r.up.Queue(chatChunks(wholeCall(`"index":0,`, `"id":"c1",`, "{}"), "[DONE]"), chatChunks(`{"content":"x"}`, "finish stop"))
		equal(r, "stop without a finish reason", r.ask(r.tools(r.hi(), "f")).Stop, wirecheck.ToolUse)
		equal(r, "stop without [DONE]", r.ask(r.hi()).Stop, wirecheck.End)
	})
	all.each(t, func(r *rig) {
		answer := fake.Say(fake.Text("x"))
		r.up.Queue(stall(nil, answer.Frames(r.upstream)...))
		equal(r, "a reply whose connection stays open", r.ask(r.hi()).Folded, answer.Folded())
	})
}

func TestAnyLegalFramingReadsTheSame(t *testing.T) {
	all.each(t, func(r *rig) {
		answer := fake.Say(fake.Text("é😀"))
		tidy := string(answer.Stream(r.upstream))
		var bytewise []string
		for i := range len(tidy) {
			bytewise = append(bytewise, tidy[i:i+1])
		}
		for name, writes := range map[string][]string{
			"no space":   {strings.NewReplacer("data: ", "data:", "event: ", "event:").Replace(tidy)},
			"CRLF":       {strings.ReplaceAll(tidy, "\n", "\r\n")},
			"CR":         {strings.ReplaceAll(tidy, "\n", "\r")},
			"bytewise":   bytewise,
			"BOM":        {"\ufeff" + tidy},
			"comments":   {": hello\n\n" + strings.ReplaceAll(tidy, "\n\n", "\nid: 1\n\n: still here\n\n")},
			"multi-line": {strings.ReplaceAll(tidy, "data: {", "data: {\ndata: ")},
		} {
			r.up.Queue(fake.Events(writes...))
			if r.stream && !r.translates() { // passed on as it came, which only the SDK need take
				_, read, err := r.viaSDK(r.hi())
				if name != "CR" && name != "BOM" {
					r.check(err)
					equal(r, name, read, answer.Folded())
				}
				continue
			}
			equal(r, name, r.ask(r.hi()).Folded, answer.Folded())
		}
	})
}

func TestALongLinePassesWholeOrFailsAloud(t *testing.T) {
	long := strings.Repeat("x", 4<<20)
	script := func(r *rig) {
		frames := fake.Say(fake.Text("ab@")).Frames(r.upstream)
		r.up.Queue(fake.Events(strings.ReplaceAll(strings.Join(frames, ""), "@", long)))
	}
	all.streamed(t, func(r *rig) {
		script(r)
		equal(r, "the text is whole", r.send(r.hi()).Text == "ab"+long, true)
	})
	all.each(t, func(r *rig) {
		r.configure("limits.reply", "1MiB")
		script(r)
		r.broke(r.send(r.hi()))
	})
}

func TestDeltasMayBeCutInsideAnEscape(t *testing.T) {
	translating.from(responses).to(chat).each(t, func(r *rig) {
		steps := []string{wholeCall(`"index":0,`, `"id":"c1",`, "")}
		for _, c := range `{"input":"a\n\"\\\u00e9\ud83d\ude00"}` {
			steps = append(steps, fragment("0", string(c)))
		}
		r.up.Queue(chatChunks(append(steps, "finish tool_calls", "[DONE]")...))
		equal(r, "the input", r.ask(r.hi().with(`{"tools":[{"type":"custom","name":"f"}]}`)).Calls, calls("c1", "a\n\"\\é😀"))
	})
	translating.to(chat).whole(t, func(r *rig) {
		r.up.Queue(chatChunks(`{"content":"\ud83d"}`, `{"content":"\ude00"}`, "finish stop", "[DONE]"))
		equal(r, "text", r.ask(r.hi()).Text, "😀")
	})
}

func TestAnEmulatedStopWatchesOnlyTextAndHangsUp(t *testing.T) {
	translating.to(responses).each(t, func(r *rig) {
		request := r.tools(r.hi(), "f").with(spell(stopAt, r.client, "END"))
		r.answers(request, fake.Say(fake.Reasoning("the END"), fake.Text("E"), fake.Call("c1", "f", `{"z":"END"}`)))

		reached := make(chan *fake.Request, 1)
		first, _ := halves(responses, "a END b, and a good deal more")
		r.up.Queue(stall(reached, first...))
		equal(r, "text", r.ask(request).Text, "a ")
		await(r, "the upstream is hung up on", await(r, "the upstream is called", reached).Context.Done())
	})
}
