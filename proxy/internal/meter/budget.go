package meter

import (
	"bytes"
	"cmp"
	"math"
	"sort"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// What is reserved where the upstream's own bounds are not known.
const (
	unknownOutput = 32_000
	unknownWindow = 200_000
)

// The output limits, in tokens, to which a small balance can lower the default.
const (
	leastOutput = 16 // that Responses takes
	shortOutput = 256
)

// A budget is the most that an attempt should use.
type budget struct {
	price   *config.Price
	input   int
	forHour bool // the input may be cached for an hour
	limit   int  // for each choice
	choices int
}

// budgetFor takes the size of the history that the upstream holds, which may be translate.UnknownSize.
func budgetFor(request *translate.Request, held int, next relay.Prepared) budget {
	seen, unseen := request.EstimateTokens(), held
	if next.Passthrough {
		unseen += request.UnreadTokens()
	}
	if request.RefersToFiles() {
		unseen += translate.UnknownSize
	}
	// Whatever else there is, the upstream refuses more than fits its window.
	window := next.ContextWindow
	if unseen >= translate.UnknownSize {
		window = cmp.Or(window, unknownWindow)
	}
	if window > 0 {
		unseen = min(unseen, max(window-seen, 0))
	}
	input := seen + unseen
	if next.OneChoice {
		input *= request.Choices() / request.Prompts()
	}
	return budget{
		price: next.Route.Target.Price, input: input, forHour: bytes.Contains(next.Body, []byte(`1h"`)),
		limit: cmp.Or(next.OutputLimit, unknownOutput), choices: request.Choices(),
	}
}

func (b budget) output() int { return min(b.limit, math.MaxInt/b.choices) * b.choices }

// cost allows for all of the input being written to the cache, which some upstreams do unasked.
func (b budget) cost() store.Money {
	plain := translate.Usage{Input: b.input, Output: b.output()}
	cached := plain
	cached.CacheWrite = b.input
	if b.forHour {
		cached.CacheWrite1h = b.input
	}
	return max(store.Cost(b.price, plain), store.Cost(b.price, cached))
}

// limitWithin returns a lower output limit that the money pays for, or zero if there is none. Unless
// that is very little, it leaves half for the key's other requests.
func (b budget) limitWithin(money store.Money) int {
	most := sort.Search(b.limit, func(limit int) bool {
		lowered := b
		lowered.limit = limit
		return lowered.cost() > money
	}) - 1
	if most < leastOutput {
		return 0
	}
	return max(most/2, min(most, shortOutput))
}
