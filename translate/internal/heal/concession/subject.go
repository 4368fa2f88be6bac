package concession

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Subject hashes the part of a request that c acts on, or is zero if there is none.
//
// One broken image, stale signature or bad value looks just like a server that
// takes none. The two are told apart by a request with another subject.
func (c Concession) Subject(r *model.Request, upstream wire.Format) uint64 {
	if c.kind == omitting {
		return hash(0, c.valueIn(r, upstream))
	}
	if c.subject == nil {
		return 0
	}
	return c.subject(r)
}

// valueIn is what the client gave for the field that c omits, under whatever name.
func (c Concession) valueIn(r *model.Request, upstream wire.Format) jsonbuf.Raw {
	if name := loss.FindPath(upstream, c.field); name != nil {
		if use, ok := r.Notes.Find(name.Feature); ok {
			return use.Raw
		}
	}
	return r.Field(c.field).Raw()
}

// Forbidden reports whether c would take something from r that is never given up.
func (c Concession) Forbidden(r *model.Request, upstream wire.Format) bool {
	name := loss.FindPath(upstream, c.field)
	if c.kind != omitting || name == nil {
		return false
	}
	use := loss.Use{Name: name, Raw: c.valueIn(r, upstream)}
	if name.Feature == loss.Include && r.Logprobs {
		return true
	}
	return !use.Expendable() && !use.Neutral()
}

func hash[T ~string](seed uint64, text T) uint64 {
	if text == "" {
		return seed
	}
	return xxh3.HashStringSeed(string(text), seed)
}

// first hashes the first block of a kind, which stays the same as a conversation grows.
func first(kind model.Kind) func(*model.Request) uint64 {
	return func(r *model.Request) uint64 {
		return firstOf(r.Blocks, func(b *model.Block) bool { return b.Kind == kind })
	}
}

func firstMedia(r *model.Request) uint64 { return firstOf(r.Blocks, (*model.Block).IsMedia) }

func remoteMedia(r *model.Request) uint64 {
	return firstOf(r.Blocks, func(b *model.Block) bool { return b.Remote })
}

func firstOf(blocks []model.Block, match func(*model.Block) bool) uint64 {
	for i := range blocks {
		b := &blocks[i]
		if match(b) {
			return hash(hash(hash(1, b.Text), b.State()), b.ID)
		}
		if inner := firstOf(b.Parts, match); inner != 0 {
			return inner
		}
	}
	return 0
}

func tools(r *model.Request) uint64 {
	sum := output(r)
	for i := range r.Tools {
		sum = hash(hash(sum, r.Tools[i].Name), r.Tools[i].Schema.Raw())
	}
	return sum
}

func output(r *model.Request) uint64 { return hash(uint64(r.Output.Kind), r.Output.Schema.Raw()) }

func thought(r *model.Request) uint64 {
	return 1 + uint64(r.Thought.Effort) + uint64(r.Thought.Budget)<<8
}
