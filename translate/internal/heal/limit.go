package heal

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/profile"
)

// leastUsefulLimit is the room for a reply below which compacting is the better cure.
const leastUsefulLimit = 256

// Each gives a context window and the input's share of it.
var sharedWindow = []func() *regexp.Regexp{
	// Anthropic
	pattern(`exceed context limit: (?P<input>\d+) \+ \d+ > (?P<window>\d+)`),
	// OpenAI, DeepSeek, OpenRouter, whose input comes in shares
	pattern(`context length is (?P<window>\d+) tokens.*requested (?:about )?(?P<total>\d+) tokens.*?(?P<output>\d+) (?:in|for) the (?:output|completion)`),
	// vLLM, SGLang
	pattern(`context length (?:is|of) (?P<window>\d+) tokens.*?(?P<input>\d+) (?:tokens )?(?:in the messages|input tokens|from the input)`),
	pattern(`you passed (?P<input>\d+) input tokens.*context length is only (?P<window>\d+)`),
	// Text Generation Inference
	pattern("must be <= (?P<window>\\d+)\\. given: (?P<input>\\d+) `inputs` tokens"),
}

// fitsContext lowers the limit when the input alone fits the window. Telling an
// agent to compact would not help it.
func (l *lesson) fitsContext() bool {
	text := withoutThousands(l.whole)
	for _, wording := range sharedWindow {
		match := wording().FindStringSubmatch(text)
		if match == nil {
			continue
		}
		number := func(name string) int {
			if i := wording().SubexpIndex(name); i >= 0 {
				n, _ := strconv.Atoi(match[i])
				return n
			}
			return 0
		}
		room := number("window") - number("input") - (number("total") - number("output"))
		if room == l.Limit-1 || strings.Contains(text, "at least") { // vLLM stops counting at the first token too many
			room = min(room, l.Limit/2)
		}
		return room >= leastUsefulLimit && l.lower(room)
	}
	return false
}

func (l *lesson) lower(ceiling int) bool {
	return ceiling > 0 && ceiling < l.Limit && set(&l.next.MaxOutput, ceiling)
}

var (
	thousands = pattern(`(\d),(\d\d\d)\b`)
	limitWord = pattern(`max_?(?:completion_|output_?|new_)?tokens|maximum tokens|output tokens`)
	ceiling   = pattern(`(?:\d > |at most |<= ?|less than or equal to |no more than |limit of |maximum(?: value| allowed)?(?: for \S+)?(?: is| of|:) ` +
		`|max_model_len\D*|\[\d+, *|between \d+ and )` + "[`'\"]?" + `(\d+)|\(inclusive\) to (\d+) \(exclusive\)`)
)

func withoutThousands(text string) string {
	return thousands().ReplaceAllString(thousands().ReplaceAllString(text, "$1$2"), "$1$2")
}

func (l *lesson) lowersLimit() bool {
	if !limitWord().MatchString(l.text) {
		return false
	}
	match := ceiling().FindStringSubmatch(withoutThousands(strings.ReplaceAll(l.whole, "[1,", "[1, ")))
	if match == nil {
		return false
	}
	n, _ := strconv.Atoi(match[1] + match[2])
	if match[2] != "" {
		n--
	}
	return l.lower(n)
}

func (l *lesson) renamesLimit() bool {
	if !l.Rules.LimitFieldVaries || l.Limit == 0 || !l.refuses() || ceiling().MatchString(l.text) {
		return false
	}
	// A message that names both names the refused one first.
	older, newer := strings.Index(l.text, string(profile.MaxTokens)), strings.Index(l.text, string(profile.MaxCompletionTokens))
	switch {
	case older >= 0 && (newer < 0 || older < newer):
		return set(&l.next.LimitField, profile.MaxCompletionTokens)
	case newer >= 0:
		return set(&l.next.LimitField, profile.MaxTokens)
	}
	return false
}
