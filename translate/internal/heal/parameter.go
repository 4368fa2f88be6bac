package heal

import (
	"slices"
	"strings"
)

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
	message := aside().ReplaceAllString(strings.ToLower(l.Error.Message), "")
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
