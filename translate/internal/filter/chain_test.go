package filter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// transcript writes each block as kind(text), with its seal's state if it has one.
type transcript struct{ strings.Builder }

var kindNames = map[model.Kind]string{model.Text: "text", model.Reasoning: "reasoning", model.Compaction: "compaction"}

func (t *transcript) Start(b event.Block)        { fmt.Fprintf(t, "%s%s(", kindNames[b.Kind], b.Name) }
func (t *transcript) Delta(text jsonbuf.Escaped) { t.WriteString(jsonbuf.Decoded(text)) }
func (t *transcript) Stop(end event.End)         { t.WriteString(")" + jsonbuf.Decoded(end.Seal.State)) }
func (t *transcript) Annotate(event.Annotation)  {}
func (t *transcript) Finish(e event.Ending)      { t.WriteString("." + string(e.Sequence)) }

func build(plan *model.Plan) (*Chain, event.Sink, *transcript) {
	chain, out, ids := new(Chain), new(transcript), new(CallIDs)
	ids.Reset()
	ids.Start(&model.CallIDRules{}, nil)
	needs := Needs{Plan: plan, Status: &event.Status{MaxBytes: 1 << 20}, Client: &model.ReplyRules{Compactions: true}, IDs: ids}
	return chain, chain.Build(out, &needs), out
}

func offering(name jsonbuf.Escaped) (plan model.Plan) {
	plan.Offer.Add([]model.Tool{{Name: name}})
	return plan
}

func TestTextIsFilteredAlikeWhereverItIsSplit(t *testing.T) {
	const call = `<tool_call>{"name":"f","arguments":{}}</tool_call>`
	for _, c := range []struct {
		plan       model.Plan
		text, want string
	}{
		{model.Plan{}, "<think>a</think>\n b", "reasoning(a)<think>*</think>\n text(b)."},
		{model.Plan{}, "◁think▷é◁/think▷", "reasoning(é)◁think▷*◁/think▷."},
		{model.Plan{}, "<think>cut </thi", "reasoning(cut </thi)<think>*."},
		{model.Plan{}, " <thin", "text( <thin)."},
		{model.Plan{Echo: "Dear"}, "Dear Sir", "text( Sir)."},
		{model.Plan{Stops: []string{"END"}}, "<think>END</think>xENENDy", "reasoning(END)<think>*</think>text(xEN).END"},
		{model.Plan{WantsJSON: true}, "<think>a</think>```\n{}```", "reasoning(a)<think>*</think>text({})."},
		{model.Plan{Summarize: true}, "<think>a</think>b", "compaction()."},
		{offering("f"), "<think>" + call + "</think>" + call, "reasoning(" + call + ")<think>*</think>f({})."},
		{offering("g"), call, "text(" + call + ")."},
	} {
		for at := range c.text {
			_, in, out := build(&c.plan)
			in.Start(event.Block{Kind: model.Text})
			delta(in, jsonbuf.Encoded(c.text[:at]))
			delta(in, jsonbuf.Encoded(c.text[at:]))
			in.Stop(event.End{})
			in.Finish(event.Ending{})
			if got := out.String(); got != c.want {
				t.Fatalf("%q split at %d gave %q, want %q", c.text, at, got, c.want)
			}
		}
	}
}

func TestTextIsHeldOnlyWhileItCouldBeACall(t *testing.T) {
	plan := offering("f")
	chain, in, out := build(&plan)
	in.Start(event.Block{Kind: model.Text})
	in.Delta("Use <tool")
	if got := out.String(); got != "text(Use " || !chain.Holding() {
		t.Errorf("in doubt: %q", got)
	}
	in.Delta("s> here")
	if got := out.String(); got != "text(Use <tools> here" || chain.Holding() {
		t.Errorf("out of doubt: %q", got)
	}
}
