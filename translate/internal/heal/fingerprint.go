package heal

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Fingerprint hashes an error's words, but for those with digits, which are
// mostly ids, times and positions.
func Fingerprint(e *model.Error) uint64 {
	hash := xxh3.HashStringSeed(e.Param+" "+e.Code, uint64(e.Status))
	for word := range strings.FieldsSeq(e.Message) {
		if !strings.ContainsAny(word, "0123456789") {
			hash = xxh3.HashStringSeed(word, hash)
		}
	}
	return hash
}

// shape hashes what a request uses, and not what it says, so it stays the same from turn to turn.
func shape(r *model.Request) (hash uint64) {
	for _, use := range r.Notes.Used {
		hash += xxh3.HashString(use.Name.Text)
	}
	for _, label := range r.Notes.Unknown {
		hash += xxh3.HashString(label)
	}
	for i := range r.Tools {
		hash += xxh3.HashString(string(r.Tools[i].Name))
	}
	return hash + kinds(r.Blocks)
}

func kinds(blocks []model.Block) (set uint64) {
	for i := range blocks {
		set |= 1<<blocks[i].Kind | kinds(blocks[i].Parts)
	}
	return set
}
