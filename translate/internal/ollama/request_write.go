package ollama

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/profile"
)

func appendRequest(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	// Truncate would drop old turns and then the prompt's start, and shift would do so during the reply.
	dst = dst.Add("{").Member("model", p.Model).Key("stream").Bool(p.Stream).Add(`,"truncate":false,"shift":false`)
	dst = appendOptions(dst, p).RawMember("think", think(p.Thought))
	if p.Logprobs {
		dst = dst.Key("logprobs").Bool(true)
	}
	switch p.Output.Kind {
	case model.OutputJSON:
		dst = dst.Member("format", "json")
	case model.OutputSchema:
		dst = dst.RawMember("format", p.Output.RawSchema)
	}
	dst = openai.AppendChatTools(dst, p.Tools).Key("messages").Add("[")
	if len(p.System) > 0 {
		dst = appendMessage(dst, "system", p.System)
	}
	var previous []model.Block
	for _, turn := range p.Turns {
		switch turn.Role {
		case model.Assistant:
			dst = appendAssistant(dst, p, turn.Blocks)
		case model.User:
			dst = appendUser(dst, previous, turn)
		default:
			dst = appendMessage(dst, "system", turn.Blocks)
		}
		previous = turn.Blocks
	}
	return dst.Add("]}")
}

func appendOptions(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	const beside = "top_logprobs" // the one parameter that is no option
	var topLogprobs jsonbuf.Raw
	dst = dst.Key("options").Add(`{"num_ctx":`).Int(cmp.Or(p.Profile.ContextWindow, profile.AgentWindow))
	for _, param := range p.Params {
		if param.Name == beside {
			topLogprobs = param.Raw
		} else {
			dst = dst.RawMember(param.Name, param.Raw)
		}
	}
	if len(p.Stops) > 0 {
		dst = dst.Key("stop").Strings(p.Stops)
	}
	return dst.Add("}").RawMember(beside, topLogprobs)
}

// levels are those that Ollama's compatible endpoint makes of each effort.
var levels = [...]jsonbuf.Raw{
	profile.EffortNone: "false", profile.EffortMinimal: `"low"`, profile.EffortLow: `"low"`,
	profile.EffortMedium: `"medium"`, profile.EffortHigh: `"high"`, profile.EffortXHigh: `"max"`,
	profile.EffortMax: `"max"`,
}

func think(t model.Thought) jsonbuf.Raw {
	if t.Effort == 0 && t.On() {
		return "true"
	}
	return levels[t.Effort]
}

func openMessage(dst jsonbuf.Buf, role jsonbuf.Escaped, blocks []model.Block) jsonbuf.Buf {
	return model.AppendText(dst.Comma().Add(`{"role":"`, role, `","content":"`), blocks).Add(`"`)
}

func appendMessage(dst jsonbuf.Buf, role jsonbuf.Escaped, blocks []model.Block) jsonbuf.Buf {
	dst = openMessage(dst, role, blocks)
	if !model.HasMedia(blocks) {
		return dst.Add("}")
	}
	dst = dst.Key("images").Add("[") // audio too
	for i := range blocks {
		if b := &blocks[i]; b.IsMedia() {
			dst = dst.Comma().Add(`"`, b.Text, `"`)
		}
	}
	return dst.Add("]}")
}

// appendUser writes results in the order of their calls, since most templates show no ids.
func appendUser(dst jsonbuf.Buf, asked []model.Block, turn model.Turn) jsonbuf.Buf {
	results, rest := turn.Results()
	answers := resultFinder{results: results}
	for i := range asked {
		if call := &asked[i]; call.Kind == model.Call {
			dst = openMessage(dst, "tool", answers.next(call.ID))
			dst = dst.Member("tool_name", call.Name).Member("tool_call_id", call.ID).Add("}")
		}
	}
	if len(rest) > 0 {
		dst = appendMessage(dst, "user", rest)
	}
	return dst
}

// resultFinder indexes results only if they are out of order, which is rare.
type resultFinder struct {
	results []model.Block
	byID    map[jsonbuf.Escaped][]model.Block
}

func (f *resultFinder) next(id jsonbuf.Escaped) (parts []model.Block) {
	if f.byID == nil && len(f.results) > 0 && f.results[0].ID == id {
		parts, f.results = f.results[0].Parts, f.results[1:]
		return parts
	}
	if f.byID == nil {
		f.byID = make(map[jsonbuf.Escaped][]model.Block, len(f.results))
		for i := range f.results {
			f.byID[f.results[i].ID] = f.results[i].Parts
		}
	}
	return f.byID[id]
}

func appendAssistant(dst jsonbuf.Buf, p *model.Prompt, blocks []model.Block) jsonbuf.Buf {
	dst = openMessage(dst, "assistant", blocks)
	if model.Has(blocks, model.Reasoning) && p.Profile.ReasoningField != profile.FieldNone {
		dst = model.AppendReasoning(dst.Key("thinking").Add(`"`), blocks).Add(`"`)
	}
	if !model.Has(blocks, model.Call) {
		return dst.Add("}")
	}
	dst = dst.Key("tool_calls").Add("[")
	for i := range blocks {
		call := &blocks[i]
		if call.Kind != model.Call {
			continue
		}
		dst = dst.Comma().Add(`{"id":"`, call.ID, `","function":{"name":"`, call.Name, `","arguments":`)
		if call.Input != "" {
			dst = dst.Raw(call.Input)
		} else {
			dst = model.AppendObject(dst, call.Text, &p.Scratch)
		}
		dst = dst.Add("}}")
	}
	return dst.Add("]}")
}
