package translate

import (
	"reflect"

	"github.com/triglot-proxy/triglot/translate/internal/fit"
	"github.com/triglot-proxy/triglot/translate/internal/heal"
	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/heal/diagnose"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Heal reads an upstream's refusal for what it says that the server lacks. It
// returns a profile under which the same request may succeed, or nil if the
// words ask for none. Translate again with it, a bounded number of times.
// Lasting says that it holds for this upstream and model, and not for this
// request alone. A [Negotiation] does this and more, and needs no words.
func (x *Exchange) Heal(err error) (p *profile.Profile, lasting bool) {
	e, sent := asModelError(err), &x.call.sent
	if e == nil {
		return nil, false
	}
	cures := diagnose.Cures(diagnose.Refusal{
		Error: e, Format: wire.Format(x.call.upstream), Rules: codecs[x.call.upstream].Upstream.Rules,
		Profile: sent.profile, Betas: fit.SplitBetas(sent.betas),
		Limit: x.OutputLimit(), Effort: sent.effort, Reasoned: sent.reasoned,
	})
	for _, cure := range cures {
		healed := concession.Apply(sent.profile, cure.Concession)
		if cure.Scope < diagnose.Guess && !reflect.DeepEqual(healed, sent.profile) {
			return healed, cure.Scope == diagnose.Always
		}
	}
	return nil, false
}

// SameWords reports whether two errors say the same, but for ids, times and positions.
func (e *Error) SameWords(other *Error) bool {
	return heal.Fingerprint((*model.Error)(e)) == heal.Fingerprint((*model.Error)(other))
}

// Betas are those of the Target's beta flags that are to be sent.
func (x *Exchange) Betas() string { return x.call.sent.betas }

// LostMedia reports whether an image or a file became a note, because the model cannot take it.
func (x *Exchange) LostMedia() bool { return x.call.plan.LostMedia }
