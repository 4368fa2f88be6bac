package fit

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

const maxIdentifier = 64

// sendIdentifiers sends the user, the cache key and the verbosity, where the target has them.
func sendIdentifiers(d *draft) {
	r, p := d.Request, &d.prompt
	if p.Operation == wire.CountTokens {
		return
	}
	p.User = optional(d, loss.User, identifier(d, r.User), true)
	p.CacheKey = optional(d, loss.CacheKey, cacheKey(d), takesVendorFields(d))
	p.Verbosity = optional(d, loss.Verbosity, r.Verbosity, takesVendorFields(d) && len(d.Profile.Efforts) > 0)
}

// optional returns value if the target takes it. Otherwise it is dropped,
// though silently if it was derived and the client never sent it.
func optional(d *draft, feature *loss.Feature, value jsonbuf.Escaped, takes bool) jsonbuf.Escaped {
	if value == "" || takes && !d.omits(feature) {
		return value
	}
	if d.uses(feature) {
		d.drop(feature)
	}
	return ""
}

// cacheKey is the client's, or for OpenAI one made from the conversation's
// opening, so that all its turns reach the same cache.
func cacheKey(d *draft) jsonbuf.Escaped {
	if d.Request.CacheKey != "" || !d.Profile.OpenAIFields {
		return identifier(d, d.Request.CacheKey)
	}
	var hash uint64
	for i := range min(countOpening(d.blocks)+1, len(d.blocks)) {
		hash = xxh3.HashStringSeed(string(d.blocks[i].Text), hash)
	}
	return d.arena.Keep(d.arena.Buf.Add("triglot-").Hex(hash))
}

// identifier hashes rather than cuts: long ids tend to share their start.
func identifier(d *draft, id jsonbuf.Escaped) jsonbuf.Escaped {
	if len(id) <= maxIdentifier {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return d.arena.Keep(hex.AppendEncode(d.arena.Buf, sum[:]))
}
