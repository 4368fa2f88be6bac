// Package loss holds the table that gives every field, part and tool a verdict
// for each target, and keeps account of what one request lost.
package loss

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Verdict is what becomes of something, from the mildest to the harshest.
type Verdict uint8

const (
	Own Verdict = iota
	Carry
	Copy
	Emulate
	Drop
	Refuse
)

var verdictNames = []string{"own", "carry", "copy", "emulate", "drop", "refuse"}

func (v Verdict) String() string { return verdictNames[v] }

// Rule is one row of the table. table.txt explains the columns.
type Rule struct {
	Section  string
	Names    [wire.FormatCount][]*Name
	Verdicts [wire.FormatCount]Verdict
	Neutral  []string
	Note     string

	Sampling, OpenAI, TopK bool
}

// Name is one way in which one format spells a Rule.
type Name struct {
	Rule    *Rule
	Text    string
	Kinds   outline.Kind // of a top-level field
	Integer bool
	index   int
}

// Toward is the verdict when a request is rebuilt for the target.
func (r *Rule) Toward(target wire.Format) Verdict {
	if r.Verdicts[target] == Own {
		return slices.Max(r.Verdicts[:])
	}
	return r.Verdicts[target]
}

// NameIn is the rule's first name in a format, or failing that in any.
func (r *Rule) NameIn(format wire.Format) *Name {
	if names := r.Names[format]; len(names) > 0 {
		return names[0]
	}
	return slices.Concat(r.Names[:]...)[0]
}

//go:embed table.txt
var tableText string

// maxNames sizes the sets that are indexed by Name.
const maxNames = 320

type scoped struct{ scope, name string }

type index struct {
	fields [wire.FormatCount]map[string]*Name
	nested [wire.FormatCount]map[scoped]*Name
}

// Table is every rule, in the order of table.txt.
var Table, names = parseTable(tableText)

// The rules that code reports by itself, where the outcome depends on the
// profile or on the value.
var (
	History     = rule(wire.Chat, "", "messages")
	Limit       = rule(wire.Chat, "", "max_tokens")
	Temperature = rule(wire.Chat, "", "temperature")
	TopP        = rule(wire.Chat, "", "top_p")
	Stop        = rule(wire.Chat, "", "stop")
	Tools       = rule(wire.Chat, "", "tools")
	ToolChoice  = rule(wire.Chat, "", "tool_choice")
	Parallel    = rule(wire.Chat, "", "parallel_tool_calls")
	Output      = rule(wire.Chat, "", "response_format")
	OutputAbout = rule(wire.Chat, "response_format", "json_schema.description")
	Verbosity   = rule(wire.Chat, "", "verbosity")
	Effort      = rule(wire.Chat, "", "reasoning_effort")
	CacheKey    = rule(wire.Chat, "", "prompt_cache_key")
	CacheMark   = rule(wire.Chat, "", "cache_control")
	User        = rule(wire.Chat, "", "user")
	LateSystem  = rule(wire.Chat, "messages", "system")
	Reasoning   = rule(wire.Chat, "messages", "reasoning_content")
	Image       = rule(wire.Chat, "content", "image_url")
	Detail      = rule(wire.Chat, "content", "detail")
	File        = rule(wire.Chat, "content", "file")
	Audio       = rule(wire.Chat, "content", "input_audio")
	Strict      = rule(wire.Chat, "tools", "strict")
	Freeform    = rule(wire.Chat, "tools", "custom")
	Prefill     = rule(wire.Messages, "messages", "prefill")
	Thread      = rule(wire.Messages, "", "thread")
	WebSearch   = rule(wire.Messages, "tools", "web_search")
	Compaction  = rule(wire.Responses, "input", "compaction")
)

func rule(format wire.Format, scope, name string) *Rule { return Find(format, scope, name).Rule }

// Find looks up a name, which is top-level if scope is empty. It returns nil
// for an unknown one.
func Find(format wire.Format, scope, name string) *Name {
	if scope == "" {
		return names.fields[format][name]
	}
	return names.nested[format][scoped{scope, name}]
}

func parseTable(text string) (table []*Rule, idx index) {
	for format := range idx.fields {
		idx.fields[format], idx.nested[format] = map[string]*Name{}, map[scoped]*Name{}
	}
	section, count := "", 0
	for line := range strings.Lines(text) {
		if title, ok := strings.CutPrefix(line, "## "); ok {
			section = strings.TrimSpace(title)
		}
		if line[0] == '#' || strings.TrimSpace(line) == "" {
			continue
		}
		r := parseRule(strings.Split(line, "|"))
		r.Section = section
		for format, spellings := range r.Names {
			for _, n := range spellings {
				n.index, count = count, count+1
				if scope, name, nested := strings.Cut(n.Text, "."); nested {
					idx.nested[format][scoped{scope, name}] = n
				} else {
					idx.fields[format][n.Text] = n
				}
			}
		}
		table = append(table, r)
	}
	if count > maxNames {
		panic("loss: the table has outgrown maxNames")
	}
	return table, idx
}

var kindLetters = map[rune]outline.Kind{
	's': outline.String, 'n': outline.Number, 'i': outline.Number, 'b': outline.Bool, 'a': outline.Array, 'o': outline.Object,
}

func parseRule(cells []string) *Rule {
	traits := strings.Fields(cells[2*wire.FormatCount])
	r := &Rule{
		Note:     strings.TrimSpace(cells[2*wire.FormatCount+1]),
		Sampling: slices.Contains(traits, "sampling"),
		OpenAI:   slices.Contains(traits, "openai"),
		TopK:     slices.Contains(traits, "top_k"),
	}
	for _, trait := range traits {
		if value, ok := strings.CutPrefix(trait, "="); ok {
			r.Neutral = append(r.Neutral, value)
		}
	}
	for format := range wire.FormatCount {
		r.Verdicts[format] = Verdict(slices.Index(verdictNames, strings.TrimSpace(cells[wire.FormatCount+format])))
		for spelling := range strings.FieldsSeq(cells[format]) {
			text, letters, _ := strings.Cut(spelling, ":")
			n := &Name{Rule: r, Text: text, Integer: letters == "i"}
			for _, letter := range letters {
				n.Kinds |= kindLetters[letter]
			}
			r.Names[format] = append(r.Names[format], n)
		}
	}
	return r
}
