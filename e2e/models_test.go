package e2e

import (
	"strings"
	"testing"
)

const openAIModels = `gpt-6-astra gpt-6.2-sol gpt-6-sol gpt-6.1-terra gpt-5.6 gpt-5.5 gpt-5.4-mini gpt-5.4-2026-03-05 gpt-5.2 gpt-5.1
	gpt-5 gpt-5-mini o3 o4-mini gpt-4.1 gpt-4o`

var vendorModels = by{
	openAIModels,
	`claude-opus-5-6 claude-fable-5-1 claude-sonnet-5-5 claude-fable-5 claude-opus-5 claude-haiku-5-5 claude-sonnet-5 claude-opus-4-8
	claude-opus-4-7 claude-sonnet-4-6 claude-opus-4-5 claude-sonnet-4-5-20250929 claude-haiku-4-5`,
	openAIModels,
}

// The upstream knows what each model refuses, from tables that the proxy does not share.
func TestEverySettingIsMadeLegalForEveryModel(t *testing.T) {
	translating.whole(t, func(r *rig) {
		r.vendor()
		efforts := []string{"{}", by{`{"reasoning_effort":"none"}`, `{"thinking":{"type":"disabled"}}`, `{"reasoning":{"effort":"none"}}`}.of(r.client)}
		for _, effort := range []string{"low", "xhigh", "max"} {
			efforts = append(efforts, spell(effortOf, r.client, effort))
		}
		efforts = append(efforts, by{`{"reasoning_effort":"minimal"}`, `{"thinking":{"type":"enabled","budget_tokens":2000}}`, `{"reasoning":{"effort":"minimal"}}`}.of(r.client))
		sampled := r.request(system("A"), user("hi"), system("B")).with(`{"temperature":0.5,"top_p":0.5}`).with(spell(limitOf, r.client, 200000))
		if r.client != responses {
			sampled = sampled.with(spell(stopAt, r.client, "END"))
		}
		for r.model = range strings.FieldsSeq(vendorModels.of(r.upstream)) {
			for _, effort := range efforts {
				r.legal(sampled.with(effort))
				if r.upstream == chat && (r.model == "gpt-6-astra" || r.model == "gpt-6.2-sol") {
					continue // they always reason, and so take tools only on responses
				}
				r.legal(r.structured(r.tools(r.hi(), "f"), strictSchema).with(effort))
				r.up.Queue(calling(0, "{}"))
				r.legal(r.tools(r.hi(), "f").with(spell(forcing, r.client, "f")).with(effort))
			}
		}
	})
}

// legal checks that a request succeeds at the first attempt, with no need of healing.
func (r *rig) legal(b body) {
	r.Helper()
	before := len(r.up.Requests())
	got := r.send(b)
	if requests := r.up.Requests()[before:]; len(requests) > 0 && requests[0].Refusal != nil {
		r.Fatalf("the upstream refused: %v\n%s", requests[0].Refusal, requests[0].Body)
	}
	equal(r, r.model+" fails with", got.Error, "")
}
