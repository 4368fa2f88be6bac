package responses

import (
	"cmp"
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// AppendRequest appends the request for a prompt.
func AppendRequest(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	dst = openai.AppendSettings(dst, p)
	if p.Operation == wire.Generate && !p.Profile.Omits("store") {
		dst = dst.Key("store").Bool(false)
	}
	if p.Operation == wire.Generate && !p.Profile.Omits("include") {
		dst = appendInclude(dst, p)
	}
	dst = appendTools(appendChoice(appendTextConfig(appendReasoningConfig(dst, p), p), &p.Choice), p)

	// JSON mode looks for the word "json" in the input, and not in the instructions.
	inInput := p.Output.Kind == model.OutputJSON || len(p.Turns) == 0
	if len(p.System) > 0 && !inInput {
		dst = model.AppendText(dst.Key("instructions").Add(`"`), p.System).Add(`"`)
	}
	dst = dst.Key("input").Add("[")
	if len(p.System) > 0 && inInput {
		dst = appendMessage(dst, p, instructingRole(p), p.System)
	}
	for _, turn := range p.Turns {
		switch turn.Role {
		case model.Assistant:
			dst = appendAssistant(dst, p, turn.Blocks)
		case model.User:
			dst = appendUser(dst, p, turn)
		default:
			dst = appendMessage(dst, p, instructingRole(p), turn.Blocks)
		}
	}
	return dst.Add("]}")
}

func instructingRole(p *model.Prompt) jsonbuf.Escaped {
	if p.Profile.DeveloperRole {
		return "developer"
	}
	return "system"
}

func appendInclude(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	include := make([]jsonbuf.Escaped, 0, 3)
	if len(p.Profile.Efforts) > 0 {
		include = append(include, includeReasoning)
	}
	if p.Logprobs {
		include = append(include, includeLogprobs)
	}
	if slices.ContainsFunc(p.Tools, func(tool model.Tool) bool { return tool.Kind == model.WebSearch }) {
		include = append(include, includeSources)
	}
	if len(include) == 0 {
		return dst
	}
	return dst.Key("include").Strings(include)
}

func appendReasoningConfig(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	t := p.Thought
	shown := t.On() && !t.Hidden && !p.Profile.Omits("reasoning.summary")
	if t.Effort == 0 && !shown {
		return dst
	}
	dst = dst.Key("reasoning").Add("{").Member("effort", jsonbuf.Encoded(t.Effort.String()))
	if shown {
		dst = dst.Member("summary", "auto")
	}
	return dst.Add("}")
}

func appendTextConfig(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	if p.Output.Kind == model.OutputText && p.Verbosity == "" {
		return dst
	}
	dst = dst.Key("text").Add("{").Member("verbosity", p.Verbosity)
	switch p.Output.Kind {
	case model.OutputJSON:
		dst = dst.RawMember("format", `{"type":"json_object"}`)
	case model.OutputSchema:
		dst = openai.AppendSchema(dst.Key("format").Add(`{"type":"json_schema"`), &p.Output).Add("}")
	}
	return dst.Add("}")
}

var toolTypes = [...]jsonbuf.Escaped{
	model.Function: "function", model.Freeform: "custom", model.WebSearch: "web_search",
}

func openTool(dst jsonbuf.Buf, kind model.ToolKind, name jsonbuf.Escaped) jsonbuf.Buf {
	dst = dst.Add(`{"type":"`, toolTypes[kind], `"`)
	if kind == model.WebSearch {
		return dst
	}
	return dst.Member("name", name)
}

func appendChoice(dst jsonbuf.Buf, c *model.Choice) jsonbuf.Buf {
	if c.Mode != model.ChoiceNamed {
		return dst
	}
	return openTool(dst.Key("tool_choice"), c.Kind, c.Name).Add("}")
}

func appendTools(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	tools, omitsStrict := p.Tools, p.Profile.Omits("tools.strict")
	if len(tools) == 0 {
		return dst
	}
	dst = dst.Key("tools").Add("[")
	for i := range tools {
		tool := &tools[i]
		dst = tool.AppendLocation(openTool(dst.Comma(), tool.Kind, tool.Name).Member("description", tool.Description))
		switch {
		case tool.Kind == model.Function && omitsStrict:
			dst = dst.RawMember("parameters", tool.RawSchema)
		case tool.Kind == model.Function: // leaving strict out would mean "strict if possible"
			dst = dst.Key("strict").Bool(tool.Strict == model.Strict).RawMember("parameters", tool.RawSchema)
		case tool.Grammar != "":
			dst = dst.Add(`,"format":{"type":"grammar","syntax":"`, tool.Syntax, `","definition":"`, tool.Grammar, `"}`)
		case !tool.Domains.Empty():
			dst = dst.Add(`,"filters":{"allowed_domains":`).Raw(tool.Domains.Raw()).Add("}")
		}
		dst = dst.Add("}")
	}
	return dst.Add("]")
}

func appendUser(dst jsonbuf.Buf, p *model.Prompt, turn model.Turn) jsonbuf.Buf {
	results, rest := turn.Results()
	for i := range results {
		b := &results[i]
		dst = dst.Comma().Add(`{"type":"`, callTypes[b.Tool], `_output","call_id":"`, b.ID, `","output":`)
		if model.HasMedia(b.Parts) {
			dst = appendParts(dst, b.Parts).Add("}")
		} else {
			dst = model.AppendText(dst.Add(`"`), b.Parts).Add(`"}`)
		}
	}
	for len(rest) > 0 {
		n := slices.IndexFunc(rest, func(b model.Block) bool { return b.Kind == model.Compaction })
		switch {
		case n < 0:
			return appendMessage(dst, p, "user", rest)
		case n > 0:
			dst = appendMessage(dst, p, "user", rest[:n])
		}
		dst, rest = dst.Comma().Add(`{"type":"compaction","encrypted_content":"`, rest[n].Text, `"}`), rest[n+1:]
	}
	return dst
}

func appendMessage(dst jsonbuf.Buf, p *model.Prompt, role jsonbuf.Escaped, blocks []model.Block) jsonbuf.Buf {
	dst = dst.Comma().Add(`{"type":"message","role":"`, role, `","content":`)
	if p.Profile.PlainContent && !model.HasMedia(blocks) {
		return model.AppendText(dst.Add(`"`), blocks).Add(`"}`)
	}
	return appendParts(dst, blocks).Add("}")
}

func appendParts(dst jsonbuf.Buf, blocks []model.Block) jsonbuf.Buf {
	dst = dst.Add("[")
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Kind == model.Image:
			dst = openai.AppendURL(dst.Comma().Add(`{"type":"input_image","image_url":`), b)
			dst = dst.Member("detail", cmp.Or(b.Detail(), "auto")).Add("}")
		case b.Kind == model.File && b.Remote:
			dst = dst.Comma().Add(`{"type":"input_file","file_url":"`, b.Text, `"}`)
		case b.Kind == model.File:
			dst = openai.AppendFile(dst.Comma().Add(`{"type":"input_file"`), b).Add("}")
		default:
			dst = dst.Comma().Add(`{"type":"input_text","text":"`, b.Text, `"}`)
		}
	}
	return dst.Add("]")
}

