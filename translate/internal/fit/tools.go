package fit

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const (
	// Codex files its main tools here, and its prompts call them by their bare names.
	defaultNamespace = "functions"
	freeformSchema   = `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false}`
	webSearchName    = "web_search"
)

type toolKey struct{ namespace, name jsonbuf.Escaped }

func keyOf(namespace, name jsonbuf.Escaped) toolKey {
	if namespace == defaultNamespace {
		namespace = ""
	}
	return toolKey{namespace, name}
}

func (f *Fitter) keepsFreeform() bool { return f.Upstream.FreeformTools && f.Profile.AgentTools }

func (f *Fitter) fitTools() {
	r := f.Request
	var allowed map[jsonbuf.Escaped]bool
	if r.Choice.Allowed != nil {
		allowed = make(map[jsonbuf.Escaped]bool, len(r.Choice.Allowed))
		for _, name := range r.Choice.Allowed {
			allowed[name] = true
		}
	}
	searches := f.Upstream.WebSearch && f.Profile.WebSearch &&
		!slices.ContainsFunc(r.Tools, func(tool model.Tool) bool {
			return tool.Kind != model.WebSearch && keyOf(tool.Namespace, tool.Name) == toolKey{name: webSearchName}
		})
	for _, tool := range r.Tools {
		if tool.Kind == model.WebSearch {
			tool.Name = webSearchName
		}
		_, declared := f.toolNames[keyOf(tool.Namespace, tool.Name)]
		switch {
		case allowed != nil && !allowed[tool.Name]:
		case tool.Kind == model.WebSearch && (declared || tool.Closed || !searches):
			f.drop(loss.WebSearch)
		case !declared:
			f.fitTool(&tool)
			f.prompt.Tools = append(f.prompt.Tools, tool)
		}
	}
}

// fitTool turns a tool into one that the target has, under a name that it takes.
func (f *Fitter) fitTool(tool *model.Tool) {
	alias := model.Alias{Kind: tool.Kind, Name: tool.Name, Namespace: tool.Namespace}
	tool.Name = f.toolName(tool.Namespace, tool.Name)
	switch {
	case tool.Kind == model.WebSearch:
		return
	case tool.Kind != model.Freeform:
		tool.Kind = model.Function
		f.fitToolSchema(tool)
	case !f.keepsFreeform():
		description := f.arena.Buf.Add(tool.Description, wordsFreeform)
		if tool.Grammar != "" {
			description = description.Add(wordsGrammar, tool.Syntax, ` grammar:\n`, tool.Grammar)
		}
		tool.Kind, tool.Description, tool.RawSchema = model.Function, f.arena.Keep(description), freeformSchema
		alias.Wrapped = true
		f.change(loss.Freeform)
	}
	if alias != (model.Alias{Name: tool.Name}) {
		plan := f.Plan
		alias.Name, alias.Namespace = plan.Arena.Join(alias.Name), plan.Arena.Join(alias.Namespace)
		plan.Aliases[plan.Arena.Join(tool.Name)] = alias
	}
}

// toolName is the one name by which the upstream knows a tool, in tools, in
// tool_choice and in the history.
func (f *Fitter) toolName(namespace, name jsonbuf.Escaped) jsonbuf.Escaped {
	key := keyOf(namespace, name)
	if fitted, ok := f.toolNames[key]; ok {
		return fitted
	}
	fitted := name
	if key.namespace != "" {
		fitted = f.arena.Join(namespace, "__", name)
	}
	_, taken := f.takenNames[fitted]
	if taken || fitted == "" || len(fitted) > f.Upstream.MaxToolName || !model.Plain(fitted) {
		fitted = f.legalName(fitted, xxh3.HashStringSeed(jsonbuf.Decoded(name), xxh3.HashString(string(key.namespace))))
		f.change(loss.Tools)
	}
	f.toolNames[key], f.takenNames[fitted] = fitted, struct{}{}
	return fitted
}

