package diagnose

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

func readBetas(r *reading) {
	for _, flag := range r.Betas {
		if r.names(strings.ToLower(flag)) {
			r.suggest(Always, concession.OmitBeta(flag))
		}
	}
}

// otherNames are what servers call a field, besides its path and that path in camel case.
var otherNames = map[string]string{
	"reasoning.summary": "summaries", "thinking.display": "thinking.adaptive.display", "include": "encrypted content",
}

// readParameters leaves out the fields that are named. A member that is named
// goes alone, without the object that holds it.
func readParameters(r *reading) {
	if r.names("top_p") && r.match(bothWord) {
		r.suggest(Always, concession.OneSamplingControl)
		return
	}
	if r.match(schemaWord) && !r.names("unevaluated", "additional properties") {
		return
	}
	scope, named := r.scope(), ""
	if r.match(bothWord) || r.match(condition) {
		scope = Once
	}
	for _, path := range OptionalFields(r.Format, r.Sent) {
		if named != "" && strings.HasPrefix(named, path+".") {
			continue
		}
		if namesField(r, path) {
			named = path
			r.suggest(scope, concession.Omit(path))
		}
	}
	if r.names("stream_options", "include_usage") {
		for name := range r.Sent.Get("stream_options").Members() {
			if name != "include_usage" && isPlainName(name) {
				r.suggest(Always, concession.Omit("stream_options."+name))
			}
		}
		if !hasOtherMember().MatchString(strings.ReplaceAll(r.text, ".include_usage", "")) {
			r.suggest(r.scope(), concession.NoUsage)
		}
	}
	if r.names("cache_control") {
		if !strings.Contains(r.text, ".cache_control") {
			r.suggest(r.scope(), concession.Omit("cache_control"))
		}
		r.suggest(r.scope(), concession.NoCacheMarks)
	}
}

var (
	hasOtherMember = pattern(`stream_options\.\w`)
	// condition makes a refusal hold for some requests only.
	condition = pattern(`\b(when|while|unless)\b`, `(with|in) (reasoning|thinking|tools)`, `at the same time`)
)

// commonWords count as a field only where the message singles them out.
var commonWords = []string{"user", "metadata", "store", "include", "truncation", "stop", "speed", "prediction"}

func namesField(r *reading, path string) bool {
	path = strings.ToLower(path)
	_, member, nested := strings.Cut(path, ".")
	switch {
	case r.names(otherNames[path]):
		return true
	case nested:
		return r.names(path) || r.singlesOut(member) || strings.Contains(member, "_") && r.names(member)
	case slices.Contains(commonWords, path), loss.FindPath(r.Format, path) == nil && !strings.Contains(path, "_"):
		return r.singlesOut(path) && !r.names("role")
	}
	return r.names(path, strings.ReplaceAll(path, "_", ""))
}

// Members of these may be ones that we do not know, and are then hints.
var (
	settingObjects = []string{"stream_options", "reasoning", "thinking", "output_config", "text", "metadata"}
	coreMembers    = []string{"type", "effort", "enabled", "budget_tokens", "max_tokens", "include_usage", "user_id"}
)

// OptionalFields lists the paths that a request might do without, members before
// the objects that hold them. With no body they are those of the loss table.
func OptionalFields(format wire.Format, body outline.Value) (paths []string) {
	if body.Kind() == 0 {
		for _, feature := range loss.Features() {
			for _, name := range feature.Names(format) {
				if feature.Stage != loss.Essential && feature != loss.ToolChoice {
					paths = append(paths, name.Text)
				}
			}
		}
		return paths
	}
	for name, v := range body.Members() {
		if slices.Contains(settingObjects, name) {
			for member, inner := range v.Members() {
				if !slices.Contains(coreMembers, member) && isPlainName(member) {
					paths = appendIfOptional(paths, format, name+"."+member, inner)
				}
			}
		}
		if isPlainName(name) {
			paths = appendIfOptional(paths, format, name, v)
		}
	}
	return paths
}

func appendIfOptional(paths []string, format wire.Format, path string, v outline.Value) []string {
	const mostFields = 256
	known := loss.FindPath(format, path)
	use := loss.Use{Name: known, Raw: v.Raw()}
	if len(paths) < mostFields && (known == nil || use.Expendable() || use.Neutral()) {
		return append(paths, path)
	}
	return paths
}

// isPlainName reports whether a name is fit to be remembered.
func isPlainName(name string) bool {
	return name != "" && len(name) <= 64 && model.Plain(jsonbuf.Encoded(name))
}
