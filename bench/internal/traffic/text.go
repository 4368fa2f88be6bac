package traffic

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Text makes about size bytes of one kind of text. The same seed gives the same text.
type Text func(seed, size int) string

// The kinds of text.
var (
	Prose = mixture(" the", " request", " reads", " each", " file", " and", " returns", " a", " list",
		" of", " changes", " when", " tests", " pass,", " before", " it", " continues.", " Check", " every",
		" result", " twice.\n")
	Code = mixture("\tif err != nil {\n\t\treturn fmt.Errorf(\"load %q: %w\", name, err)\n\t}\n",
		"func (s *Service) Handle(ctx context.Context, request *Request) (*Reply, error) {\n",
		"\tpattern := regexp.MustCompile(\"^\\\\s*(\\\\w+)=(.*)$\")\n",
		"\tfor i := 0; i < len(rows) && !done; i++ {\n",
		"\t// Entries older than the limit are removed before the next one is added.\n",
		"\tlog.Info(\"stored\", \"key\", key, \"bytes\", len(value))\n", "\treturn reply, nil\n}\n\n")
	Escapes  = mixture("\n", "\t", "\"", "\\", "\r", "\x1b", "\u2028")
	NonLatin = mixture("请检查这个文件", "変更を確認します。", "проверка", "مراجعة", "परीक्षण", "테스트", "🙂")
	// NearStops keeps starting the sequences in Stops, and finishes none.
	NearStops = mixture(" the", " result", "\n\n", "\n\nHum", "</ans", " <", " of", " each", " step")
	// NearCalls keeps starting a tool call in the ways that models write them, and names no tool that is declared.
	NearCalls = mixture(" the", " result", "\n<tool", "\n<tool_call>", "\n<function=work", "\n[TOOL_", "\n```json\n",
		"\n{\"name\": \"workspace_", "<|tool", " of each")
)

// Stops are stop sequences that no Text holds.
var Stops = []string{"\n\nHuman:", "</answer>"}

func mixture(pieces ...string) Text {
	return func(seed, size int) string {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
}

// Deltas is n pieces of a streamed reply, each about a token long.
func (t Text) Deltas(n int) []string {
	deltas := make([]string, n)
	for i := range deltas {
		deltas[i] = t(i, 4)
	}
	return deltas
}

// Arguments is a tool call's JSON, {name: value}, in deltas of size characters.
func Arguments(name, value string, size int) []string {
	var deltas []string
	for piece := range slices.Chunk([]rune("{"+quote(name)+":"+quote(value)+"}"), size) {
		deltas = append(deltas, string(piece))
	}
	return deltas
}

// Image is size bytes of base64 that start like a PNG.
func Image(size int) string {
	data := make([]byte, size/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	copy(data, "\x89PNG\r\n\x1a\n")
	return base64.StdEncoding.EncodeToString(data)
}

// Small is a request of about 300 bytes.
func Small() Conversation {
	return Conversation{
		System:   "You are a concise assistant. Answer in one short sentence and do not repeat the question.",
		Question: "Which planet of the solar system has the shortest day, and about how long is that day in hours?",
	}
}

// Agent is a coding agent's streamed request, with 20 tools and a tool result of that kind of text in each turn.
func Agent(turns int, results Text) Conversation {
	c := Conversation{System: Prose(0, 8000), Tools: 20, Stream: true}
	c.Question = "Now run the tests and fix what fails."
	for i := range turns {
		answer := fmt.Sprintf("Step %d: I will read the next file.", i)
		c.Turns = append(c.Turns, Turn{Answer: answer, Result: results(i, 1950)})
	}
	c.Turns[0].Question = "Find out why the service leaks connections."
	return c
}

func quote(s string) string { return marshal(s) }

func marshal[T string | []string](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings always encode
	return strings.TrimSuffix(out.String(), "\n")
}
