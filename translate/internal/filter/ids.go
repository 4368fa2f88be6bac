package filter

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// CallIDs gives out call ids that are legal for a client and new to its
// conversation. Claude Code deletes a call whose id it has seen before, and then loops.
type CallIDs struct {
	rules   *model.CallIDRules
	history []uint64 // hashes, which go into used only if the reply has a call
	used    map[uint64]struct{}
	arena   jsonbuf.Arena
}

// Start notes the ids that a conversation has used.
func (c *CallIDs) Start(rules *model.CallIDRules, history []model.Block) {
	c.rules = rules
	for i := range history {
		if history[i].Kind == model.Call {
			c.history = append(c.history, xxh3.HashString(string(history[i].ID)))
		}
	}
}

// Size is the memory that the conversation's ids take, once they are in the map.
func (c *CallIDs) Size() int { return 24 * (len(c.history) + len(c.used)) }

// Reset lets go of the last conversation.
func (c *CallIDs) Reset() {
	c.history, c.used, c.arena.Buf = jsonbuf.Recycled(c.history), model.Emptied(c.used), c.arena.Buf.Emptied()
}

func (c *CallIDs) isUsed(id jsonbuf.Escaped) bool {
	for _, hash := range c.history {
		c.used[hash] = struct{}{}
	}
	c.history = c.history[:0]
	_, used := c.used[xxh3.HashString(string(id))]
	return used
}

func (c *CallIDs) use(id jsonbuf.Escaped) { c.used[xxh3.HashString(string(id))] = struct{}{} }

// works reports whether a client can do with an id from a server of its own format.
func (c *CallIDs) works(id jsonbuf.Escaped) bool {
	return id != "" && (!c.rules.UniqueCallIDs || !c.isUsed(id))
}

// fit returns the id itself, or a disguise from which it can be had back, or else a new one.
func (c *CallIDs) fit(id jsonbuf.Escaped) jsonbuf.Escaped {
	given := id
	if id != "" && c.rules.PlainCallIDs && !model.Plain(id) {
		given = c.arena.Keep(model.AppendDisguisedID(c.arena.Buf, id, model.NoNonce))
	}
	if id != "" && c.isUsed(given) {
		nonce := c.arena.Keep(c.arena.Buf.Hex(rand.Uint64() | 1<<63))[:model.NonceSize]
		given = c.arena.Keep(model.AppendDisguisedID(c.arena.Buf, id, nonce))
	}
	if given == "" || c.rules.UniqueCallIDs && !c.rules.TakesCallID(given) {
		given = c.arena.Keep(c.arena.Buf.Add("call_").Hex(rand.Uint64()).Hex(rand.Uint64()))
	}
	return given
}

// ids gives each call an id that its client can use.
type ids struct {
	event.Sink
	status *event.Status
	used   *CallIDs
	passed bool
}

func (f *ids) Start(b event.Block) {
	if b.Kind == model.Call {
		if !f.passed || !f.used.works(b.ID) {
			b.ID, f.status.Mended = f.used.fit(b.ID), true
		}
		f.used.use(b.ID)
	}
	f.Sink.Start(b)
}
