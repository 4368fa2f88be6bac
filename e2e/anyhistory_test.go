package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// disorderly makes a history in no sensible order, which ends with the user.
func disorderly(random *rand.Rand) (parts []wirecheck.Part) {
	for i := range random.IntN(9) {
		words := []string{fmt.Sprintf("words%d", i), fmt.Sprintf("words%d\n", i), "", " \n"}[random.IntN(4)]
		id := []string{"a", "b", "a.b"}[random.IntN(3)]
		choices := []wirecheck.Part{
			system(words), user(words), assistant(words), image(pngURL),
			call(id, "f", "{}"), call(id, "no.longer offered", "{}"), result(id, words), result(id, words),
		}
		parts = append(parts, choices[random.IntN(len(choices))])
	}
	return append(parts, user("last"))
}

func TestAnyHistoryIsMadeLegalAndLosesNoWords(t *testing.T) {
	test := func(r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 300 {
			parts := disorderly(random)
			request := r.tools(r.request(parts...), "f").with(spell(effortOf, r.client, "high"))
			r.sub(fmt.Sprint(i), func(r *rig) {
				r.legal(request)
				for _, p := range parts {
					if strings.HasPrefix(p.Text, "words") {
						r.contains(string(r.seen().Body), strings.TrimSpace(p.Text))
					}
				}
			})
		}
	}
	translating.whole(t, test)
	translating.whole(t, func(r *rig) {
		r.vendor()
		r.model = by{"gpt-5.2", "claude-opus-5-6", "gpt-5.2"}.of(r.upstream)
		test(r)
	})
}
