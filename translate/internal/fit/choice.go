package fit

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// fitChoice points tool_choice at a tool as the upstream knows it.
func fitChoice(d *draft) {
	choice := &d.prompt.Choice
	if choice.Mode == model.ChoiceNamed {
		choice.Name, choice.Kind = chosenTool(d, choice)
	}
	switch {
	case len(d.prompt.Tools) == 0 && choice.Forced():
		d.refuse(d.label(loss.ToolChoice),
			"demands a call, but no tool is left that this upstream has; dropped: ["+d.Report.Dropped.String()+"]")
	case len(d.prompt.Tools) == 0:
		*choice = model.Choice{}
	case choice.Serial && (d.Upstream.NoToolChoice || d.rulesOut(loss.Parallel)):
		choice.Serial = false
		d.drop(loss.Parallel)
	}
}

func chosenTool(d *draft, choice *model.Choice) (jsonbuf.Escaped, model.ToolKind) {
	name := d.names.given[keyOf(choice.Namespace, choice.Name)]
	for i := 0; name == "" && i < len(d.Request.Tools); i++ {
		if tool := &d.Request.Tools[i]; tool.Name == choice.Name {
			name = d.names.given[keyOf(tool.Namespace, tool.Name)]
		}
	}
	for i := range d.prompt.Tools {
		if tool := &d.prompt.Tools[i]; tool.Name == name {
			return name, tool.Kind
		}
	}
	d.refuse(d.label(loss.ToolChoice), "forces the tool `"+loss.Label("", string(choice.Name))+
		"`, which is not declared or which this upstream does not have")
	return "", model.Function
}

func cannotForce(d *draft) bool {
	p := d.Profile
	if !d.prompt.Choice.Forced() {
		return false
	}
	barred := !p.ForcedTools || !p.ForcedWithReasoning && reasons(d)
	return barred && d.believes(profile.FactForcing) || !p.Tools || omitsChoice(d)
}

// askForCall stands in for a forced choice.
func askForCall(d *draft) {
	choice := &d.prompt.Choice
	if choice.Mode == model.ChoiceNamed {
		d.instruct(d.arena.Join(wordsCallThis, choice.Name, "."))
	} else {
		d.instruct(wordsCallAny)
	}
	choice.Mode, d.Plan.MustCall = model.ChoiceAuto, true
	d.change(loss.ToolChoice)
}

func cannotName(d *draft) bool {
	return d.prompt.Choice.Mode == model.ChoiceNamed && !d.Profile.NamedToolChoice
}

func offerOnlyChosen(d *draft) {
	p := &d.prompt
	p.Tools = slices.DeleteFunc(p.Tools, func(tool model.Tool) bool { return tool.Name != p.Choice.Name })
	p.Choice.Mode = model.ChoiceRequired
	d.change(loss.ToolChoice)
}

func omitsChoice(d *draft) bool { return d.Upstream.NoToolChoice || d.omits(loss.ToolChoice) }

// withholdChoice forbids calls, if it has to, by offering no tools.
func withholdChoice(d *draft) {
	p := &d.prompt
	if p.Choice.Mode == model.ChoiceNone {
		p.Tools = jsonbuf.Recycled(p.Tools)
		d.change(loss.ToolChoice)
	}
	p.Choice = model.Choice{Serial: p.Choice.Serial && len(p.Tools) > 0}
}
