package textcall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

func testTools() *List {
	var l List
	l.Add("read", `{"properties":{"file":{"type":"string"},"limit":{"type":"integer"}},"required":["file"]}`)
	l.Add("save", `{"required":["file","text"],"$defs":{"user":{"type":"object"},"loop":{"$ref":"#/$defs/loop"}},
		"properties":{"file":{"type":"string"},"text":{"type":"string"},"mode":{"type":"integer"},
		"force":{"type":"boolean"},"tags":{"type":"array"},"note":{"type":["string","null"]},"level":{"enum":["1","2"]},
		"owner":{"anyOf":[{"$ref":"#/$defs/user"},{"$ref":"#/$defs/loop"}]}}}`)
	l.Add("clock", "")
	l.Add("天气😀", "")
	return &l
}

// recorder keeps events in the notation of sample, and all the text as it was spelt.
type recorder struct {
	t      testing.TB
	events []string
	text   []byte
}

func (r *recorder) Text(text jsonbuf.Escaped) {
	r.text = append(r.text, text...)
	r.prose("T:", text)
}

func (r *recorder) Reasoning(text jsonbuf.Escaped) { r.prose("R:", text) }

func (r *recorder) prose(kind string, text jsonbuf.Escaped) {
	var plain string
	if err := json.Unmarshal([]byte(`"`+text+`"`), &plain); err != nil || plain == "" {
		r.t.Fatalf("text %q is empty or badly escaped: %v", text, err)
	}
	if last := len(r.events) - 1; last >= 0 && strings.HasPrefix(r.events[last], kind) {
		r.events[last] += plain
		return
	}
	r.events = append(r.events, kind+plain)
}

func (r *recorder) Call(name jsonbuf.Escaped, arguments jsonbuf.Raw) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(arguments)); err != nil || arguments[0] != '{' {
		r.t.Fatalf("arguments %q are no JSON object: %v", arguments, err)
	}
	r.events = append(r.events, string(name)+compact.String())
}

// spellings escape one character as little as a server can, and as much.
var spellings = []func(rune) jsonbuf.Escaped{
	func(c rune) jsonbuf.Escaped { return jsonbuf.Encoded(string(c)) },
	func(c rune) (escaped jsonbuf.Escaped) {
		for _, unit := range utf16.AppendRune(nil, c) {
			escaped += jsonbuf.Escaped(fmt.Sprintf(`\u%04X`, unit))
		}
		return escaped
	},
}

func spell(reply string, spelling func(rune) jsonbuf.Escaped) (chars []jsonbuf.Escaped) {
	for _, c := range reply {
		chars = append(chars, spelling(c))
	}
	return chars
}

func join(chars []jsonbuf.Escaped) jsonbuf.Escaped { return jsonbuf.Buf(nil).Add(chars...).AsEscaped() }

// scanAll overwrites each delta once it is fed, as a reader's buffer would.
func scanAll(t testing.TB, s *Scanner, tools Tools, deltas ...jsonbuf.Escaped) *recorder {
	r := &recorder{t: t}
	s.Reset(tools)
	for _, delta := range deltas {
		lent := jsonbuf.Buf(delta)
		s.Feed(lent.AsEscaped(), r)
		clear(lent)
	}
	if s.Flush(r) {
		r.events = append(r.events, "broken")
	}
	if s.Holding() {
		t.Fatal("text is held after Flush")
	}
	return r
}

func TestSamplesSplitAnywhere(t *testing.T) {
	var s Scanner
	tools := testTools()
	for family, samples := range samples {
		for _, sample := range samples {
			t.Run(family+"/"+sample.name, func(t *testing.T) {
				check := func(deltas ...jsonbuf.Escaped) {
					if got := scanAll(t, &s, tools, deltas...).events; !slices.Equal(got, sample.want) {
						t.Fatalf("deltas %q\n got %q\nwant %q", deltas, got, sample.want)
					}
				}
				for _, spelling := range spellings {
					chars := spell(sample.reply, spelling)
					for i := range chars {
						check(join(chars[:i]), join(chars[i:]))
					}
					check(chars...)
				}
			})
		}
	}
}

