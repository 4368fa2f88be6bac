package fit

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// callLedger matches results with calls, and gives both the id under which they go upstream.
type callLedger struct {
	rule    idRule
	counts  map[jsonbuf.Escaped]callCount
	awaited int // calls that have no result yet
}

// callCount tracks one of the client's call ids. Ids repeat, and may be empty,
// so the nth result of an id belongs to its nth call.
type callCount struct {
	made, answered int
	earlier        int // how many were made in earlier turns
	tool           model.ToolKind
}

func (l *callLedger) reset() { l.counts, l.awaited = model.Emptied(l.counts), 0 }

// open records a call, and changes its id if need be.
func (l *callLedger) open(call *model.Block, arena *jsonbuf.Arena) {
	count := l.counts[call.ID]
	if count.made == count.answered {
		count.earlier = count.made
	}
	l.counts[call.ID] = callCount{count.made + 1, count.answered, count.earlier, call.Tool}
	l.awaited++
	call.ID = l.rule.fit(call.ID, count.made, count.earlier, arena)
}

// answer gives a result its call's id, or reports that no call awaits it.
func (l *callLedger) answer(result *model.Block, arena *jsonbuf.Arena) bool {
	count := l.counts[result.ID]
	if count.answered == count.made {
		return false
	}
	l.counts[result.ID] = callCount{count.made, count.answered + 1, count.earlier, count.tool}
	l.awaited--
	result.ID, result.Tool = l.rule.fit(result.ID, count.answered, count.earlier, arena), count.tool
	return true
}

// idRule says which call ids a target takes.
type idRule struct {
	model.CallIDRules
	short bool // exactly nine letters and digits, as Mistral's models need
}

const shortIDSize = 9

func (r *idRule) takes(id jsonbuf.Escaped) bool {
	if r.short {
		return len(id) == shortIDSize && model.Plain(id) && !strings.ContainsAny(string(id), "_-")
	}
	return r.TakesCallID(id)
}

// fit is the same for the same arguments on every request. No format takes one
// id twice in a turn, and some not twice in a conversation.
func (r *idRule) fit(id jsonbuf.Escaped, occurrence, earlier int, arena *jsonbuf.Arena) jsonbuf.Escaped {
	if original, repeat, ok := model.RevealID(id); ok && (!repeat || !r.UniqueCallIDs) && r.takes(original) {
		id = original
	}
	if r.takes(id) && (occurrence == 0 || occurrence == earlier && !r.UniqueCallIDs) {
		return id
	}
	hash := xxh3.HashString128Seed(string(id), uint64(occurrence))
	if r.short {
		return arena.Keep(appendBase62(arena.Buf, hash.Lo, shortIDSize))
	}
	return arena.Keep(arena.Buf.Add("call_").Hex(hash.Hi).Hex(hash.Lo))
}
