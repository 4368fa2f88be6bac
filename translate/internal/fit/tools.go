package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/schema"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const (
	freeformMembers = `"type":"object","properties":{"input":{"type":"string"}},"required":["input"]`
	webSearchName   = "web_search"
)

func isSearch(tool model.Tool) bool { return tool.Kind == model.WebSearch }

// selectTools keeps each allowed tool once, and a web search only if the format can spell it.
func selectTools(d *draft) {
	r := d.Request
	var allowed map[jsonbuf.Escaped]bool
	if r.Choice.Allowed != nil {
		allowed = make(map[jsonbuf.Escaped]bool, len(r.Choice.Allowed))
		for _, name := range r.Choice.Allowed {
			allowed[name] = true
		}
	}
	searches := d.Upstream.WebSearch && !slices.ContainsFunc(r.Tools, func(tool model.Tool) bool {
		return !isSearch(tool) && keyOf(tool.Namespace, tool.Name) == toolKey{name: webSearchName}
	})
	for _, tool := range r.Tools {
		if isSearch(tool) {
			tool.Name = webSearchName
		}
		switch {
		case allowed != nil && !allowed[tool.Name]:
		case isSearch(tool) && d.uses(loss.SearchOptions) && d.verdict(loss.SearchOptions) == loss.Copy:
		case isSearch(tool) && (tool.Closed || !searches):
			d.drop(loss.WebSearch)
		case d.names.declare(keyOf(tool.Namespace, tool.Name)):
			d.prompt.Tools = append(d.prompt.Tools, tool)
		case isSearch(tool):
			d.drop(loss.WebSearch)
		}
	}
}

func lacksSearch(d *draft) bool {
	lacks := !d.Profile.WebSearch || !d.Profile.Tools
	return lacks && d.Upstream.WebSearch && slices.ContainsFunc(d.tools(), isSearch)
}

func dropSearch(d *draft) {
	d.prompt.Tools = slices.DeleteFunc(d.prompt.Tools, isSearch)
	d.drop(loss.WebSearch)
}

// refuseLostSearch keeps a model from inventing the results of the one tool that it was given.
func refuseLostSearch(d *draft) {
	r := d.Request
	lost := len(r.Tools) > 0 && len(d.prompt.Tools) == 0 && d.verdict(loss.SearchOptions) != loss.Copy
	wanted := d.prompt.Operation == wire.Generate && d.prompt.Choice.Mode != model.ChoiceNone && r.Choice.Allowed == nil
	if lost && wanted && !r.Choice.Forced() {
		d.refuse(d.label(loss.WebSearch), "is the request's only tool, and this upstream cannot search in that way")
	}
}

// ignoresFunctions: most servers take the field and never show it to the model.
func ignoresFunctions(d *draft) bool { return d.Request.LegacyCalls && !d.Profile.Functions }

// nameTools gives each tool a name that the target takes, and leaves the way back in the Plan.
func nameTools(d *draft) {
	plan := d.Plan
	for i := range d.prompt.Tools {
		tool := &d.prompt.Tools[i]
		alias := model.Alias{Kind: tool.Kind, Name: tool.Name, Namespace: tool.Namespace}
		tool.Name, tool.Namespace = toolName(d, tool.Namespace, tool.Name), ""
		if tool.Kind != model.WebSearch && alias != (model.Alias{Name: tool.Name}) {
			alias.Name, alias.Namespace = plan.Arena.Join(alias.Name), plan.Arena.Join(alias.Namespace)
			plan.Aliases[plan.Arena.Join(tool.Name)] = alias
		}
		if tool.Description == "" && d.Profile.PlainContent && !isSearch(*tool) {
			tool.Description = tool.Name
		}
		if tool.Kind == model.ToolSearch {
			tool.Kind = model.Function
		}
	}
}

func lacksAgentTools(d *draft) bool {
	takes := d.Profile.AgentTools && d.Profile.Tools && (d.passing || d.Upstream.FreeformTools)
	return d.Request.AgentTools && !takes && d.believes(profile.FactAgentTools)
}

// wrapFreeformTools turns each into a function that takes one string.
func wrapFreeformTools(d *draft) {
	var freeformSchema jsonbuf.Raw = "{" + freeformMembers + `,"additionalProperties":false}`
	if toolForm(d).Level == schema.Minimal {
		freeformSchema = "{" + freeformMembers + "}"
	}
	for i := range d.prompt.Tools {
		tool := &d.prompt.Tools[i]
		if tool.Kind != model.Freeform {
			continue
		}
		description := d.arena.Buf.Add(tool.Description, wordsFreeform)
		if tool.Grammar != "" {
			description = description.Add(wordsGrammar, tool.Syntax, ` grammar:\n`, tool.Grammar)
		}
		tool.Kind, tool.Description, tool.RawSchema = model.Function, d.arena.Keep(description), freeformSchema
		d.change(loss.Freeform)
	}
}

const maxShortDescription = 1024

func isLongDescription(tool model.Tool) bool { return len(tool.Description) > maxShortDescription }

func hasLongDescription(d *draft) bool {
	return d.Profile.ShortDescriptions && slices.ContainsFunc(d.tools(), isLongDescription)
}

func moveDescriptions(d *draft) {
	moved := d.arena.Buf
	for i := range d.prompt.Tools {
		if tool := &d.prompt.Tools[i]; isLongDescription(*tool) {
			moved = moved.Add(wordsAboutTool, tool.Name, `:\n`, tool.Description, `\n\n`)
			tool.Description = wordsDescribedAbove
		}
	}
	d.instruct(d.arena.Keep(moved[:len(moved)-len(`\n\n`)]))
	d.change(loss.Tools)
}
