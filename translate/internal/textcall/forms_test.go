package textcall

import "strings"

// A sample is a reply and the events that it must give: "T:" and text, "R:" and reasoning,
// a tool's name and its compacted arguments, and last "broken" if Flush must report that.
// In both, ´ stands for a backtick.
type sample struct {
	name, reply string
	want        []string
}

func gives(name, reply string, want ...string) sample {
	for i := range want {
		want[i] = strings.ReplaceAll(want[i], "´", "`")
	}
	return sample{name, strings.ReplaceAll(reply, "´", "`"), want}
}

func staysText(name, reply string) sample { return gives(name, reply, "T:"+reply) }
func isBroken(name, reply string) sample  { return gives(name, reply, "T:"+reply, "broken") }

const (
	readObject = `{"name": "read", "arguments": {"file": "go.mod"}}`
	hermesRead = "<tool_call>\n" + readObject + "\n</tool_call>"
	read       = `read{"file":"go.mod"}`
	clock      = `clock{}`
)

func hermes(arguments string) string {
	return `<tool_call>{"name":"save","arguments":` + arguments + `}</tool_call>`
}

func qwen(tool string, pairs ...string) string {
	call := "<tool_call>\n<function=" + tool + ">\n"
	for i := 0; i < len(pairs); i += 2 {
		call += "<parameter=" + pairs[i] + ">\n" + pairs[i+1] + "\n</parameter>\n"
	}
	return call + "</function>\n</tool_call>"
}

