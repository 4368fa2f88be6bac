package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// words are what the server itself said, in lower case.
type words struct {
	whole string // the field, the code and the message
	text  string // the part of that which says what is refused
	param string
}

type matcher func() *regexp.Regexp

// pattern costs nothing until there is a refusal to read.
func pattern(pieces ...string) matcher {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(pieces, "|")) })
}

var (
	// aside is where a message goes on to list what would be taken, or to repeat the request.
	aside = pattern(`(?s)(expected one of`,
		`(supported|allowed|valid) (string )?(values|parameters|types|roles)( are|:)`,
		`['"]input['"]: ?[{\[]`, `input_value=`, `https?://).*`)
	quotation = pattern(`\B'[^']*'`, `"[^"]*"`, "`[^`]*`")
	refusing  = pattern(`unsupported`, `(n't|not|no)( \w+)? (support|enabled|available|allowed|permitted|implemented)`,
		`unrecogni[sz]ed`, `unknown`, `unexpected`, `extra_forbidden`, `unavailable`, `deprecated`, `no longer`,
		`cannot be used`, `cannot find field`, `(in|not )compatible`, `only the default`, `only \S+ is allowed`,
		`must be verified`)
)

func wordsOf(e *model.Error, sent outline.Value) words {
	whole := strings.ToLower(e.Param + " " + e.Code + " " + withoutEchoes(e.Message, sent))
	return words{whole: whole, text: aside().ReplaceAllString(whole, ""), param: strings.ToLower(e.Param)}
}

// withoutEchoes takes out the phrases that a message repeats from the request,
// so that neither a client nor a model can put words in the server's mouth.
func withoutEchoes(message string, sent outline.Value) string {
	message = withoutValues(message, sent)
	return quotation().ReplaceAllStringFunc(message, func(quoted string) string {
		phrase := quoted[1 : len(quoted)-1]
		if strings.Contains(phrase, " ") && (sent.Kind() == 0 || sent.Raw().Contains(jsonbuf.Encoded(phrase))) {
			return "''"
		}
		return quoted
	})
}

func withoutValues(message string, v outline.Value) string {
	for _, member := range v.Members() {
		message = withoutValues(message, member)
	}
	for element := range v.Elements() {
		message = withoutValues(message, element)
	}
	const shortestPhrase = 8
	if size := len(v.Text()); size >= shortestPhrase && size <= 2*len(message) && strings.Contains(v.Name(), " ") {
		return strings.ReplaceAll(message, v.Name(), " ")
	}
	return message
}

func (w *words) match(m matcher) bool { return m().MatchString(w.text) }

// refuses reports whether the words say that something is lacking, and not only wrong.
func (w *words) refuses() bool { return w.match(refusing) }

// names reports whether the text has any of the words as a whole word.
func (w *words) names(list ...string) bool {
	return slices.ContainsFunc(list, func(word string) bool { return hasWord(w.text, word) })
}

func hasWord(text, word string) bool {
	for from := 0; word != ""; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || !model.PlainByte(text[start-1])) && (end == len(text) || !model.PlainByte(text[end])) {
			return true
		}
		from = start + 1
	}
	return false
}

// singlesOut reports whether a common word is used as the name of a field.
func (w *words) singlesOut(name string) bool {
	text := strings.TrimSpace(w.text)
	if w.param == name || strings.HasSuffix(strings.TrimRight(text, "."), ": "+name) ||
		strings.HasPrefix(text, name+":") || strings.Contains(text, " "+name+": ") {
		return true
	}
	return w.names("body."+name, "parameter "+name, "field "+name, "'"+name+"'", `"`+name+`"`, "`"+name+"`")
}
