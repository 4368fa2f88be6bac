package fit

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/triglot-proxy/triglot/translate/internal/chat"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/messages"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/responses"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

var formats = [wire.FormatCount]struct {
	client   *model.ClientRules
	upstream *model.UpstreamRules
	read     func(*model.Reader) *model.Error
}{
	wire.Chat:      {&chat.ClientRules, &chat.UpstreamRules, chat.ReadRequest},
	wire.Messages:  {&messages.ClientRules, &messages.UpstreamRules, messages.ReadRequest},
	wire.Responses: {&responses.ClientRules, &responses.UpstreamRules, responses.ReadRequest},
}

// plainServer is a known server with no quirks but those in the YAML.
func plainServer(t *testing.T, quirks string) *profile.Profile {
	t.Helper()
	p := profile.For("", "")
	p.Dialect, p.DeveloperRole, p.LateSystem, p.AgentTools = "plain", true, true, true
	p.Thinking, p.Functions = profile.ThinkingAdaptive, true
	if err := yaml.Unmarshal([]byte("{"+quirks+"}"), &p); err != nil {
		t.Fatal(err)
	}
	return &p
}

// start begins a job for a server of the request's own format.
func start(t *testing.T, format wire.Format, members string, p *profile.Profile) *Fitter {
	t.Helper()
	root, invalid := new(outline.Doc).Parse("{" + members + "}")
	if invalid != nil {
		t.Fatal(invalid)
	}
	r := &model.Request{Source: format, Root: root, Limit: model.NoLimit}
	reader := &model.Reader{Request: r}
	if err := cmp.Or(reader.CheckFields(), formats[format].read(reader)); err != nil {
		t.Fatal(err.Message)
	}
	plan := new(model.Plan)
	plan.Reset()
	f := Start(&Job{
		Request: r, Client: formats[format].client, Upstream: formats[format].upstream, Format: format,
		Profile: p, Origin: "o", Plan: plan, Report: new(loss.Report),
	})
	return f
}

const (
	hi         = `"messages":[{"role":"user","content":"hi"}]`
	tool       = `"tools":[{"type":"function","function":{"name":"f"}}],`
	instructed = `"messages":[{"role":"system","content":"A"},{"role":"system","content":"B"}]`
	picture    = `{"type":"image_url","image_url":{"url":"data:image/png;base64,QUJD"}}`
	toolLoop   = `"messages":[{"role":"user","content":"hi"},` +
		`{"role":"assistant","reasoning_content":"","tool_calls":[{"id":"call_1","function":{"name":"f"}}]},` +
		`{"role":"tool","tool_call_id":"call_1","content":[` + picture + `]},{"role":"user","content":"so?"}]`
)