var samples = map[string][]sample{
	"hermes": {
		gives("after text", "One moment.\n"+hermesRead, "T:One moment.\n", read),
		gives("space between calls", "\n"+hermesRead+"\r\n \n"+hermesRead+"\n", read, read),
		gives("text between calls", hermesRead+"\nAnd: "+hermesRead+" Done.", read, "T:\nAnd: ", read, "T: Done."),
		gives("arguments first", `<tool_call>{"arguments":{"file":"go.mod"},"name":"read"}</tool_call>`, read),
		gives("no arguments", `<tool_call>{"name":"clock"}</tool_call>`, clock),
		gives("null arguments", `<tool_call>{"name":"clock","arguments":null}</tool_call>`, clock),
		gives("namespace", `<tool_call>{"name":"functions.clock","arguments":{}}</tool_call>`, clock),
		gives("name beyond ASCII", `<tool_call>{"name":"天气😀"}</tool_call>`, "天气😀{}"),
		gives("no closing tag", "<tool_call>"+readObject, read),
		gives("half a closing tag", "<tool_call>"+readObject+"\n</tool_c", read),
		gives("opened twice", "<tool_call>"+hermesRead, "T:<tool_call>", read),
		gives("markers in a string", hermes(`{"text":"}}</tool_call> \"<tool_call>\\"}`),
			`save{"text":"}}</tool_call> \"<tool_call>\\"}`),
		gives("fence in a string", hermes(`{"text":"´´´go\n"}`)+hermesRead, `save{"text":"´´´go\n"}`, read),
		gives("bare newline and tab", hermes("{\"text\":\"a\n\tb\"}"), `save{"text":"a\n\tb"}`),
		gives("trailing commas", hermes(`{"tags":["a",],}`), `save{"tags":["a"]}`),
		gives("encoded twice", hermes(`"{\"text\":\"a\\nb\"}"`), `save{"text":"a\nb"}`),
		gives("as Python prints it", `<tool_call>{'name': 'save', 'arguments': {'text': 'it\'s "x"', 'force': True}}`,
			`save{"text":"it's \"x\"","force":true}`),
		staysText("undeclared", `<tool_call>{"name":"reader","arguments":{}}</tool_call>`),
		staysText("only the tag", "Models write <tool_call> and then JSON."),
		isBroken("cut in a string", `<tool_call>{"name":"save","arguments":{"text":"first ha`),
		isBroken("cut in a number", `<tool_call>{"name":"read","arguments":{"limit":12`),
		isBroken("cut after the name", `<tool_call>{"name":"read"`),
		isBroken("brace missing", `<tool_call>{"name":"read","arguments":{"file":"a"}</tool_call> So.`),
		isBroken("stray quote", hermes(`{"text":"say "hi" now"}`)),
		isBroken("stray backslash", hermes(`{"file":"C:\new\dir"}`)),
		isBroken("numbers with no comma", hermes(`{"tags":[1 2]}`)),
		isBroken("arguments in a list", hermes(`["a"]`)),
		isBroken("arguments beside the name", `<tool_call>{"name":"read","file":"a"}</tool_call>`),
		isBroken("two names", `<tool_call>{"name":"read","name":"save"}</tool_call>`),
		isBroken("too deep", hermes(`{"a":`+strings.Repeat("[", 600)+strings.Repeat("]", 600)+`}`)),
		isBroken("call inside a cut one", `<tool_call>{"name":"save","arguments":{"text":"<function=clock></function>`),
		gives("second call cut", hermesRead+"\n"+`<tool_call>{"name":"save","argu`,
			read, "T:\n"+`<tool_call>{"name":"save","argu`, "broken"),
	},
	"qwen coder": {
		gives("types", qwen("save", "file", "12", "mode", "420", "force", "True", "tags", `['a', "b"]`,
			"owner", `{"id": 7}`, "note", "null", "level", "2"),
			`save{"file":"12","mode":420,"force":true,"tags":["a","b"],"owner":{"id":7},"note":null,"level":"2"}`),
		gives("exact strings", qwen("save", "text", "\n  a &amp; \\n <b>\n", "file", `"q"`, "note", "true"),
			`save{"text":"\n  a &amp; \\n <b>\n","file":"\"q\"","note":"true"}`),
		gives("JSON in a string", qwen("save", "text", `{"a": 1}`), `save{"text":"{\"a\": 1}"}`),
		gives("of the wrong type", qwen("save", "mode", "0644"), `save{"mode":"0644"}`),
		gives("not in the schema", qwen("clock", "a", "1", "b", "1 pm"), `clock{"a":1,"b":"1 pm"}`),
		gives("CRLF", strings.ReplaceAll(qwen("read", "file", "go.mod"), "\n", "\r\n"), read),
		gives("two", qwen("clock")+"\n"+qwen("read", "file", "go.mod"), clock, read),
		gives("no wrapper", "So <function=read><parameter=file>go.mod</parameter></function> ok",
			"T:So ", read, "T: ok"),
		gives("half a wrapper", strings.TrimPrefix(qwen("clock"), "<tool_call>"), clock),
		gives("no </function>", "<function=read><parameter=file>go.mod</parameter></tool_call>", read),
		gives("no closing tags", "<function=read><parameter=file>go.mod</parameter>\n", read),
		gives("closing tags in a value", qwen("save", "text", "</function></tool_call></parameter>."),
			`save{"text":"</function></tool_call></parameter>."}`),
		gives("a call in a value", qwen("save", "text", "<function=x><parameter=y>1</parameter></function>"),
			`save{"text":"<function=x><parameter=y>1</parameter></function>"}`),
		gives("seed", "<seed:tool_call>\n<function=clock>\n</function>\n</seed:tool_call>", clock),
		staysText("undeclared", qwen("erase", "file", "a")),
		isBroken("cut in a value", "<function=read><parameter=file>go.m"),
		isBroken("cut before a required one", "<function=save><parameter=file>a</parameter>\n"),
		isBroken("cut in the next tag", "<function=read><parameter=file>a</parameter><param"),
		isBroken("cut after the name", "<function=clock>"),
		isBroken("value not closed", "<function=save><parameter=file>a\n<parameter=text>b</parameter></function>"),
	},
	"glm": {
		gives("4.6", "<tool_call>read\n<arg_key>file</arg_key>\n<arg_value>7\n</arg_value>\n"+
			"<arg_key>limit</arg_key>\n<arg_value>7</arg_value>\n</tool_call>", `read{"file":"7\n","limit":7}`),
		gives("4.7", "<tool_call>read<arg_key>file</arg_key><arg_value>go.mod</arg_value></tool_call>"+
			"<tool_call>clock</tool_call>", read, clock),
		isBroken("no value", "<tool_call>read<arg_key>file</arg_key></tool_call>"),
	},
	"mistral": {
		gives("list", `[TOOL_CALLS] [`+readObject+`, {"name": "clock", "arguments": {}, "id": "a1B2c3D4e"}]`,
			read, clock),
		gives("args", `Yes.[TOOL_CALLS]read[ARGS]{"file":"go.mod"}[TOOL_CALLS]clock[ARGS]{}`, "T:Yes.", read, clock),
		gives("id", `[TOOL_CALLS]clock[CALL_ID]a1B2c3D4e[ARGS]{}`, clock),
		isBroken("list with a stranger", `[TOOL_CALLS][`+readObject+`,{"name":"erase","arguments":{}}]`),
		isBroken("no arguments", `[TOOL_CALLS]read[ARGS]`),
	},
	"llama": {
		gives("python tag", `<|python_tag|>`+readObject+`; {"name":"clock","parameters":{}}<|eom_id|>`, read, clock),
		gives("function", `<function=read>{"file": "go.mod"}</function>`, read),
		gives("bare", " "+`{"type":"function","name":"read","parameters":{"file":"go.mod"}}`+"\n", read),
		gives("bare list", "["+readObject+",\n"+readObject+"]", read, read),
		gives("pythonic", `[read(file='go.mod'), clock()]`, read, clock),
		gives("pythonic values", `<|python_start|>[save(text="""a "b")]`+"\n"+`""", file='\d\x41\u00e9', mode=-1.5e3,`+
			` owner={'a': [None, False]},)]<|python_end|>`,
			`save{"text":"a \"b\")]\n","file":"\\dA\u00e9","mode":-1.5e3,"owner":{"a":[null,false]}}`),
		staysText("bare after text", "Send "+readObject),
		staysText("bare before text", readObject+" is what to send."),
		staysText("a record", `{"name": "read"}`),
		staysText("a definition", `{"name":"read","description":"Reads.","parameters":{}}`),
		staysText("a link", "[read](https://example.com)"),
		staysText("an empty list", "[]"),
		isBroken("bare and cut", `{"name":"read","parameters":{"file":"g`),
		isBroken("an expression", `[read(file=a+b)]`),
	},
	"deepseek": {
		gives("V3", "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n´´´json\n{\"file\":\"go.mod\"}\n"+
			"´´´<｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>clock\n´´´json\n{}\n´´´"+
			"<｜tool▁call▁end｜><｜tool▁calls▁end｜>", read, clock),
		gives("V3.1", "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>clock<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
			clock),
		gives("V3.2", "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"clock\">\n"+
			"<｜DSML｜parameter name=\"a\" string=\"true\">1</｜DSML｜parameter>\n"+
			"<｜DSML｜parameter name=\"b\" string=\"false\">[1]</｜DSML｜parameter>\n</｜DSML｜invoke>\n"+
			"<｜DSML｜invoke name=\"clock\">\n</｜DSML｜invoke>\n</｜DSML｜function_calls>", `clock{"a":"1","b":[1]}`, clock),
		gives("V4 with doubled bars", `<｜｜DSML｜｜tool_calls><｜｜DSML｜｜invoke name="clock"></｜｜DSML｜｜invoke></｜｜DSML｜｜tool_calls>`, clock),
		gives("V4", `<｜DSML｜tool_calls><｜DSML｜invoke name="clock"></｜DSML｜invoke></｜DSML｜tool_calls>`, clock),
		gives("V4.1", `<｜DSML｜ calls><｜DSML｜ invoke name="read"><｜DSML｜ parameter name="file" string="true">go.mod`+
			`</｜DSML｜ parameter></｜DSML｜ invoke></｜DSML｜ calls>`, read),
	},
	"kimi": {
		gives("two", `<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>`+
			`{"file":"go.mod"}<|tool_call_end|> <|tool_call_begin|> clock:12 <|tool_call_argument_begin|> {} `+
			`<|tool_call_end|><|tool_calls_section_end|>`, read, clock),
		staysText("undeclared", `<|tool_call_begin|>functions.erase:0<|tool_call_argument_begin|>{}<|tool_call_end|>`),
	},
	"minimax": {
		gives("M1", "<tool_calls>\n"+readObject+"\n"+readObject+"\n</tool_calls>", read, read),
		gives("M2", "<minimax:tool_call>\n<invoke name=\"read\">\n<parameter name=\"file\">a</parameter>\n"+
			"<parameter name=\"limit\">3</parameter>\n</invoke>\n<invoke name=\"clock\">\n</invoke>\n"+
			"</minimax:tool_call>",
			`read{"file":"a","limit":3}`, clock),
	},
	"others": {
		gives("gemma 4", `<|tool_call>call:save{owner:{id:1},tags:[<|"|>a<|"|>],text:<|"|>"\n}<|"|>}<tool_call|>`,
			`save{"owner":{"id":1},"tags":["a"],"text":"\"\\n}"}`),
		gives("functiongemma", `<start_function_call>call:read{file:<escape>go.mod<escape>}<end_function_call>`, read),
		gives("gemma 4 as python", `<|tool_call>call:read(file: "go.mod")<tool_call|>`, read),
		gives("flattened", `[Calling tool: read({"file": "go.mod"})]`, read),
		gives("minimax in brackets", `[TOOL_CALL] {"tool": "read", "args": {"file": "go.mod"}} [/TOOL_CALL]`, read),
		gives("granite", `<|tool_call|>[`+readObject+`]`, read),
		gives("nemotron", `<TOOLCALL>[`+readObject+`]</TOOLCALL>`, read),
		gives("command", `<|START_ACTION|>[{"tool_call_id":"0","tool_name":"clock","parameters":{}}]<|END_ACTION|>`,
			clock),
		gives("lfm2", `<|tool_call_start|>[read(file="go.mod")]<|tool_call_end|>`, read),
		gives("olmo", "<function_calls>read(file=\"go.mod\")\nclock()</function_calls>", read, clock),
	},
	"harmony": {
		gives("call", `<|channel|>analysis<|message|>Look first.<|end|><|start|>assistant<|channel|>commentary `+
			`to=functions.read <|constrain|>json<|message|>{"file":"go.mod"}<|call|>`, "R:Look first.", read),
		gives("recipient first", `<|start|>assistant to=functions.clock<|channel|>commentary json<|message|>{}`, clock),
		gives("answer", `<|channel|>analysis<|message|>A ´ b<|end|><|start|>assistant<|channel|>final<|message|>`+
			` 1 < 2<|return|>`, "R:A ´ b", "T: 1 < 2"),
		gives("preamble", `<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant<|channel|>commentary `+
			`to=functions.clock<|message|>{}<|call|>`, "T:Wait.", clock),
		gives("a thought is no call", `<|channel|>analysis<|message|>`+hermesRead, "R:"+hermesRead),
		gives("undeclared", `<|channel|>analysis<|message|>Hm<|end|><|channel|>commentary to=python<|message|>1`,
			"R:Hm", "T:<|channel|>commentary to=python<|message|>1"),
		staysText("spoken of", "It writes <|channel|>analysis<|message|> and then <|end|>."),
		isBroken("cut", `<|channel|>commentary to=functions.read<|message|>{"file":`),
	},
	"code": {
		staysText("fence", "So:\n´´´xml\n"+hermesRead+"\n´´´\n"),
		staysText("tildes", "~~~\n´´´\n"+hermesRead+"\n~~~"),
		staysText("fence in a list", "1. So:\r\n    ´´´\r\n\r\n    "+hermesRead),
		staysText("fence after a colon", "So: ´´´xml\n\n"+hermesRead+"\n´´´"),
		staysText("fence in a fence", "´´´´\n´´´\n"+hermesRead+"\n´´´\n´´´´"),
		staysText("fence with a language closes none", "´´´\n´´´xml\n"+hermesRead),
		staysText("fenced bare call", "´´´json\n"+readObject+"\n´´´"),
		staysText("inline", "Write ´<function=clock></function>´ or ´´ ´ [TOOL_CALLS]clock[ARGS]{} ´´."),
		staysText("inline over lines", "Write ´"+qwen("clock")+"´."),
		gives("after a fence", "´´´\nx\n´´´\n"+hermesRead, "T:´´´\nx\n´´´\n", read),
		gives("after inline", "See ´a<b´"+hermesRead, "T:See ´a<b´", read),
		gives("after a stray backtick", "The ´ key.\n"+hermesRead, "T:The ´ key.\n", read),
		gives("after a fence spoken of", "Use ´´´ for code.\n"+hermesRead, "T:Use ´´´ for code.\n", read),
		gives("after tildes in prose", "~/a ~~b~~ "+hermesRead, "T:~/a ~~b~~ ", read),
	},
	"prose": {
		gives("nothing", ""),
		staysText("white space", " \n\t"),
		staysText("brackets", "a[i] < b <to <tool_ [TOOL <｜ é😀 \\u003c \x01<"),
	},
}