// No prefix of a reply may give a call that the whole reply does not.
func TestCutReplyMakesNoCallUp(t *testing.T) {
	var s Scanner
	tools := testTools()
	for _, samples := range samples {
		for _, sample := range samples {
			if !slices.ContainsFunc(sample.want, isCall) || strings.Contains(sample.name, "in a value") {
				continue // Cut at the very closing tag that it quotes, a value cannot be told from a whole one.
			}
			for i := range sample.reply {
				r := &recorder{t: t}
				s.Reset(tools)
				s.Feed(jsonbuf.Encoded(sample.reply[:i]), r)
				s.FlushCut(r)
				for _, event := range r.events {
					if isCall(event) && !slices.Contains(sample.want, event) {
						t.Errorf("%q gave %s", sample.reply[:i], event)
					}
				}
			}
		}
	}
}

func isCall(event string) bool { return event[1] != ':' && event != "broken" }

func TestHoldsOnlyWhatMayBeACall(t *testing.T) {
	for reply, held := range map[string]string{
		"Hello \n":                        "",
		"a <":                             "<",
		"a <b":                            "",
		"a <tool_call>\n":                 "<tool_call>\n",
		"a <tool_call> is":                "",
		`a <tool_call>{"name":"re`:        `<tool_call>{"name":"re`,
		`a <tool_call>{"name":"rem`:       "",
		`a <function=functions.read:1`:    `<function=functions.read:1`,
		`a <function=functions.x`:         "",
		`{"na`:                            `{"na`,
		`{"nu`:                            "",
		`[1`:                              "",
		"`<tool_call>":                    "",
		`<function=read>{"file": a b`:     "",
		hermesRead:                        "",
		hermesRead + "\n":                 "\n",
		"<|channel|>analysis<|message|>a": "",
	} {
		var s Scanner
		s.Reset(testTools())
		for _, char := range spell(reply, spellings[0]) {
			s.Feed(char, &recorder{t: t})
		}
		if want := len(jsonbuf.Encoded(held)); s.Held() != want || s.Holding() != (want > 0) {
			t.Errorf("%q: holds %q, want %q", reply, s.held, held)
		}
	}
}

// counter is an Output that does not allocate.
type counter struct {
	last                jsonbuf.Escaped
	texts, bytes, calls int
}

func (c *counter) Text(text jsonbuf.Escaped) {
	c.last, c.texts, c.bytes = text, c.texts+1, c.bytes+len(text)
}
func (c *counter) Reasoning(jsonbuf.Escaped)         {}
func (c *counter) Call(jsonbuf.Escaped, jsonbuf.Raw) { c.calls++ }

var usualDeltas = []jsonbuf.Escaped{
	"The", " quick", ` \"fox\"`, `.\n\n`, " `a`", " a[i] < b", ` \u003cdiv\u003e`, ` caf\u00e9`, " <table>",
	"\\n```go\\n", "x <", "\\n```\\n",
}