// needs holds, for each step with a condition, a request and the quirk that makes it needed.
var needs = map[string]struct {
	format          wire.Format
	members, quirks string
}{
	"compaction":  {wire.Responses, `"input":[{"type":"compaction_trigger"}]`, "compacts: false"},
	"thread":      {wire.Messages, `"thread":{"id":"t"},` + hi, "threads: false"},
	"web search":  {wire.Responses, `"tools":[{"type":"web_search"}],"input":"hi"`, "web_search: false"},
	"agent tools": {wire.Responses, `"tools":[{"type":"custom","name":"p"}],"input":"hi"`, "agent_tools: false"},
	"own reasoning": {wire.Responses,
		`"input":[{"type":"reasoning","encrypted_content":"triglot:1:o:x::S"}]`, ""},
	"refused reasoning":   {wire.Chat, toolLoop, "omit: [messages.reasoning_content]"},
	"missing reasoning":   {wire.Chat, toolLoop, "reasoning_required: true"},
	"media of the server": {wire.Chat, toolLoop, "images: false"},
	"kind of thinking":    {wire.Messages, `"thinking":{"type":"adaptive"},` + hi, "thinking: budget"},
	"budget": {wire.Messages,
		`"max_tokens":9000,"thinking":{"type":"enabled","budget_tokens":8000},` + hi, "max_output: 4000"},
	"no tool choice":    {wire.Chat, tool + `"tool_choice":"none",` + hi, "omit: [tool_choice]"},
	"no stop sequences": {wire.Chat, `"stop":"END",` + hi, "omit: [stop]"},
	"call ids":          {wire.Chat, toolLoop, "short_call_ids: true"},
	"user after tool":   {wire.Chat, toolLoop, "user_after_tool: false"},
	"late system": {wire.Responses,
		`"input":[{"role":"user","content":"hi"},{"role":"system","content":"S"}]`, "late_system: false"},
	"plain content":    {wire.Chat, hi, "plain_content: true"},
	"legacy functions": {wire.Chat, `"functions":[{"name":"f"}],` + hi, "functions: false"},
	"plain tool names": {wire.Chat, `"functions":[{"name":"1f"}],` + hi, "plain_tool_names: true"},
	"strict tools":     {wire.Chat, tool + hi, "omit: [tools.strict]"},
	"files as images": {wire.Chat,
		`"messages":[{"role":"user","content":[{"type":"file","file":{"file_data":"QQ"}}]}]`, "files_as_images: true"},
	"image detail":          {wire.Chat, toolLoop, "omit: [content.detail]"},
	"no reasoning controls": {wire.Chat, `"reasoning_effort":"low",` + hi, "efforts: []"},
	"reasoning level":       {wire.Chat, `"reasoning_effort":"low",` + hi, "reasoning_off: true"},
	"forced call":           {wire.Chat, tool + `"tool_choice":"required",` + hi, "forced_tools: false"},
	"named call":            {wire.Chat, tool + `"tool_choice":{"name":"f"},` + hi, "named_tool_choice: false"},
	"no output format":      {wire.Chat, `"response_format":{"type":"json_object"},` + hi, "json_mode: false"},
	"no tools":              {wire.Chat, tool + hi, "tools: false"},
	"one call a turn":       {wire.Chat, `"messages":[{"role":"tool"},{"role":"tool"}]`, "one_call_per_turn: true"},
	"named results":         {wire.Chat, toolLoop, "named_results: true"},
	"long descriptions": {wire.Chat,
		`"functions":[{"name":"f","description":"` + strings.Repeat("a", 1025) + `"}],` + hi,
		"short_descriptions: true"},
	"system prompt":     {wire.Chat, hi, "needs_system: true"},
	"no system role":    {wire.Chat, instructed, "system_role: false"},
	"one system prompt": {wire.Chat, instructed, "late_system: false, self_hosted: true"},
	"media in results":  {wire.Chat, toolLoop, "media_in_results: false"},
	"user at both ends": {wire.Chat, instructed, "user_at_ends: true"},
	"no cache marks":    {wire.Messages, `"cache_control":{"type":"ephemeral"},` + hi, "cache_marks: false"},
	"developer role":    {wire.Chat, `"messages":[{"role":"developer","content":"D"}]`, "developer_role: false"},
}

func neededSteps(f *Fitter) (names []string) {
	f.draft.begin(true)
	for _, s := range steps {
		if s.needed != nil && s.appliesTo(&f.draft) {
			names = append(names, s.name)
		}
	}
	return names
}

func TestAStepWithNoEditIsWhatStopsARequestFromPassing(t *testing.T) {
	for name, c := range needs {
		t.Run(name, func(t *testing.T) {
			s := steps[slices.IndexFunc(steps, func(s step) bool { return s.name == name })]
			f := start(t, c.format, c.members, plainServer(t, c.quirks))
			if got := neededSteps(f); !slices.Equal(got, []string{name}) || f.Passes() != (s.edit != nil) {
				t.Errorf("the needed steps are %q, and passing is %v", got, f.Passes())
			}
			f = start(t, c.format, c.members, plainServer(t, "compacts: true, threads: true"))
			if c.quirks != "" && !f.Passes() {
				t.Errorf("without the quirk, %q is needed", neededSteps(f))
			}
		})
	}
}

func TestAnUnknownServerIsTrustedUntilItRefuses(t *testing.T) {
	p, c := profile.For("", ""), needs["agent tools"]
	if !start(t, c.format, c.members, &p).Passes() {
		t.Error("an assumption was acted on")
	}
	p.Confirmed = profile.FactAgentTools
	if start(t, c.format, c.members, &p).Passes() {
		t.Error("a confirmed fact was not acted on")
	}
}

func TestWhatCannotBeRebuiltIsLeftToTheServerUnlessItWouldMisreadIt(t *testing.T) {
	for name, passes := range map[string]bool{"call ids": true, "no stop sequences": false} {
		c := needs[name]
		if got := start(t, c.format, `"n":2,`+c.members, plainServer(t, c.quirks)).Passes(); got != passes {
			t.Errorf("%s: passing is %v", name, got)
		}
	}
}

