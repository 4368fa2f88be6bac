package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/heal"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Heal learns from an upstream's refusal. It returns a profile under which the
// same request may succeed with its meaning intact, or nil if there is none.
// Translate again with it, a bounded number of times. Lasting says that the
// lesson holds for this upstream and model, and not for this request alone.
func (x *Exchange) Heal(err error) (p *profile.Profile, lasting bool) {
	e, sent := asModelError(err), &x.call.sent
	if e == nil {
		return nil, false
	}
	return heal.Heal(heal.Refusal{
		Error: e, Profile: sent.profile, Rules: codecs[x.call.upstream].Upstream.Rules,
		Limit: x.OutputLimit(), Effort: sent.effort, Passthrough: sent.passed, Reasoned: sent.reasoned,
	})
}
