package e2e

import (
	"fmt"
	"strings"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// After a failover or a change of model, what one upstream said is another's history.
func TestAConversationCanMoveToAnyOtherUpstream(t *testing.T) {
	translating.each(t, func(r *rig) {
		others := map[string]*fake.Server{}
		r.configure("models.m.targets", `[{"upstream":"up"}]`)
		for _, format := range wirecheck.Formats {
			others[format] = fake.Start(r.T, format)
			r.configure("upstreams."+format, fmt.Sprintf(`{"url":%q,"format":%q,"dialect":%q}`, others[format].URL, format, vendorDialect.of(format)))
			r.configure("models."+format+".targets", fmt.Sprintf(`[{"upstream":%q,"model":%q}]`, format, by{"gpt-5.2", "claude-sonnet-4-5", "gpt-5.2"}.of(format)))
		}
		for name, answer := range map[string]fake.Responder{
			"blank text":      fake.Say(fake.Reasoning("hm"), fake.Text("\n\n"), fake.Call("c1", "f", "{}")),
			"only blank text": fake.Say(fake.Reasoning("hm"), fake.Text("\n")),
			"odd ids":         fake.Say(fake.Call("functions.f:0", "f", "{}"), fake.Call("chatcmpl-tool-"+strings.Repeat("a", 32), "f", "{}")),
			"reasoning alone": fake.Answer{Blocks: []fake.Block{fake.Reasoning("hm")}, Stop: wirecheck.Limit},
		} {
			if r.client == chat && name == "reasoning alone" {
				continue // its SDK replays that as a turn with no content, whoever the server is
			}
			r.up.Queue(answer)
			request := r.tools(r.hi(), "f")
			request = r.next(request, r.ask(request))
			for format, other := range others {
				r.sub(name+" to "+format, func(r *rig) {
					r.up, r.model = other, format
					r.ask(request)
				})
			}
		}
	})
}
