package diagnose

import (
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// innerPath is a place in the history or the tools, as messages.3.content.0 or input[3].action.
var innerPath = pattern(`\b(messages|input|tools|system)(\.\d+|\[\d+\])(\.\w+|\[\d+\])*`)

// readPath goes by what is at the place that a refusal points to, whatever it says of it.
func readPath(r *reading) {
	path := innerPath().FindString(r.text)
	if path == "" {
		return
	}
	// A schema is no guide: its properties can have any name and type.
	if strings.HasPrefix(path, "tools") {
		if r.Passed {
			r.suggest(Guess, concession.PlainContent)
		}
		return
	}
	_, names := follow(r.Sent, path)
	along := words{text: strings.Join(names, " ")}
	switch {
	case along.names("reasoning", "reasoning_details", "thinking", "redacted_thinking", "extra_content"):
		r.suggest(Guess, concession.NoReasoningText, concession.NoSealedReasoning)
	case along.names("detail"):
		r.suggest(Guess, concession.Omit(loss.Detail.NameIn(r.Format).Text))
	case r.Passed && !along.match(imageWord) && !along.match(fileWord):
		r.suggest(Guess, concession.PlainContent)
	}
}

// follow returns the last value on a path. Servers add words of their own, such as an object's type, which it skips.
// It also lists the path's words, and the type of each object that it leads through.
func follow(v outline.Value, path string) (last outline.Value, names []string) {
	for _, step := range strings.FieldsFunc(path, func(c rune) bool { return c == '.' || c == '[' || c == ']' }) {
		inner := v.Get(step)
		if index, err := strconv.Atoi(step); err == nil {
			inner = elementAt(v, index)
		}
		if inner.Given() {
			v = inner
		}
		names = append(names, step, inner.Get("type").Name())
	}
	return v, names
}

func elementAt(list outline.Value, index int) outline.Value {
	for element := range list.Elements() {
		if index == 0 {
			return element
		}
		index--
	}
	return outline.Value{}
}
