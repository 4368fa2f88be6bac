package e2e

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func TestRecordedRepliesReadTheSameThroughEverySDK(t *testing.T) {
	recordings := samples(t, "TRIGLOT_TEST_RECORDINGS", "*/*.json")
	all.each(t, func(r *rig) {
		r.up.Lenient()
		for _, s := range recordings {
			if s.Get("format").Str == r.upstream {
				r.sub(s.name, func(r *rig) { r.replays(s) })
			}
		}
	})
}

func (r *rig) replays(s sample) {
	status, contentType := int(s.Get("status").Int()), s.Get("content_type").Str
	r.up.Always(fake.JSON(status, s.Get("response").Str).With("Content-Type", contentType))

	direct := *r
	direct.client, direct.sdk, direct.address = r.upstream, officialSDKs[r.upstream], strings.TrimPrefix(r.up.URL, "http://")
	direct.stream = strings.HasPrefix(contentType, "text/event-stream")
	recorded, want, failure := direct.viaSDK(direct.hi())

	got, read, err := r.viaSDK(r.hi())
	rewritten := r.translates() || r.stream != direct.stream || misread(want)
	if rewritten {
		r.check(got.fold(r.client))
	}
	if failure != nil {
		if err == nil {
			r.Fatalf("its own SDK fails with %v, but the client got %.500s", failure, got.raw)
		}
		if status != http.StatusOK {
			r.failed(got, got.status)
			if s.Get("response|@fromstr|error.code").Str == "tool_use_failed" { // a failed generation is worth a retry
				status = http.StatusBadGateway
			}
			if got.status != status && got.status != http.StatusBadRequest { // an overflow is always a 400
				r.Errorf("status %d became %d", status, got.status)
			}
		}
		return
	}
	r.check(err)
	if rewritten && r.upstream == chat {
		want = withDialects(want, recorded)
	}
	if rewritten {
		r.allowForRepairs(&want, read)
	}
	equal(r, "text", read.Text, want.Text)
	equal(r, "reasoning", strings.Join(strings.Fields(read.Reasoning), ""), strings.Join(strings.Fields(want.Reasoning), "")) // summaries gain separators
	equal(r, "calls", read.Calls, want.Calls)
	equal(r, "stop", read.Stop, cmp.Or(want.Stop, read.Stop)) // a finish reason is supplied where there was none
	equal(r, "usage", read.Usage, want.Usage)
}

// misread reports whether a format's own SDK made nonsense of a reply, which must then not be passed on as it is.
func misread(f wirecheck.Folded) bool {
	return strings.HasPrefix(f.Text, `[{"type":`) || slices.ContainsFunc(f.Calls, func(c wirecheck.Call) bool { return c.ID == "" })
}

// allowForRepairs accepts what the proxy must supply where the upstream gave nothing usable.
func (r *rig) allowForRepairs(want *wirecheck.Folded, read wirecheck.Folded) {
	for i := range min(len(want.Calls), len(read.Calls)) {
		c := &want.Calls[i]
		c.ID = cmp.Or(c.ID, read.Calls[i].ID)
		if r.client == messages && !gjson.Valid(c.Arguments) && gjson.Get(read.Calls[i].Arguments, "@values.0").Str == c.Arguments {
			c.Arguments = read.Calls[i].Arguments // that format's input can only be an object
		}
	}
	if tagged, ok := strings.CutPrefix(want.Text, "<think>"); ok && (r.client != chat || r.upstream != chat) {
		thought, answer, _ := strings.Cut(tagged, "</think>")
		want.Reasoning, want.Text = want.Reasoning+thought, strings.TrimLeft(answer, " \n")
	}
	want.Usage.CacheRead = min(want.Usage.CacheRead, want.Usage.Input)
	want.Usage.Input = cmp.Or(want.Usage.Input, read.Usage.Input)
	want.Usage.Output = cmp.Or(want.Usage.Output, read.Usage.Output)
}

// withDialects corrects an SDK's reading of a chat reply for what other servers put where it does not look.
func withDialects(f wirecheck.Folded, recorded reply) wirecheck.Folded {
	chunks, member := recorded.events(), "choices.0.delta"
	if !recorded.streamed() {
		chunks, member = []gjson.Result{gjson.Parse(recorded.raw)}, "choices.0.message"
	}
	var text, reasoning string
	for _, chunk := range chunks {
		said := chunk.Get(member)
		reasoning += cmp.Or(said.Get("reasoning_content").Str, said.Get("reasoning").Str, said.Get("reasoning_details.0.text").Str)
		text += said.Get("content").Str
		for _, part := range said.Get("content.#(type)#").Array() {
			text += part.Get("text").Str
			for _, thought := range part.Get("thinking").Array() {
				reasoning += thought.Get("text").Str
			}
		}
		if usage := first(chunk, "usage", "x_groq.usage"); usage.IsObject() { // the last wins, where the SDK adds them up
			f.Usage = sdkUsage(usage.Get("prompt_tokens").Int(),
				first(usage, "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens").Int(),
				usage.Get("prompt_tokens_details.cache_write_tokens").Int(),
				usage.Get("completion_tokens").Int(), usage.Get("completion_tokens_details.reasoning_tokens").Int())
			if u := f.Usage; int(usage.Get("total_tokens").Int()) == u.Input+u.Output+u.Reasoning { // xAI counts reasoning apart
				f.Usage.Output += u.Reasoning
			}
		}
	}
	f.Text, f.Reasoning = text, reasoning
	f.Calls = slices.DeleteFunc(f.Calls, func(c wirecheck.Call) bool { return c.Name == "" }) // the SDK's filler, where indices start at 1
	f.Stop = cmp.Or(f.Stop, wirecheck.End)
	if f.Stop == wirecheck.End && len(f.Calls) > 0 {
		f.Stop = wirecheck.ToolUse
	}
	return f
}

func first(object gjson.Result, paths ...string) (value gjson.Result) {
	for _, path := range paths {
		value = object.Get(path)
		if value.Type != gjson.Null {
			break
		}
	}
	return value
}
