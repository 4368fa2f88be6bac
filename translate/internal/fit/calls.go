package fit

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// callCount tracks one of the client's call ids. Ids repeat, and may be empty,
// so the nth result of an id belongs to its nth call.
type callCount struct {
	made, answered int
	earlier        int // how many were made in earlier turns
	tool           model.ToolKind
}

// openCall returns the id under which a call goes upstream.
func (f *Fitter) openCall(call *model.Block) jsonbuf.Escaped {
	count := f.calls[call.ID]
	if count.made == count.answered {
		count.earlier = count.made
	}
	f.calls[call.ID] = callCount{count.made + 1, count.answered, count.earlier, call.Tool}
	f.Plan.CallIDs = append(f.Plan.CallIDs, xxh3.HashString(string(call.ID)))
	return f.callID(call.ID, count.made, count.earlier)
}

// answerCall gives a result its call's id, or reports that no call awaits it.
func (f *Fitter) answerCall(result *model.Block) bool {
	count := f.calls[result.ID]
	if count.answered == count.made {
		return false
	}
	f.calls[result.ID] = callCount{count.made, count.answered + 1, count.earlier, count.tool}
	result.ID, result.Tool = f.callID(result.ID, count.answered, count.earlier), count.tool
	return true
}

const shortIDSize = 9

// callID is the same for the same arguments on every request. No format takes
// one id twice in a turn, and some not twice in a conversation.
func (f *Fitter) callID(id jsonbuf.Escaped, occurrence, earlier int) jsonbuf.Escaped {
	unique := f.Upstream.UniqueCallIDs
	if original, repeat, ok := model.RevealID(id); ok && (!repeat || !unique) && f.takesCallID(original) {
		id = original
	}
	if f.takesCallID(id) && (occurrence == 0 || occurrence == earlier && !unique) {
		return id
	}
	hash := xxh3.HashString128Seed(string(id), uint64(occurrence))
	if !f.Profile.ShortCallIDs {
		return f.arena.Keep(f.arena.Buf.Add("call_").Hex(hash.Hi).Hex(hash.Lo))
	}
	return f.arena.Keep(appendBase62(f.arena.Buf, hash.Lo, shortIDSize))
}

func (f *Fitter) takesCallID(id jsonbuf.Escaped) bool {
	switch {
	case f.Profile.ShortCallIDs:
		for _, c := range []byte(id) {
			if c == '_' || c == '-' {
				return false
			}
		}
		return len(id) == shortIDSize && model.Plain(id)
	case f.Upstream.VendorFields && f.Profile.Dialect != "" && !f.Profile.OpenAIFields:
		return id != "" // the length limit is OpenAI's, and some models rely on their own ids
	}
	return f.Upstream.TakesCallID(id)
}

func appendBase62(dst jsonbuf.Buf, n uint64, size int) jsonbuf.Buf {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	for range size {
		dst, n = append(dst, digits[n%62]), n/62
	}
	return dst
}
