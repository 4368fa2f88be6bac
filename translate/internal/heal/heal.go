// Package heal reads an upstream's 400 for what it says about the profile.
// Profiles age, and providers' error messages are the only news of it.
package heal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Refusal is an upstream's 400, and what is known of the request that drew it.
type Refusal struct {
	Error       *model.Error
	Profile     *profile.Profile
	Rules       *model.Rules
	Limit       int
	Effort      profile.Effort
	Passthrough bool
	Reasoned    bool // the history may have held reasoning
}

// lesson is a Refusal being read.
type lesson struct {
	Refusal
	next profile.Profile
	text string // the field and the message, in lower case
}

// Heal returns a changed copy of the profile, or nil, and whether the change
// holds beyond this request.
func Heal(r Refusal) (healed *profile.Profile, lasting bool) {
	l := lesson{Refusal: r, next: *r.Profile, text: strings.ToLower(r.Error.Param + " " + r.Error.Code + " " + r.Error.Message)}
	switch {
	case l.fitsContext():
		return &l.next, false
	case r.Error.Overflow():
		return nil, false
	case l.dropsReasoning():
		return &l.next, false
	case l.renamesLimit(), l.lowersLimit(), l.changesReasoning(), l.omitsParameter(), l.avoidsFeature():
		return &l.next, true
	}
	return nil, false
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var refusing = pattern(`unsupported|not supported|n't support|not support|unrecognized|unrecognised|unknown|not permitted|extra_forbidden|not allowed` +
	`|unexpected|deprecated|no longer|not available|cannot be used|cannot both|only the default|only \S+ is allowed|cannot find field|not compatible|must be verified`)

func (l *lesson) refuses() bool { return refusing().MatchString(l.text) }

// names reports whether the text has a word as a whole word.
func (l *lesson) names(word string) bool {
	for rest, found := l.text, false; ; {
		var before string
		if before, rest, found = strings.Cut(rest, word); !found {
			return false
		}
		if (before == "" || !model.PlainByte(before[len(before)-1])) && (rest == "" || !model.PlainByte(rest[0])) {
			return true
		}
	}
}

// set reports whether it changed anything.
func set[T comparable](field *T, value T) bool {
	changed := *field != value
	*field = value
	return changed
}

// droppable are the parameters without which a request means the same. A nested
// one comes with the words that name it.
var droppable = []struct{ path, word string }{
	{"reasoning.summary", "summaries"}, {"reasoning.context", ""}, {"thinking.display", "thinking.adaptive.display"},
	{"text.verbosity", ""}, {"top_p", ""}, {"temperature", ""}, {"top_k", ""}, {"frequency_penalty", "frequencypenalty"},
	{"presence_penalty", "presencepenalty"}, {"seed", ""}, {"verbosity", ""}, {"service_tier", ""}, {"safety_identifier", ""},
	{"prompt_cache_key", ""}, {"prompt_cache_retention", ""}, {"prompt_cache_options", ""}, {"parallel_tool_calls", ""},
	{"max_tool_calls", ""}, {"context_management", ""}, {"client_metadata", ""}, {"prediction", ""},
}

// everyday are droppable too, but are common words, so they count only as the
// error's own field or in quotes.
var everyday = []string{"user", "metadata", "store", "include", "truncation", "stop", "stop_sequences", "cache_control"}

func (l *lesson) omitsParameter() bool {
	if !l.refuses() {
		return false
	}
	if l.names("stream_options") || l.names("include_usage") {
		return set(&l.next.StreamUsage, false)
	}
	learnt := false
	for _, d := range droppable {
		if l.names(d.path) || d.word != "" && l.names(d.word) {
			// Of two that exclude each other, losing the first is enough.
			if learnt = l.omit(d.path) || learnt; learnt && strings.Contains(l.text, "both") {
				return true
			}
		}
	}
	for _, name := range everyday {
		if l.Error.Param == name || l.quotes(name) && !l.names("role") {
			learnt = l.omit(name) || learnt
		}
	}
	return learnt || strings.Contains(l.text, "encrypted content") && l.omit("include")
}

func (l *lesson) quotes(name string) bool {
	message := strings.ToLower(l.Error.Message)
	return strings.HasPrefix(message, name+":") || strings.HasSuffix(strings.TrimRight(message, "."), ": "+name) ||
		slices.ContainsFunc([]string{"'", `"`, "`"}, func(quote string) bool { return strings.Contains(message, quote+name+quote) })
}

func (l *lesson) omit(path string) bool {
	if l.next.Omits(path) {
		return false
	}
	l.next.Omit = append(slices.Clip(l.next.Omit), path)
	return true
}

// avoidsFeature learns of something that triglot has another way to do.
func (l *lesson) avoidsFeature() bool {
	p := &l.next
	refused := l.refuses() || l.names("invalid") || l.names("must") || l.names("should")
	switch {
	case !refused:
		return false
	case l.names("developer"):
		return l.distrust(set(&p.DeveloperRole, false))
	case l.names("system") && (l.names("role") || l.names("beginning")):
		return l.distrust(set(&p.LateSystem, false))
	case strings.Contains(l.text, "web_search") && l.Rules.WebSearch:
		return l.distrust(set(&p.WebSearch, false))
	case l.names("tool_choice") && l.refuses():
		return set(&p.ForcedTools, false) && !l.Passthrough
	case l.Rules.FreeformTools && slices.ContainsFunc([]string{"additional_tools", "namespace", "custom", "custom_tool_call", "tool_search"}, l.names):
		return l.distrust(set(&p.AgentTools, false))
	case !l.Rules.StrictSubset && (l.names("additionalproperties") || l.names("output_config.format.schema")):
		return set(&p.NarrowSchemas, true) && !l.Passthrough
	}
	return false
}

// distrust stops passing on what an unknown server's profile says that it lacks.
func (l *lesson) distrust(changed bool) bool {
	return l.Passthrough && !l.next.Known() && set(&l.next.Wary, true) || changed
}
