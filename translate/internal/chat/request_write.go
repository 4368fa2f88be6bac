package chat

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// AppendRequest appends the request for a prompt.
func AppendRequest(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	dst = openai.AppendSettings(dst, p).Member("verbosity", p.Verbosity).RawMember("cache_control", p.Cache)
	if p.Stream && p.Profile.AsksForUsage() {
		dst = dst.RawMember("stream_options", `{"include_usage":true}`)
	}
	if len(p.Stops) > 0 {
		dst = dst.Key("stop").Strings(p.Stops)
	}
	if p.Logprobs {
		dst = dst.Key("logprobs").Bool(true)
	}
	if p.Prefill && p.Profile.Prefill == profile.PrefillContinue {
		dst = dst.Key("continue_final_message").Bool(true).Key("add_generation_prompt").Bool(false)
	}
	if p.Choice.Mode == model.ChoiceNamed {
		dst = dst.Key("tool_choice").Add(`{"type":"function","function":{"name":"`, p.Choice.Name, `"}}`)
	}
	dst = openai.AppendChatTools(appendOutput(appendThought(dst, p), &p.Output), p.Tools)

	dst = dst.Key("messages").Add("[")
	if len(p.System) > 0 {
		dst = appendMessage(dst, "system", p.System)
	}
	for i, turn := range p.Turns {
		switch turn.Role {
		case model.Assistant:
			dst = appendAssistant(dst, p, turn.Blocks, p.Prefill && i == len(p.Turns)-1)
		case model.User:
			dst = appendUser(dst, turn)
		case model.Developer:
			dst = appendMessage(dst, "developer", turn.Blocks)
		default:
			dst = appendMessage(dst, "system", turn.Blocks)
		}
	}
	return dst.Add("]}")
}

func appendThought(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	t := p.Thought
	switch control := p.Profile.ReasoningControl; {
	case t.Effort == 0 && !t.On():
		return dst
	case control == profile.ControlObject && t.Effort == 0:
		return dst.RawMember("reasoning", `{"enabled":true}`)
	case control == profile.ControlObject:
		return dst.Key("reasoning").Add(`{"effort":"`).Escape(t.Effort.String()).Add(`"}`)
	case (control == profile.ControlThinking || control == profile.ControlThinkingOnly) && !t.On():
		return dst.RawMember("thinking", `{"type":"disabled"}`)
	case control == profile.ControlThinkingOnly:
		return dst.RawMember("thinking", `{"type":"enabled"}`)
	case control == profile.ControlThinking:
		dst = dst.RawMember("thinking", `{"type":"enabled"}`)
	}
	return dst.Member("reasoning_effort", jsonbuf.Encoded(t.Effort.String()))
}

func appendOutput(dst jsonbuf.Buf, out *model.Output) jsonbuf.Buf {
	switch out.Kind {
	case model.OutputJSON:
		return dst.RawMember("response_format", `{"type":"json_object"}`)
	case model.OutputSchema:
		dst = dst.Key("response_format").Add(`{"type":"json_schema","json_schema":{`)
		return openai.AppendSchema(dst, out).Add("}}")
	}
	return dst
}

func appendUser(dst jsonbuf.Buf, turn model.Turn) jsonbuf.Buf {
	results, rest := turn.Results()
	for i := range results {
		dst = dst.Comma().Add(`{"role":"tool","tool_call_id":"`, results[i].ID, `"`).Member("name", results[i].Name)
		dst = model.AppendText(dst.Add(`,"content":"`), results[i].Parts).Add(`"}`)
	}
	if len(rest) > 0 {
		dst = appendMessage(dst, "user", rest)
	}
	return dst
}

// appendMessage writes plain text as one string, which every dialect takes.
func appendMessage(dst jsonbuf.Buf, role jsonbuf.Escaped, blocks []model.Block) jsonbuf.Buf {
	dst = dst.Comma().Add(`{"role":"`, role, `","content":`)
	if !model.HasMedia(blocks) {
		return model.AppendText(dst.Add(`"`), blocks).Add(`"}`)
	}
	dst = dst.Add("[")
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Kind == model.Image:
			dst = openai.AppendURL(dst.Comma().Add(`{"type":"image_url","image_url":{"url":`), b)
			dst = dst.Member("detail", b.Detail()).Add("}}")
		case b.Kind == model.File:
			dst = openai.AppendFile(dst.Comma().Add(`{"type":"file","file":{`), b).Add("}}")
		case b.Kind == model.Audio:
			dst = dst.Comma().Add(`{"type":"input_audio","input_audio":{"data":"`, b.Text)
			dst = dst.Add(`","format":"`, b.MediaType(), `"}}`)
		case b.Text != "":
			dst = dst.Comma().Add(`{"type":"text","text":"`, b.Text, `"}`)
		}
	}
	return dst.Add("]}")
}

