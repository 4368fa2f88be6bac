// Package heal reads an upstream's 400 for what it says about the profile.
// Profiles age, and providers' error messages are the only news of it.
package heal

import (
	"net/http"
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
	Rules       *model.UpstreamRules
	Limit       int
	Effort      profile.Effort
	Passthrough bool
	Reasoned    bool // the history may have held reasoning
}

// lesson is a Refusal being read.
type lesson struct {
	Refusal
	next  profile.Profile
	once  bool   // it holds for this request alone
	whole string // the field and the message, in lower case
	text  string // the part of that which says what is refused
}

// aside is where a message goes on to list what would be taken, or to repeat the request.
var aside = pattern(`(?s)(expected one of|(supported|allowed|valid) (values|parameters|types|roles)( are|:)|['"]input['"]: ?[{\[]).*`)

// Heal returns a changed copy of the profile, or nil, and whether the change
// holds beyond this request.
func Heal(r Refusal) (healed *profile.Profile, lasting bool) {
	l := lesson{Refusal: r, next: *r.Profile, whole: strings.ToLower(r.Error.Param + " " + r.Error.Code + " " + r.Error.Message)}
	l.text = aside().ReplaceAllString(l.whole, "")
	switch status := r.Error.Status; {
	case l.lacksMedia(): // OpenRouter says so with a 404, and llama.cpp with a 500
	case status != http.StatusBadRequest && status != http.StatusUnprocessableEntity:
		return nil, false
	case l.fitsContext():
		l.once = true
	case r.Error.Overflow():
		return nil, false
	case l.dropsReasoning():
		l.once = true
	case l.renamesLimit(), l.lowersLimit(), l.changesReasoning(), l.omitsParameter(), l.avoidsFeature():
	default:
		return nil, false
	}
	return &l.next, !l.once
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var refusing = pattern(`unsupported|not supported|n't support|not support|unrecognized|unrecognised|unknown|not permitted|extra_forbidden|not allowed` +
	`|unexpected|deprecated|no longer|not available|cannot be used|cannot both|only the default|only \S+ is allowed|cannot find field|not compatible|must be verified`)

func (l *lesson) refuses() bool { return refusing().MatchString(l.text) }

// names reports whether the text has a word as a whole word.
func (l *lesson) names(word string) bool {
	for text := l.text; ; {
		before, rest, found := strings.Cut(text, word)
		if !found {
			return false
		}
		if (before == "" || !model.PlainByte(before[len(before)-1])) && (rest == "" || !model.PlainByte(rest[0])) {
			return true
		}
		text = rest
	}
}

// set reports whether it changed anything.
func set[T comparable](field *T, value T) bool {
	changed := *field != value
	*field = value
	return changed
}

// avoidsFeature learns of something that triglot has another way to do.
func (l *lesson) avoidsFeature() bool {
	p := &l.next
	refused := l.refuses() || l.names("invalid") || l.names("must") || l.names("should")
	switch {
	case !refused:
		return false
	case strings.Contains(l.text, "schema missing"):
		return set(&p.ExplicitSchemas, true) && !l.Passthrough
	case l.names("developer"):
		return l.distrust(set(&p.DeveloperRole, false))
	case l.names("system") && (l.names("role") || l.names("beginning")):
		return l.distrust(set(&p.LateSystem, false))
	case strings.Contains(l.text, "web_search") && l.Rules.WebSearch:
		return l.distrust(set(&p.WebSearch, false))
	case l.names("tool_choice") && l.refuses():
		return l.rebuild(set(&p.ForcedTools, false))
	case l.Rules.FreeformTools && slices.ContainsFunc([]string{"additional_tools", "namespace", "custom", "custom_tool_call", "tool_search"}, l.names):
		return l.distrust(set(&p.AgentTools, false))
	case !l.Rules.StrictSubset && (l.names("additionalproperties") || l.names("output_config.format.schema")):
		return set(&p.NarrowSchemas, true) && !l.Passthrough
	}
	return false
}

// distrust stops passing on what an unknown server's profile says that it lacks.
func (l *lesson) distrust(changed bool) bool {
	return l.Passthrough && !l.next.Known() && set(&l.next.Confirmed, ^profile.Facts(0)) || changed
}

// rebuild follows a change that only a rebuilt request can show. The next
// request that does not need it should be passed on again.
func (l *lesson) rebuild(changed bool) bool {
	if l.Passthrough {
		l.next.PassThrough, l.once = false, true
	}
	return changed || l.Passthrough
}

var (
	noImages = pattern(`not a multi-?modal model|multimodal processing is not enabled|(?:n't|not|that) support (?:image input|images(?:\.|$)|vision)` +
		`|image input is not supported|unknown variant .image_url|image_url is only supported by`)
	noFiles = pattern("unknown variant `file`|unknown part type: file\\b|invalid value: 'file'")
)

// lacksMedia learns that a model reads only text, so that a screenshot in a
// tool result does not fail every later turn.
func (l *lesson) lacksMedia() bool {
	switch {
	case noImages().MatchString(l.text):
		return l.distrust(set(&l.next.Images, false))
	case noFiles().MatchString(l.text):
		return l.distrust(set(&l.next.Files, false))
	}
	return false
}
