package textcall

import (
	"slices"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// form is one way of writing calls, or one of Harmony's markers.
type form struct {
	places place
	steps  steps
}

// place is a kind of position in a reply, or a set of them.
type place uint8

const (
	atStart place = 1 << iota
	inProse
	inHarmony // after any of its markers, but not in the analysis channel
	inAnalysis

	anywhere = atStart | inProse | inHarmony // that a call is one: in reasoning it is only a thought
)

// channel is where a Harmony reply's text goes.
type channel uint8

const (
	noChannel channel = iota
	analysis
	visible
)

// forms are tried in order. A source that ends in .jinja is a chat template in llama.cpp's models/templates,
// one in .py is in vLLM's vllm/tool_parsers, and one in .go is in Ollama's model/parsers.
//
// Where a section holds several calls, a row reads one call, and the section's own markers are optional.
var forms = []form{
	// Hermes and Qwen: Qwen-Qwen2.5-7B-Instruct.jinja. Granite 3.1 puts a list there: granite_tool_parser.py.
	row(marker("<tool_call>"), jsonCalls, closing("</tool_call>")),
	// Qwen-Coder: qwen3coder.go. Seed: ByteDance-Seed-OSS.jinja.
	row(optional(marker("<tool_call>", "<seed:tool_call>")), marker("<function="), toolName, marker(">"),
		tagged(tags{
			open: "<parameter=", afterKey: marker(">"), close: "</parameter>", ownLines: true,
			end: []string{"</function>", "</tool_call>"},
		}),
		optional(closing("</tool_call>", "</seed:tool_call>"))),
	// GLM: glm46.go, glm47.go.
	row(marker("<tool_call>"), toolName, tagged(tags{
		open: "<arg_key>", afterKey: sequence(marker("</arg_key>"), marker("<arg_value>")), close: "</arg_value>",
		end: []string{"</tool_call>"},
	})),

	// Mistral's list: mistralai-Mistral-Nemo-Instruct-2407.jinja.
	row(marker("[TOOL_CALLS]"), jsonCalls),
	// Its later form: Mistral-Small-3.2-24B-Instruct-2506.jinja, and without the id, ministral.go.
	row(marker("[TOOL_CALLS]"), toolName, optional(marker("[CALL_ID]"), reading(skipID)), optional(marker("[ARGS]")),
		jsonArguments),

	// Llama 3: llama_tool_parser.py.
	row(marker("<|python_tag|>"), jsonCalls, optional(closing("<|eom_id|>", "<|eot_id|>"))),
	{atStart, sequence(jsonCalls, endOfReply)},
	// Llama 3.1's custom tools: meetkai-functionary-medium-v3.1.jinja.
	row(optional(marker("<tool_call>")), marker("<function="), toolName, marker(">"), jsonArguments,
		closing("</function>"), optional(closing("</tool_call>", "<|eom_id|>"))),
	// Llama 3.2 and 4: llama4_pythonic_tool_parser.py.
	row(marker("<|python_start|>", "<|python_tag|>"), pythonList, optional(closing("<|python_end|>"))),
	{atStart, sequence(pythonList, endOfReply)},

	// DeepSeek V3 and R1: llama-cpp-deepseek-r1.jinja.
	deepSeek(marker("function"), marker("<｜tool▁sep｜>"), toolName, marker("```json"), jsonArguments, closing("```")),
	// V3.1: deepseek-ai-DeepSeek-V3.1.jinja.
	deepSeek(toolName, marker("<｜tool▁sep｜>"), jsonArguments),
	// V3.2 and V4: deepseek-ai-DeepSeek-V3.2.jinja, deepseek-ai-DeepSeek-V4.jinja.
	invoke("｜DSML｜", "function_calls", "tool_calls"),
	// V4 also writes it with each bar doubled: xorbitsai/xagent#806.
	invoke("｜｜DSML｜｜", "function_calls", "tool_calls"),
	// V4.1: deepseek-ai-DeepSeek-V4.1-Flash.jinja.
	invoke("｜DSML｜ ", "calls"),

	// Kimi K2: Kimi-K2-Instruct.jinja.
	row(optional(marker("<|tool_calls_section_begin|>")), marker("<|tool_call_begin|>"), toolName,
		marker("<|tool_call_argument_begin|>"), jsonArguments, closing("<|tool_call_end|>"),
		optional(closing("<|tool_calls_section_end|>"))),

	// MiniMax M1: minimax_tool_parser.py.
	row(marker("<tool_calls>"), jsonCalls, closing("</tool_calls>")),
	// M2 on some servers: lmstudio-ai/lmstudio-bug-tracker#1177.
	row(marker("[TOOL_CALL]"), jsonCalls, closing("[/TOOL_CALL]")),
	// M2: MiniMax-M2.jinja. The other sections are those of DSML, less its special token.
	invoke("", "minimax:tool_call", "function_calls", "tool_calls"),

	// Gemma 4: gemma4.go. FunctionGemma: functiongemma.go.
	row(marker("<|tool_call>", "<start_function_call>"), marker("call:"), toolName, jsonArguments,
		closing("<tool_call|>", "<end_function_call>")),
	// Gemma 4 also slips into Python's notation: NousResearch/hermes-agent#7457.
	row(marker("<|tool_call>"), marker("call:"), pythonCalls, closing("<tool_call|>")),
	// What models copy from histories that a server has flattened: raullenchai/Rapid-MLX#1591.
	row(marker("[Calling tool:"), toolName, marker("("), jsonArguments, marker(")"), closing("]")),
	// Granite 3.0: granite_tool_parser.py.
	row(marker("<|tool_call|>"), jsonCalls),
	// Nemotron: NVIDIA-Nemotron-Nano-v2.jinja.
	row(marker("<TOOLCALL>"), jsonCalls, closing("</TOOLCALL>")),
	// Command: cohere.go.
	row(marker("<|START_ACTION|>"), jsonCalls, closing("<|END_ACTION|>")),
	// LFM2: lfm2.go.
	row(marker("<|tool_call_start|>"), either(pythonList, pythonCalls), closing("<|tool_call_end|>")),
	// Olmo 3: olmo3.go.
	row(marker("<function_calls>"), pythonCalls, closing("</function_calls>")),

	// Harmony: openai-gpt-oss-120b.jinja, and Ollama's harmony/harmonyparser.go. The recipient
	// comes before or after the channel. Only a reply that is known to be Harmony has channels.
	harmonyCall(optional(harmonyStart), harmonyChannel, marker("to="), toolName),
	harmonyCall(harmonyStart, marker("to="), toolName, harmonyChannel),
	{atStart | inHarmony | inAnalysis, sequence(optional(harmonyStart), marker("<|channel|>"), either(
		sequence(marker("analysis"), enter(analysis)),
		sequence(marker("final", "commentary"), enter(visible)),
	), optional(marker("<|constrain|>"), reading(skipID)), marker("<|message|>"))},
	{inHarmony | inAnalysis, sequence(marker("<|end|>", "<|return|>"), enter(visible))},
}

func row(parts ...steps) form { return form{anywhere, sequence(parts...)} }

func deepSeek(call ...steps) form {
	return row(optional(marker("<｜tool▁calls▁begin｜>")), marker("<｜tool▁call▁begin｜>"), sequence(call...),
		closing("<｜tool▁call▁end｜>"), optional(closing("<｜tool▁calls▁end｜>")))
}

// invoke is the form of <invoke name="…"> and <parameter name="…">, with a prefix to the name of each tag.
func invoke(prefix string, sections ...string) form {
	var opens, closes []string
	for _, section := range sections {
		opens, closes = append(opens, "<"+prefix+section+">"), append(closes, "</"+prefix+section+">")
	}
	kind := either(
		sequence(marker(`string="true"`), typed(outline.String)),
		sequence(marker(`string="false"`), typed(anyKind)),
	)
	return row(optional(marker(opens...)), marker("<"+prefix+`invoke name="`), toolName, marker(`">`),
		tagged(tags{
			open: "<" + prefix + `parameter name="`, afterKey: sequence(marker(`"`), optional(kind), marker(">")),
			close: "</" + prefix + "parameter>", end: []string{"</" + prefix + "invoke>"},
		}),
		optional(closing(closes...)))
}

var (
	harmonyStart   = marker("<|start|>assistant")
	harmonyChannel = sequence(marker("<|channel|>"), marker("commentary", "analysis"))
)

func harmonyCall(header ...steps) form {
	return form{anywhere | inAnalysis, sequence(
		optional(marker("<|end|>")), sequence(header...), optional(marker("<|constrain|>")), optional(reading(skipID)),
		marker("<|message|>"), jsonArguments, optional(closing("<|call|>", "<|end|>")), enter(visible),
	)}
}

// secondChars lists, for each character that a form's opening marker begins with, those that can come next.
var secondChars = func() (table [utf8.RuneSelf][]rune) {
	for _, form := range forms {
		for _, opener := range form.steps.openers() {
			if chars := []rune(opener); len(chars) > 1 && !slices.Contains(table[chars[0]], chars[1]) {
				table[chars[0]] = append(table[chars[0]], chars[1])
			}
		}
	}
	return table
}()
