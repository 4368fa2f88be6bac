package fit

import (
	"cmp"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

const roomyLimit = 32000

// outputLimit is the limit that the request should have, or NoLimit.
func outputLimit(d *draft) int {
	r, p := d.Request, d.Profile
	needed := d.RequireLimit || p.NeedsLimit || d.Upstream.NeedsLimit && !d.passing
	limit := r.Limit
	switch {
	case r.Operation == wire.CountTokens:
		return model.NoLimit
	case limit != model.NoLimit:
	case !needed || d.prompt.Operation != wire.Generate:
		return model.NoLimit
	case r.Thought.On() || p.Reasons:
		limit = cmp.Or(p.DefaultOutput, roomyLimit)
	default:
		limit = cmp.Or(p.DefaultOutput, d.Client.DefaultLimit, roomyLimit)
	}
	if p.MaxOutput > 0 {
		limit = min(limit, p.MaxOutput)
	}
	if r.Limit == model.NoLimit && d.MaxDefaultLimit > 0 {
		limit = min(limit, d.MaxDefaultLimit)
	}
	return limit
}

// imposesLimit reports whether the limit is one that neither the client nor the upstream's format calls for.
func imposesLimit(d *draft) bool {
	return d.Request.Limit == model.NoLimit && (d.MaxDefaultLimit > 0 || !d.Upstream.NeedsLimit)
}

// limitField is the name that the limit goes by.
func limitField(d *draft) string {
	switch {
	case d.Upstream.LimitFieldVaries && d.Profile.LimitField != "":
		return string(d.Profile.LimitField)
	case d.passing && d.Request.LimitField.Given():
		return d.Request.LimitField.Key().Name()
	}
	return d.Upstream.LimitField
}

func sendLimit(d *draft) {
	p, asked, field := &d.prompt, d.Request.Limit, limitField(d)
	switch {
	case p.Limit == model.NoLimit:
	case d.Profile.Omits(field):
		p.Limit = model.NoLimit
		if asked != model.NoLimit {
			d.drop(loss.Limit)
		}
	default:
		p.Limit = max(p.Limit, d.Upstream.MinLimit)
		renamed := d.Profile.Dialect == "" && field != d.Upstream.LimitField // as the server has asked
		if asked != model.NoLimit && (p.Limit != asked || renamed) || imposesLimit(d) {
			d.change(loss.Limit)
		}
		p.Params = append(p.Params, model.Param{Name: jsonbuf.Encoded(field), Raw: number(d, p.Limit)})
	}
}

func editLimit(d *draft) {
	r, p, field := d.Request, &d.prompt, limitField(d)
	if d.Profile.Omits(field) { // it goes with the other omitted parameters
		p.Limit = model.NoLimit
	}
	if p.Limit == model.NoLimit || p.Limit == r.Limit && field == r.LimitField.Key().Name() {
		return
	}
	for _, name := range loss.Limit.Names(d.Format) {
		if other := r.Root.Get(name.Text); name.Text != field && other.Kind() != 0 {
			d.patch.RemoveMember(other)
		}
	}
	d.patch.Set(r.Root, field, number(d, p.Limit))
	d.change(loss.Limit)
}

func number(d *draft, n int) jsonbuf.Raw { return d.arena.KeepRaw(d.arena.Buf.Int(n)) }