func appendAssistant(dst jsonbuf.Buf, p *model.Prompt, blocks []model.Block, continued bool) jsonbuf.Buf {
	dst = dst.Comma().Add(`{"role":"assistant"`)
	reasoned := false
	for i := range blocks {
		reasoned = reasoned || blocks[i].Kind == model.Reasoning && blocks[i].Text != ""
	}
	switch field := p.Profile.ReasoningField; {
	case field == profile.FieldThinkingPart && reasoned:
		dst = dst.Add(`,"content":[{"type":"thinking","thinking":[{"type":"text","text":"`)
		dst = model.AppendReasoning(dst, blocks)
		dst = model.AppendText(dst.Add(`"}]},{"type":"text","text":"`), blocks).Add(`"}]`)
	case field != profile.FieldNone && (reasoned || p.Profile.ReasoningRequired):
		dst = model.AppendReasoning(dst.Key(jsonbuf.Escaped(field)).Add(`"`), blocks)
		if !reasoned {
			dst = dst.Escape(p.Profile.ReasoningFiller)
		}
		dst = dst.Add(`"`)
		fallthrough
	default:
		if model.Has(blocks, model.Text) || !p.Profile.NullContent {
			dst = model.AppendText(dst.Add(`,"content":"`), blocks).Add(`"`)
		} else {
			dst = dst.Add(`,"content":null`)
		}
	}
	if how := p.Profile.Prefill; continued && (how == profile.PrefillPrefix || how == profile.PrefillPartial) {
		dst = dst.Key(jsonbuf.Escaped(how)).Bool(true)
	}
	if model.Has(blocks, model.Reasoning) {
		dst = appendOpaque(appendThinkingBlocks(appendDetails(dst, p, blocks), blocks), blocks)
	}
	return appendCalls(dst, p, blocks).Add("}")
}

// appendDetails joins the turn's reasoning_details arrays into one.
func appendDetails(dst jsonbuf.Buf, p *model.Prompt, blocks []model.Block) jsonbuf.Buf {
	opened := false
	for i := range blocks {
		if blocks[i].Seal != model.SealDetails {
			continue
		}
		// The state has been through the client's hands, so it is checked again.
		details, _ := p.Scratch.Parse(jsonbuf.Decoded(blocks[i].State()))
		for detail := range details.Elements() {
			if !opened {
				dst, opened = dst.Key("reasoning_details").Add("["), true
			}
			dst = dst.Comma().Raw(detail.Raw())
		}
	}
	if opened {
		dst = dst.Add("]")
	}
	return dst
}

// appendThinkingBlocks gives back the signed reasoning that came in thinking_blocks.
func appendThinkingBlocks(dst jsonbuf.Buf, blocks []model.Block) jsonbuf.Buf {
	start := len(dst)
	dst = dst.Key("thinking_blocks").Add("[")
	for i := range blocks {
		switch b := &blocks[i]; b.Seal {
		case model.SealSignedNil:
			dst = dst.Comma().Add(`{"type":"thinking","thinking":"","signature":"`, b.State(), `"}`)
		case model.SealSigned:
			dst = dst.Comma().Add(`{"type":"thinking","thinking":"`, b.Text, `","signature":"`, b.State(), `"}`)
		case model.SealRedacted:
			dst = dst.Comma().Add(`{"type":"redacted_thinking","data":"`, b.State(), `"}`)
		}
	}
	if dst[len(dst)-1] == '[' {
		return dst[:start]
	}
	return dst.Add("]")
}

// appendOpaque gives back the state that came in reasoning_opaque.
func appendOpaque(dst jsonbuf.Buf, blocks []model.Block) jsonbuf.Buf {
	for i := range blocks {
		if b := &blocks[i]; b.Seal == model.SealEncrypted {
			return dst.Member("reasoning_text", b.Text).Member("reasoning_opaque", b.State())
		}
	}
	return dst
}

// foreignThought is the signature that Gemini takes for a call that it did not make.
const foreignThought = "skip_thought_signature_validator"

func appendThoughtSignature(dst jsonbuf.Buf, signature jsonbuf.Escaped) jsonbuf.Buf {
	return dst.Add(`,"extra_content":{"google":{"thought_signature":"`, signature, `"}}`)
}

func appendCalls(dst jsonbuf.Buf, p *model.Prompt, blocks []model.Block) jsonbuf.Buf {
	if !model.Has(blocks, model.Call) {
		return dst
	}
	var signature jsonbuf.Escaped
	if p.Profile.ThoughtSignatures {
		signature = foreignThought
	}
	for i := range blocks {
		if blocks[i].Seal == model.SealThought {
			signature = blocks[i].State()
			break
		}
	}
	dst = dst.Key("tool_calls").Add("[")
	for i := range blocks {
		if b := &blocks[i]; b.Kind == model.Call {
			dst = dst.Comma().Add(`{"id":"`, b.ID, `","type":"function","function":{"name":"`, b.Name)
			dst = b.AppendArguments(dst.Add(`","arguments":"`)).Add(`"}`)
			if signature != "" {
				dst, signature = appendThoughtSignature(dst, signature), ""
			}
			dst = dst.Add("}")
		}
	}
	return dst.Add("]")
}
