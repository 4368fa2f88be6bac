// Package model is what the wire formats share: each has one reader into these
// types and one writer out of them.
//
// The model borrows. Unless a field says otherwise, its text points into the
// bytes that it was read from.
package model

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Role is who a block comes from. Tool results count as the user's.
type Role uint8

const (
	User Role = iota
	Assistant
	System
	Developer
)

// Instructs reports whether the role gives instructions.
func (r Role) Instructs() bool { return r >= System }

// Kind is what a block of a request, or a piece of a reply, holds.
type Kind uint8

const (
	Text Kind = iota
	Image
	File
	Audio
	Reasoning
	Call
	Result
	Compaction
	Refusal // in replies only
	Search  // in replies only: a web search that the upstream ran
)

// Block is one element of a conversation.
type Block struct {
	Kind Kind
	Role Role
	Tool ToolKind // of a Call or a Result
	Seal SealKind // of Reasoning

	Remote bool // media: Text is a URL, not base64
	Failed bool // Result
	Joined bool // Text: continues the block before it, with no break

	Text  jsonbuf.Escaped // the words, the media, the arguments or a compaction's state
	Input jsonbuf.Raw     // Call: arguments that are a JSON object, in place of Text
	ID    jsonbuf.Escaped // of a call, or of the item that reasoning was issued under
	Cache jsonbuf.Raw     // a cache_control object
	Parts []Block         // what a Result holds

	// Each kind has its own use for these two, which keeps a Block small. Apart
	// from a Call's Name, read them through the methods below.
	Name, Extra jsonbuf.Escaped
}

// Namespace is the group of a Call's tool.
func (b *Block) Namespace() jsonbuf.Escaped { return b.Extra }

// MediaType is that of an inline Image or File, or the format of Audio.
func (b *Block) MediaType() jsonbuf.Escaped { return b.Extra }

// Detail is how closely an Image is to be looked at.
func (b *Block) Detail() jsonbuf.Escaped { return b.Name }

// FileName is the name of a File.
func (b *Block) FileName() jsonbuf.Escaped { return b.Name }

// Origin is the upstream that sealed Reasoning, or "" if it came in no envelope.
func (b *Block) Origin() jsonbuf.Escaped { return b.Name }

// State is the signature or the encrypted form of Reasoning.
func (b *Block) State() jsonbuf.Escaped { return b.Extra }

// SetTool names a Call's or a Result's tool, outside any namespace.
func (b *Block) SetTool(name jsonbuf.Escaped) { b.Name, b.Extra = name, "" }

// SetMediaType sets what MediaType returns.
func (b *Block) SetMediaType(mediaType jsonbuf.Escaped) { b.Extra = mediaType }

// SetDetail sets what Detail returns.
func (b *Block) SetDetail(detail jsonbuf.Escaped) { b.Name = detail }

// IsMedia reports whether b is an image, a file or audio.
func (b *Block) IsMedia() bool { return Image <= b.Kind && b.Kind <= Audio }

// AppendText appends the Text blocks as one text, a blank line between each two.
func AppendText(dst jsonbuf.Buf, blocks []Block) jsonbuf.Buf {
	start := len(dst)
	for i := range blocks {
		if b := &blocks[i]; b.Kind == Text && b.Text != "" {
			if len(dst) > start && !b.Joined {
				dst = dst.Add(`\n\n`)
			}
			dst = append(dst, b.Text...)
		}
	}
	return dst
}

// AppendReasoning appends the words of the Reasoning blocks.
func AppendReasoning(dst jsonbuf.Buf, blocks []Block) jsonbuf.Buf {
	for i := range blocks {
		if blocks[i].Kind == Reasoning {
			dst = dst.Add(blocks[i].Text)
		}
	}
	return dst
}

// AppendArguments appends a call's arguments as the inside of a string.
func (b *Block) AppendArguments(dst jsonbuf.Buf) jsonbuf.Buf {
	if b.Input != "" {
		return dst.EscapeRaw(b.Input)
	}
	return dst.Add(b.Text)
}

// UnparsedKey holds arguments that are not a JSON object where one is needed.
const UnparsedKey = "_unparsed_arguments"

// AppendObject appends escaped arguments as a JSON object. Anything else is
// wrapped whole, so that a fragment cannot pass for a finished call.
func AppendObject(dst jsonbuf.Buf, arguments jsonbuf.Escaped, scratch *outline.Doc) jsonbuf.Buf {
	if jsonbuf.Blank(arguments) {
		return dst.Add("{}")
	}
	start := len(dst)
	dst = dst.Unescape(arguments)
	if scratch.IsObject(jsonbuf.View(dst[start:])) {
		scratch.MendSurrogates(dst[start:])
		return dst
	}
	return dst[:start].Add(`{"`+UnparsedKey+`":"`, arguments, `"}`)
}

// Has reports whether any block is of that kind.
func Has(blocks []Block, kind Kind) bool {
	for i := range blocks {
		if blocks[i].Kind == kind {
			return true
		}
	}
	return false
}

// HasMedia reports whether any block is an image, a file or audio.
func HasMedia(blocks []Block) bool {
	for i := range blocks {
		if blocks[i].IsMedia() {
			return true
		}
	}
	return false
}
