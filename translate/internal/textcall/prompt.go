package textcall

import (
	"strings"
	"unicode"

	"github.com/triglot-proxy/triglot/internal/bytepool"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// The prompt asks for the Hermes form, which more open models have been trained on than any other.
const (
	toolsIntro = `# Tools\n\nYou can call these tools. Each line gives a tool's name, what it does, ` +
		`and a JSON Schema for its arguments.\n\n<tools>\n`
	toolsHowTo = `</tools>\n\nTo call a tool, write its name and its arguments as one JSON object ` +
		`between these tags, with no code fence around them:\n\n`
	toolsRules = `\n\nFor several calls, write one such block after another. After your last call, end your reply. ` +
		`The results will come in the next message, in the same order, each in a <` + resultTag + `> block. ` +
		`Never write a result yourself. If you need no tool, just answer.`

	resultTag = "tool_response"
)

// AppendTools appends, as escaped text, the part of a system prompt that describes tools and how to call them.
func AppendTools(dst jsonbuf.Buf, tools []Tool) jsonbuf.Buf {
	dst = dst.Add(toolsIntro)
	room := bytepool.Get(0)
	defer room.Release()
	line := jsonbuf.Buf(room.B)
	for _, tool := range tools {
		line = line[:0].Add("{").Member("name", tool.Name).Member("description", tool.Description)
		if tool.Schema != "" {
			line = line.Key("parameters").Compact(tool.Schema)
		}
		dst = dst.EscapeRaw(line.AsRaw()).Add(`}\n`)
	}
	return AppendCall(dst.Add(toolsHowTo), "TOOL_NAME", `{"PARAMETER": "VALUE"}`).Add(toolsRules)
}

// AppendCall appends a past call as escaped text. The arguments are a JSON object, or empty for none.
// The caller puts a line break between this and any text or call before it.
func AppendCall(dst jsonbuf.Buf, name jsonbuf.Escaped, arguments jsonbuf.Raw) jsonbuf.Buf {
	if arguments == "" {
		arguments = "{}"
	}
	dst = dst.Add(`<tool_call>\n{\"name\": \"`).Escape(string(name))
	return dst.Add(`\", \"arguments\": `).EscapeRaw(arguments).Add(`}\n</tool_call>`)
}

// AppendResult appends the whole text of a past call's result, as escaped text. Where the
// text has a tag that would end the result or begin another, that tag's < becomes &lt;.
func AppendResult(dst jsonbuf.Buf, text jsonbuf.Escaped) jsonbuf.Buf {
	dst = dst.Add(`<` + resultTag + `>\n`)
	copied := 0
	skip := skipToAngle
	// \u003 may be an escaped <. Its digits are sought first, since code is full of backslashes.
	if strings.Contains(string(text), "003") && strings.Contains(string(text), `\u003`) {
		skip = skipPlain
	}
	for at := skip(text, 0); at < len(text); {
		char, next := jsonbuf.CharAt(text, at)
		if char == '<' && namesResultTag(text[next:]) {
			dst, copied = dst.Add(text[copied:at], "&lt;"), next
		}
		at = skip(text, next)
	}
	return dst.Add(text[copied:], `\n</`+resultTag+`>`)
}

func skipToAngle(text jsonbuf.Escaped, at int) int {
	if i := strings.IndexByte(string(text[at:]), '<'); i >= 0 {
		return at + i
	}
	return len(text)
}

// namesResultTag is as lenient as a model would be, about letter case and spaces.
func namesResultTag(text jsonbuf.Escaped) bool {
	c := cursor{text: text}
	at := c.skip(0, func(char rune) bool { return char == '/' || unicode.IsSpace(char) })
	for _, want := range resultTag {
		if at == len(text) {
			return false
		}
		char, next := jsonbuf.CharAt(text, at)
		if unicode.ToLower(char) != want {
			return false
		}
		at = next
	}
	return true
}
