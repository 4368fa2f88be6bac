package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

const automaticMark = `{"type":"ephemeral"}`

func refusesCacheMarks(d *draft) bool { return !d.Profile.CacheMarks && d.uses(loss.CacheMark) }

func dropCacheMarks(d *draft) {
	for i := range d.blocks {
		d.blocks[i].Cache = ""
	}
	for i := range d.prompt.Tools {
		d.prompt.Tools[i].Cache = ""
	}
	d.drop(loss.CacheMark)
}

// markCache adds breakpoints for an upstream that caches only when asked. The
// top-level one moves with the history by itself, so no old turn is rewritten.
func markCache(d *draft) {
	p := &d.prompt
	switch {
	case !d.Profile.CacheMarks:
	case !d.Upstream.CacheMarks:
		if d.Profile.CachesOnRequest && d.Profile.AutoCache && !d.omits(loss.CacheMark) {
			p.Cache = automaticMark
		}
	case d.uses(loss.CacheMark) || !d.Profile.AutoCache:
		if d.Request.Cache != "" {
			markEnd(d, d.Request.Cache)
		}
	default:
		markEnd(d, automaticMark)
		markOpening(p)
	}
}

// lacksAutomaticCaching reports whether the client's top-level mark has to move to the last block.
func lacksAutomaticCaching(d *draft) bool {
	return d.Request.Cache != "" && d.Upstream.CacheMarks && d.omits(loss.CacheMark)
}

func markEnd(d *draft, mark jsonbuf.Raw) {
	if !d.omits(loss.CacheMark) {
		d.prompt.Cache = mark
	} else if last := &d.blocks[len(d.blocks)-1]; last.Kind != model.Reasoning && last.Cache == "" {
		last.Cache = mark
	}
}

func markOpening(p *model.Prompt) {
	if n := len(p.System); n > 0 {
		p.System[n-1].Cache = automaticMark
	} else if n := len(p.Tools); n > 0 {
		p.Tools[n-1].Cache = automaticMark
	}
}