// legalName keeps the end of a long name, which is the part that tells tools of
// one server apart, and adds a hash to keep it distinct.
func (f *Fitter) legalName(name jsonbuf.Escaped, hash uint64) jsonbuf.Escaped {
	const hashSize = 8
	plain := jsonbuf.Decoded(name)
	legal := f.arena.Buf
	for _, c := range []byte(plain[max(0, len(plain)-(f.Upstream.MaxToolName-hashSize-1)):]) {
		if !model.PlainByte(c) {
			c = '_'
		}
		legal = append(legal, c)
	}
	return f.arena.Keep(appendBase62(legal.Add("_"), hash, hashSize))
}

func (f *Fitter) fitChoice() {
	p, asked := &f.prompt, f.Request.Choice
	if f.Plan.Summarize {
		asked = model.Choice{Mode: model.ChoiceNone}
	}
	if asked.Mode == model.ChoiceNamed {
		asked.Name, asked.Kind = f.chosenTool(asked)
	}
	if len(p.Tools) == 0 {
		if asked.Forced() {
			f.refuse(f.label(loss.ToolChoice), "demands a call, but no tool is left that this upstream has; dropped: ["+f.Report.Dropped.String()+"]")
		}
		return
	}
	if asked.Serial && f.Profile.Omits("parallel_tool_calls") {
		asked.Serial = false
		f.drop(loss.Parallel)
	}
	p.Choice = asked
	switch {
	case !asked.Forced():
	case !f.Profile.ForcedTools || f.Profile.Omits("tool_choice") || !f.Profile.ForcedWithReasoning && f.reasons():
		f.askForCall()
	case asked.Mode == model.ChoiceNamed && !f.Profile.NamedToolChoice:
		p.Tools = slices.DeleteFunc(p.Tools, func(tool model.Tool) bool { return tool.Name != asked.Name })
		p.Choice.Mode = model.ChoiceRequired
		f.change(loss.ToolChoice)
	}
	if f.Profile.Omits("tool_choice") {
		if p.Choice.Mode == model.ChoiceNone {
			p.Tools = jsonbuf.Recycled(p.Tools)
			f.change(loss.ToolChoice)
		}
		p.Choice = model.Choice{Serial: asked.Serial && len(p.Tools) > 0}
	}
}

// chosenTool finds the tool that tool_choice names, as the upstream knows it.
func (f *Fitter) chosenTool(choice model.Choice) (name jsonbuf.Escaped, kind model.ToolKind) {
	name, ok := f.toolNames[keyOf(choice.Namespace, choice.Name)]
	for i := 0; !ok && i < len(f.Request.Tools); i++ {
		if tool := &f.Request.Tools[i]; tool.Name == choice.Name {
			name, ok = f.toolNames[keyOf(tool.Namespace, tool.Name)]
		}
	}
	for i := range f.prompt.Tools {
		if tool := &f.prompt.Tools[i]; ok && tool.Name == name {
			return name, tool.Kind
		}
	}
	f.refuse(f.label(loss.ToolChoice), "forces the tool `"+loss.Label("", string(choice.Name))+"`, which is not declared or which this upstream does not have")
	return "", model.Function
}

// askForCall stands in for a forced choice. The words go in the opening, where
// they stay put from turn to turn, as signed reasoning needs.
func (f *Fitter) askForCall() {
	choice := &f.prompt.Choice
	if choice.Mode == model.ChoiceNamed {
		f.instructFirst(f.arena.Join(wordsCallThis, choice.Name, "."))
	} else {
		f.instructFirst(wordsCallAny)
	}
	choice.Mode, f.Plan.MustCall = model.ChoiceAuto, true
	f.change(loss.ToolChoice)
}

// reasons reports whether the model will reason on this request.
func (f *Fitter) reasons() bool {
	thought := f.prompt.Thought
	return thought.On() || f.Profile.Reasons && thought.Effort != profile.EffortNone
}