// script spells a history: a role's letter, then text, or ~reasoning, >a call's id or <a result's.
func script(text string) (blocks []model.Block) {
	for word := range strings.FieldsSeq(text) {
		b := model.Block{Role: model.Role(strings.IndexByte("uasd", word[0])), Text: jsonbuf.Escaped(word[1:])}
		switch word[min(1, len(word)-1)] {
		case '~':
			b.Kind = model.Reasoning
		case '>':
			b.Kind, b.ID = model.Call, b.Text[1:]
		case '<':
			b.Kind, b.ID, b.Parts = model.Result, b.Text[1:], []model.Block{{Text: b.Text}}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func unscript(blocks []model.Block) string {
	var words []string
	for _, b := range blocks {
		if b.Kind == model.Result {
			b.Text = "<" + b.ID
		}
		words = append(words, "uasd"[b.Role:b.Role+1]+string(b.Text))
	}
	return strings.Join(words, " ")
}

func TestStepsOnTheHistory(t *testing.T) {
	const tagged = "u" + wordsSystemOpen + "2" + wordsSystemClose
	for _, c := range []struct {
		step          func(*draft)
		format        wire.Format
		before, after string
	}{
		{trimReasoning, wire.Messages, "u1 a~r a2 a~r u3 a~r a u4", "u1 a~r a2 u3 u4"},
		{trimReasoning, wire.Chat, "u1 a2 a~r u3 a~r u4", "u1 a2 a~r u3 u4"},
		{dropBlankText, wire.Chat, "u1 u a2 u a3 a", "u1 a2 u a3"},
		{dropBlankText, wire.Messages, `u1 a2 u\n a3`, "u1 a2 a3"},
		{pairCalls, wire.Chat, "a>x a>y u1 u<y", "a>x a>y u<y u<x u1"},
		{pairCalls, wire.Chat, "u1 u<x", "u1 u" + wordsOrphan + " u<x"},
		{bridgeResults, wire.Chat, "a>x u<x u1 a>y u<y a2", "a>x u<x a" + wordsBridge + " u1 a>y u<y a2"},
		{openWithUser, wire.Messages, "s1 a2", "s1 u" + wordsContinue + " a2"},
		{openWithUser, wire.Chat, "s1 a2", "s1 a2"},
		{tagMisplacedSystem, wire.Messages, "s0 u1 s2 a3", "s0 u1 s2 a3"},
		{tagMisplacedSystem, wire.Messages, "u1 s2 u3", "u1 " + tagged + " u3"},
		{tagMisplacedSystem, wire.Messages, "a1 s2", "a1 " + tagged},
		{fitLastTurn, wire.Messages, "u1 a2", "u1 a2 u" + wordsContinue},
		{renameDeveloper, wire.Chat, "u1 d2", "u1 s2"},
	} {
		d := &start(t, c.format, hi, plainServer(t, "")).draft
		d.blocks = script(c.before)
		c.step(d)
		if got := unscript(d.blocks); got != c.after {
			t.Errorf("toward %s, %q became %q, not %q", c.format, c.before, got, c.after)
		}
	}
}

func TestToolNamesAreLegalDistinctAndStable(t *testing.T) {
	var (
		names toolNamer
		arena jsonbuf.Arena
	)
	names.reset()
	rule, seen := nameRule{maxSize: 20}, map[jsonbuf.Escaped]bool{}
	keys := []toolKey{{"", "a__b"}, {"a", "b"}, {"", "a.b"}, {"", "a b"}, {}, {"mcp", "a_very_long_tool_name"}}
	for _, key := range keys {
		name, _ := names.name(key, rule, &arena)
		again, madeUp := names.name(key, rule, &arena)
		if !rule.takes(name) || seen[name] || again != name || madeUp {
			t.Errorf("%v is named %q, then %q", key, name, again)
		}
		seen[name] = true
	}
}

func TestRepeatedCallIDsAreToldApart(t *testing.T) {
	ledger, arena := callLedger{rule: idRule{short: true}}, new(jsonbuf.Arena)
	ledger.reset()
	blocks := script("a>x a>x u<x u<x u<x")
	ledger.open(&blocks[0], arena)
	ledger.open(&blocks[1], arena)
	for i, awaited := range []bool{true, true, false} {
		result := &blocks[2+i]
		answered := ledger.answer(result, arena)
		if answered != awaited || awaited && (result.ID != blocks[i].ID || !ledger.rule.takes(result.ID)) {
			t.Errorf("result %d has the id %q", i, result.ID)
		}
	}
	if blocks[0].ID == blocks[1].ID {
		t.Errorf("both calls have the id %q", blocks[0].ID)
	}
}