func TestUsualDeltaIsPassedOnAsItIs(t *testing.T) {
	tools, out := testTools(), new(counter)
	var s Scanner
	allocations := testing.AllocsPerRun(10, func() {
		s = Scanner{}
		s.Reset(tools)
		for _, delta := range usualDeltas {
			*out = counter{}
			s.Feed(delta, out)
			if out.texts != 1 || out.last != delta ||
				unsafe.StringData(string(out.last)) != unsafe.StringData(string(delta)) {
				t.Fatalf("%q was held, split or copied", delta)
			}
		}
		s.Flush(out)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestReusedScannerReadsCallsWithoutAllocating(t *testing.T) {
	tools, out := testTools(), new(counter)
	deltas := spell("So."+hermesRead+qwen("save", "mode", "1", "text", "a\nb"), spellings[0])
	var s Scanner
	allocations := testing.AllocsPerRun(10, func() {
		*out = counter{}
		s.Reset(tools)
		for _, delta := range deltas {
			s.Feed(delta, out)
		}
		s.Flush(out)
	})
	if allocations != 0 || out.calls != 2 {
		t.Errorf("%v allocations, %d calls", allocations, out.calls)
	}
}

// longReplies are a start, a piece to repeat, and an end, which holds the one call if there is any.
var longReplies = map[string][3]string{
	"string":         {`<tool_call>{"name":"save","arguments":{"text":"`, `a\"</tool_call>`, `"}}`},
	"numbers":        {`[save(tags=[`, `1,`, `])]`},
	"number":         {`<function=save>{"mode":`, `1`, `}`},
	"value":          {`<function=save><parameter=text>`, `</parameter> x`, `</parameter></function>`},
	"parameters":     {`<function=save>`, `<parameter=mode>1</parameter>`, `</function>`},
	"key":            {`<function=save><parameter=`, `k`, `>1</parameter></function>`},
	"space":          {``, ` `, readObject},
	"space in call":  {`<function=save><parameter=a>1</parameter>`, ` `, `</function>`},
	"nearly a tag":   {``, `<tool_cal`, ``},
	"nearly a name":  {``, `<tool_call>{"name":"rea`, ``},
	"nearly Kimi":    {`<|tool_call_begin|>read:`, `1`, ``},
	"never closed":   {``, `<function=save><parameter=text>`, ``},
	"never balanced": {``, `<function=save>{"a":[`, ``},
	"backticks":      {``, "`", ``},
}

func feedLong(s *Scanner, tools Tools, text jsonbuf.Escaped, size int) (out counter) {
	s.Reset(tools)
	for len(text) > 0 {
		end := 0
		for end < min(size, len(text)) {
			_, end = jsonbuf.CharAt(text, end)
		}
		s.Feed(text[:end], &out)
		text = text[end:]
	}
	s.Flush(&out)
	return out
}

func longReply(parts [3]string, size int) jsonbuf.Escaped {
	return jsonbuf.Encoded(parts[0] + strings.Repeat(parts[1], size/len(parts[1])) + parts[2])
}

// If what is held were read again for each delta, these would take hours.
func TestLongReplies(t *testing.T) {
	for name, parts := range longReplies {
		text := longReply(parts, 1<<20)
		for _, size := range []int{3, len(text)} {
			out := feedLong(new(Scanner), testTools(), text, size)
			isCall := parts[2] != ""
			if isCall && (out.calls != 1 || out.bytes != 0) || !isCall && out.bytes != len(text) {
				t.Errorf("%s in deltas of %d: %d calls, %d of %d bytes", name, size, out.calls, out.bytes, len(text))
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, samples := range samples {
		for _, sample := range samples {
			f.Add(sample.reply, uint8(len(sample.name)))
		}
	}
	tools := testTools()
	f.Fuzz(func(t *testing.T, reply string, size uint8) {
		if !utf8.ValidString(reply) {
			t.Skip()
		}
		var s Scanner
		chars := spell(reply, spellings[size%2])
		whole := scanAll(t, &s, tools, join(chars))
		var deltas []jsonbuf.Escaped
		for chunk := range slices.Chunk(chars, int(size/2%8)+1) {
			deltas = append(deltas, join(chunk))
		}
		if split := scanAll(t, &s, tools, deltas...); !slices.Equal(split.events, whole.events) {
			t.Fatalf("split %q\nwhole %q", split.events, whole.events)
		}
		if !slices.ContainsFunc(whole.events, isCall) && !strings.Contains(reply, "<|message|>") &&
			string(whole.text) != string(join(chars)) {
			t.Fatalf("the text became %q", whole.text)
		}
	})
}

func BenchmarkDelta(b *testing.B) {
	for name, delta := range map[string]jsonbuf.Escaped{
		"word": " quick", "line": `.\n\nThen`, "bracket": " a[i] < b", "tag": " <table>",
	} {
		b.Run(name, func(b *testing.B) {
			var s Scanner
			out := new(counter)
			s.Reset(testTools())
			b.ReportAllocs()
			for b.Loop() {
				s.Feed(delta, out)
			}
		})
	}
}

func BenchmarkLongReply(b *testing.B) {
	for name, parts := range longReplies {
		for _, size := range []int{64 << 10, 1 << 20} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				text, tools := longReply(parts, size), testTools()
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					feedLong(new(Scanner), tools, text, 4)
				}
			})
		}
	}
}
