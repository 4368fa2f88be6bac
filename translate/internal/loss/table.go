// Package loss holds the table that gives every field, part and tool a verdict
// for each target, and keeps account of what one request lost.
package loss

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Verdict is what becomes of something, from the mildest to the harshest.
type Verdict uint8

const (
	Carry Verdict = iota
	Copy
	Emulate
	Drop
	Refuse
)

var verdictNames = []string{"carry", "copy", "emulate", "drop", "refuse"}

func (v Verdict) String() string { return verdictNames[v] }

// Stage says how readily a feature is given up when a server refuses a request.
type Stage uint8

const (
	Essential Stage = iota // never by just leaving it out
	Hint
	Control
)

// Feature is something that a request can use. table/features.txt explains the fields.
type Feature struct {
	ID      string
	Section string
	Neutral []string
	Note    string

	Stage Stage
	Kept  []string // the values with which it is Essential all the same

	Sampling, OpenAI, Own bool

	formats []spelling // by wire.Format
}

// spelling is what one format's file says of a Feature.
type spelling struct {
	names   []*Name
	verdict Verdict
}

// Name is one way in which one format spells a Feature.
type Name struct {
	Feature *Feature
	Text    string
	Kinds   outline.Kind // of a top-level field
	Integer bool
}

// Toward is the verdict when a request is rebuilt for the target.
func (f *Feature) Toward(target wire.Format) Verdict { return f.formats[target].verdict }

// Between is Toward for a request that came in the client's format.
func (f *Feature) Between(client, target wire.Format) Verdict {
	if f.Own && client == target {
		return Copy
	}
	return f.Toward(target)
}

// Names are a format's spellings of the feature, if it has any.
func (f *Feature) Names(format wire.Format) []*Name { return f.formats[format].names }

// NameIn is the feature's first name in a format, or failing that in any.
func (f *Feature) NameIn(format wire.Format) *Name {
	if len(f.Names(format)) == 0 {
		format = wire.Format(slices.IndexFunc(f.formats, func(s spelling) bool { return len(s.names) > 0 }))
	}
	return f.Names(format)[0]
}

type table struct {
	features []*Feature
	formats  []nameIndex // by wire.Format
}

type nameIndex struct {
	fields map[string]*Name
	nested map[scoped]*Name
}

type scoped struct{ scope, name string }

var builtIn = loadBuiltIn()

// Features lists every feature, in the order of the table.
func Features() []*Feature { return builtIn.features }

// Find looks up a name, which is top-level if scope is empty. It returns nil
// for an unknown one.
func Find(format wire.Format, scope, name string) *Name {
	if scope == "" {
		return builtIn.formats[format].fields[name]
	}
	return builtIn.formats[format].nested[scoped{scope, name}]
}

// FindPath is Find for a name that has its scope in front, with a dot.
func FindPath(format wire.Format, path string) *Name {
	if scope, name, nested := strings.Cut(path, "."); nested {
		return Find(format, scope, name)
	}
	return Find(format, "", path)
}

// The features that code reports by itself, where the outcome depends on the
// profile or on the value.
var (
	History       = feature("history")
	Limit         = feature("limit")
	Temperature   = feature("temperature")
	TopP          = feature("top_p")
	TopK          = feature("top_k")
	Stop          = feature("stop")
	Tools         = feature("tools")
	ToolChoice    = feature("tool_choice")
	Parallel      = feature("parallel_calls")
	Output        = feature("output_format")
	OutputAbout   = feature("output_description")
	Verbosity     = feature("verbosity")
	Effort        = feature("reasoning_control")
	CacheKey      = feature("cache_key")
	CacheMark     = feature("cache_mark")
	User          = feature("user")
	LateSystem    = feature("late_system")
	Reasoning     = feature("past_reasoning")
	Image         = feature("image")
	Detail        = feature("image_detail")
	File          = feature("file")
	Audio         = feature("audio")
	Strict        = feature("strict_tool")
	Freeform      = feature("freeform_tool")
	Prefill       = feature("prefill")
	Thread        = feature("thread")
	WebSearch     = feature("web_search")
	Choices       = feature("choices")
	Compaction    = feature("compaction")
	Include       = feature("include")
	Functions     = feature("legacy_functions")
	Display       = feature("reasoning_display")
	SearchOptions = feature("search_options")
	StreamOptions = feature("stream_options")
	ReasoningMode = feature("reasoning_mode")
	Conversation  = feature("conversation")
)

func feature(id string) *Feature {
	f, err := builtIn.feature(id)
	must(err)
	return f
}
