package messages

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

var roleWords = [...]jsonbuf.Escaped{model.User: "user", model.Assistant: "assistant", model.System: "system"}

// AppendRequest appends the request for a prompt.
func AppendRequest(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	dst = p.AppendHead(dst).RawMember("cache_control", p.Cache)
	if len(p.Stops) > 0 {
		dst = dst.Key("stop_sequences").Strings(p.Stops)
	}
	if p.User != "" {
		dst = dst.Key("metadata").Add(`{"user_id":"`, p.User, `"}`)
	}
	dst = appendTools(appendChoice(appendConfig(appendThinking(dst, p), p), &p.Choice), p.Tools)
	if len(p.System) > 0 {
		dst = appendContent(dst.Key("system"), p, p.System)
	}
	dst = dst.Key("messages").Add("[")
	for _, turn := range p.Turns {
		dst = dst.Comma().Add(`{"role":"`, roleWords[turn.Role], `","content":`)
		dst = appendContent(dst, p, turn.Blocks).Add("}")
	}
	return dst.Add("]}")
}

func appendThinking(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	switch t := p.Thought; {
	case t.Budget > 0:
		return dst.Key("thinking").Add(`{"type":"enabled","budget_tokens":`).Int(t.Budget).Add("}")
	case t.Effort == profile.EffortNone:
		return dst.RawMember("thinking", `{"type":"disabled"}`)
	case t.On() && (t.Hidden || p.Profile.Omits("thinking.display")):
		return dst.RawMember("thinking", `{"type":"adaptive"}`)
	case t.On(): // newer models show nothing unless asked
		return dst.RawMember("thinking", `{"type":"adaptive","display":"summarized"}`)
	}
	return dst
}

func appendConfig(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	effort := p.Thought.Effort > profile.EffortNone
	if !effort && p.Output.Kind != model.OutputSchema {
		return dst
	}
	dst = dst.Key("output_config").Add("{")
	if effort {
		dst = dst.Member("effort", jsonbuf.Encoded(p.Thought.Effort.String()))
	}
	if p.Output.Kind == model.OutputSchema {
		dst = dst.Key("format").Add(`{"type":"json_schema","schema":`).Raw(p.Output.RawSchema).Add("}")
	}
	return dst.Add("}")
}

func appendChoice(dst jsonbuf.Buf, c *model.Choice) jsonbuf.Buf {
	if c.Mode == model.ChoiceUnsaid && !c.Serial {
		return dst
	}
	dst = dst.Key("tool_choice").Add("{").Member("type", choiceWords[max(c.Mode, model.ChoiceAuto)])
	if c.Mode == model.ChoiceNamed {
		dst = dst.Member("name", c.Name)
	}
	if c.Serial && c.Mode != model.ChoiceNone {
		dst = dst.Key("disable_parallel_tool_use").Bool(true)
	}
	return dst.Add("}")
}

func appendTools(dst jsonbuf.Buf, tools []model.Tool) jsonbuf.Buf {
	if len(tools) == 0 {
		return dst
	}
	dst = dst.Key("tools").Add("[")
	for i := range tools {
		tool := &tools[i]
		dst = dst.Comma().Add(`{"name":"`, tool.Name, `"`)
		if tool.Kind == model.WebSearch {
			dst = tool.AppendLocation(dst.Member("type", "web_search_20250305"))
			if !tool.Domains.Empty() {
				dst = dst.RawMember("allowed_domains", tool.Domains.Raw())
			}
		}
		if tool.Strict == model.Strict {
			dst = dst.Key("strict").Bool(true)
		}
		dst = dst.Member("description", tool.Description).RawMember("input_schema", tool.RawSchema)
		dst = dst.RawMember("cache_control", tool.Cache).Add("}")
	}
	return dst.Add("]")
}

func appendContent(dst jsonbuf.Buf, p *model.Prompt, blocks []model.Block) jsonbuf.Buf {
	needsBlock := func(b model.Block) bool { return b.Kind != model.Text || b.Cache != "" }
	if p.Profile.PlainContent && !slices.ContainsFunc(blocks, needsBlock) {
		return model.AppendText(dst.Add(`"`), blocks).Add(`"`)
	}
	dst = dst.Add("[")
	for i := range blocks {
		dst = appendBlock(dst.Comma(), p, &blocks[i])
		if blocks[i].Kind != model.Reasoning { // which cannot be marked
			dst = dst.RawMember("cache_control", blocks[i].Cache)
		}
		dst = dst.Add("}")
	}
	return dst.Add("]")
}

// appendBlock leaves the block's object open.
func appendBlock(dst jsonbuf.Buf, p *model.Prompt, b *model.Block) jsonbuf.Buf {
	switch {
	case b.Kind == model.Text:
		return dst.Add(`{"type":"text","text":"`, b.Text, `"`)
	case b.Kind == model.Call:
		dst = dst.Add(`{"type":"tool_use","id":"`, b.ID, `","name":"`, b.Name, `","input":`)
		if b.Input != "" {
			return dst.Raw(b.Input)
		}
		return model.AppendObject(dst, b.Text, &p.Scratch)
	case b.Kind == model.Result:
		return appendResult(dst, p, b)
	case b.Kind == model.Image:
		return appendSource(dst.Add(`{"type":"image"`), b)
	case b.Kind == model.File:
		return appendSource(dst.Add(`{"type":"document"`), b).Member("title", b.FileName())
	case b.Seal == model.SealRedacted:
		return dst.Add(`{"type":"redacted_thinking","data":"`, b.State(), `"`)
	case b.Seal == model.SealSignedNil:
		return dst.Add(`{"type":"thinking","thinking":"","signature":"`, b.State(), `"`)
	}
	return dst.Add(`{"type":"thinking","thinking":"`, b.Text, `","signature":"`, b.State(), `"`)
}

func appendResult(dst jsonbuf.Buf, p *model.Prompt, b *model.Block) jsonbuf.Buf {
	dst = dst.Add(`{"type":"tool_result","tool_use_id":"`, b.ID, `"`)
	if b.Failed {
		dst = dst.Key("is_error").Bool(true)
	}
	switch {
	case len(b.Parts) == 0:
		return dst
	case len(b.Parts) == 1 && b.Parts[0].Kind == model.Text:
		return dst.Member("content", b.Parts[0].Text)
	}
	return appendContent(dst.Key("content"), p, b.Parts)
}

func appendSource(dst jsonbuf.Buf, b *model.Block) jsonbuf.Buf {
	if b.Remote {
		return dst.Add(`,"source":{"type":"url","url":"`, b.Text, `"}`)
	}
	return dst.Add(`,"source":{"type":"base64","media_type":"`, b.MediaType(), `","data":"`, b.Text, `"}`)
}
