package fit

import "github.com/triglot-proxy/triglot/translate/internal/model"

// subjects are a set of the things that only some requests have. Finding them in one pass
// over the history spares each step that is about one a pass of its own.
type subjects uint8

const (
	toolList  subjects = 1 << iota
	pastCalls          // or their results
	media
	reasoning
)

func subjectsOf(d *draft) subjects {
	r := d.Request
	found := subjectsIn(r.Blocks)
	if len(r.Tools) > 0 {
		found |= toolList
	}
	if len(r.Wrapped)+len(r.Unsigned) > 0 || found&pastCalls != 0 && cachesReasoning(d) {
		found |= reasoning
	}
	return found
}

func subjectsIn(blocks []model.Block) (found subjects) {
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.IsMedia():
			found |= media
		case b.Kind == model.Reasoning:
			found |= reasoning
		case b.Kind == model.Call, b.Kind == model.Result:
			found |= pastCalls | subjectsIn(b.Parts)
		}
	}
	return found
}