var (
	callTypes = [...]jsonbuf.Escaped{
		model.Function: "function_call", model.Freeform: "custom_tool_call", model.ToolSearch: "tool_search_call",
	}
	callTexts = [...]jsonbuf.Escaped{
		model.Function: "arguments", model.Freeform: "input", model.ToolSearch: "arguments",
	}
)

func appendAssistant(dst jsonbuf.Buf, p *model.Prompt, blocks []model.Block) jsonbuf.Buf {
	// OpenAI's newer models need to tell a preamble from an answer.
	var phase jsonbuf.Escaped
	if p.Profile.OpenAIFields && len(p.Profile.Efforts) > 0 && model.Has(blocks, model.Call) {
		phase = "commentary"
	}
	for i := 0; i < len(blocks); i++ {
		switch b := &blocks[i]; b.Kind {
		case model.Call:
			dst = dst.Comma().Add(`{"type":"`, callTypes[b.Tool], `","call_id":"`, b.ID, `","name":"`, b.Name, `"`)
			dst = b.AppendArguments(dst.Key(callTexts[b.Tool]).Add(`"`)).Add(`"}`)
		case model.Reasoning:
			dst = appendPastReasoning(dst.Comma(), b)
		default:
			first := i
			for i+1 < len(blocks) && blocks[i+1].Kind == model.Text {
				i++
			}
			dst = appendPastText(dst, p, phase, blocks[first:i+1])
		}
	}
	return dst
}

func appendPastText(dst jsonbuf.Buf, p *model.Prompt, phase jsonbuf.Escaped, blocks []model.Block) jsonbuf.Buf {
	if p.Profile.PlainContent {
		return appendMessage(dst, p, "assistant", blocks)
	}
	dst = dst.Comma().Add(`{"type":"message","role":"assistant"`).Member("phase", phase)
	return model.AppendText(dst.Add(`,"content":[{"type":"output_text","text":"`), blocks).Add(`"}]}`)
}

func appendPastReasoning(dst jsonbuf.Buf, b *model.Block) jsonbuf.Buf {
	dst = dst.Add(`{"type":"reasoning"`).Member("id", b.ID).Member("encrypted_content", b.State())
	switch {
	case b.Text == "":
		return dst.Add(`,"summary":[]}`)
	case b.Seal == model.SealRaw:
		return dst.Add(`,"summary":[],"content":[{"type":"reasoning_text","text":"`, b.Text, `"}]}`)
	}
	return dst.Add(`,"summary":[{"type":"summary_text","text":"`, b.Text, `"}]}`)
}
