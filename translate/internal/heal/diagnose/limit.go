package diagnose

import (
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// leastUsefulLimit is the room for a reply below which compacting is the better cure.
const leastUsefulLimit = 256

// Each gives a context window and the input's share of it.
var sharedWindow = []matcher{
	// Anthropic
	pattern(`exceed context limit: (?P<input>\d+) \+ \d+ > (?P<window>\d+)`),
	// OpenAI, DeepSeek, OpenRouter, whose input comes in shares
	pattern(`context length is (?P<window>\d+) tokens.*requested (?:about )?(?P<total>\d+) tokens` +
		`.*?(?P<output>\d+) (?:in|for) the (?:output|completion)`),
	// vLLM, SGLang
	pattern(`context length (?:is|of) (?P<window>\d+) tokens` +
		`.*?(?P<input>\d+) (?:tokens )?(?:in the messages|input tokens|from the input)`),
	pattern(`you passed (?P<input>\d+) input tokens.*context length is only (?P<window>\d+)`),
	// Text Generation Inference
	pattern("must be <= (?P<window>\\d+)\\. given: (?P<input>\\d+) `inputs` tokens"),
}

// readRoom lowers the limit when the input alone fits the window. Telling an
// agent to compact would not help it.
func readRoom(r *reading) {
	text := withoutThousands(r.whole)
	for _, wording := range sharedWindow {
		match := wording().FindStringSubmatch(text)
		if match == nil {
			continue
		}
		number := func(name string) (n int) {
			if i := wording().SubexpIndex(name); i >= 0 {
				n, _ = strconv.Atoi(match[i])
			}
			return n
		}
		room := number("window") - number("input") - (number("total") - number("output"))
		if room == r.Limit-1 || strings.Contains(text, "at least") { // vLLM stops counting at the first token too many
			room = min(room, r.Limit/2)
		}
		if leastUsefulLimit <= room && room < r.Limit {
			r.suggest(Once, concession.Ceiling(room))
		}
		return
	}
}

var (
	thousands = pattern(`(\d),(\d\d\d)\b`)
	limitWord = pattern(`max[_ ]?(completion_?|output_?|new_?)?tokens`, `maximum tokens`, `output tokens`)
	ceiling   = pattern(`(?:\d > |at most |<= ?|less than or equal to |(?:no|not be) (?:more|greater|larger) than `,
		`not exceed |up to |limit of |maximum(?: value| allowed)?(?: for \S+)?(?: is| of|:) `,
		`max_model_len\D*|\[\d+, *|between \d+ and )`+"[`'\"]?"+`(\d+)`, `\(inclusive\) to (\d+) \(exclusive\)`)
)

func withoutThousands(text string) string {
	return thousands().ReplaceAllString(thousands().ReplaceAllString(text, "$1$2"), "$1$2")
}

func readLimit(r *reading) {
	if !r.match(limitWord) {
		return
	}
	if r.Limit == 0 {
		r.suggest(Guess, concession.SomeLimit)
		return
	}
	text := withoutThousands(strings.ReplaceAll(r.whole, "[1,", "[1, "))
	if match := ceiling().FindStringSubmatch(text); match != nil {
		most, _ := strconv.Atoi(match[1] + match[2])
		if match[2] != "" {
			most--
		}
		if leastUsefulLimit <= most && most < r.Limit {
			r.suggest(Always, concession.Ceiling(most))
		}
		return
	}
	if !r.refuses() {
		return
	}
	// A message that names both names the refused one first.
	older := strings.Index(r.text, string(profile.MaxTokens))
	newer := strings.Index(r.text, string(profile.MaxCompletionTokens))
	switch {
	case !r.Rules.LimitFieldVaries:
		r.suggest(Always, concession.NoLimit)
	case older >= 0 && (newer < 0 || older < newer):
		r.suggest(Always, concession.NewerLimitName)
	case newer >= 0:
		r.suggest(Always, concession.OlderLimitName)
	}
}

// guessLimit is for a limit that is named with no bound that we can read.
func guessLimit(r *reading) {
	if r.match(limitWord) {
		r.suggest(Guess, concession.Ceiling(16384), concession.Ceiling(8192), concession.Ceiling(4096))
	}
}
