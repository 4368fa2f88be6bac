package model

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// A token estimate is a sum of weights, in 1/128 of a token for each byte. It
// needs no vocabulary, and works on text that is still escaped.
const tokenScale = 128

// The weights are a least-squares fit to OpenAI's o200k_base on code and on
// prose in thirteen languages. A character's first byte carries all its weight.
var byteWeight = func() (weight [256]int32) {
	for _, class := range []struct{ first, last, weight uint8 }{
		{0, 0x7f, 35}, {'a', 'z', 27}, {'A', 'Z', 38}, {'0', '9', 117}, {' ', ' ', 20}, {'\\', '\\', backslashWeight},
		{0xc2, 0xcd, 100}, // accented Latin
		{0xce, 0xcf, 50},  // Greek
		{0xd0, 0xd4, 33},  // Cyrillic
		{0xd5, 0xe0, 50},  // Hebrew, Arabic, Indic scripts, Thai
		{0xe1, 0xe1, 66},  // Vietnamese
		{0xe2, 0xef, 97},  // symbols, Chinese, Japanese, Korean
		{0xf0, 0xf4, 255}, // emoji
	} {
		for c := class.first; c <= class.last; c++ {
			weight[c] = int32(class.weight)
		}
	}
	weight['"'] -= backslashWeight // in escaped text one comes before it, and counts for nothing
	return weight
}()

const backslashWeight = 89

// What a prompt costs besides its text, in tokens.
const (
	tokensPerRequest = 3
	tokensPerBlock   = 4
	tokensPerTool    = 10
	tokensPerImage   = 1000
	tokensPerFile    = 1500
	fileBytesAToken  = 100
)

// Tally adds up an estimate of tokens.
type Tally struct{ weight int }

// Add counts escaped text.
func (t *Tally) Add(text jsonbuf.Escaped) {
	weight, b, w := 0, jsonbuf.Bytes(text), &byteWeight
	for i := 0; i < len(b); i++ {
		for ; i+wordSize < len(b); i += wordSize {
			word := (*[wordSize + 1]byte)(b[i : i+wordSize+1 : i+wordSize+1])
			if beginsUnicodeEscape(word) {
				break
			}
			weight += int(w[word[0]] + w[word[1]] + w[word[2]] + w[word[3]] +
				w[word[4]] + w[word[5]] + w[word[6]] + w[word[7]])
		}
		c := b[i]
		if c == '\\' && i+5 < len(b) && b[i+1] == 'u' { // it weighs what its character does
			var encoded [utf8.UTFMax]byte
			r, _ := jsonbuf.Hex4(text[i+2:])
			utf8.EncodeRune(encoded[:], r)
			c, i = encoded[0], i+5
			if c == '"' {
				weight += backslashWeight
			}
		}
		weight += int(w[c])
	}
	t.weight += weight
}

// addJSON counts JSON as text: their escapes are alike, but most of its quotes have no backslash.
func (t *Tally) addJSON(json jsonbuf.Escaped) {
	t.Add(json)
	t.weight += backslashWeight * (strings.Count(string(json), `"`) - strings.Count(string(json), `\"`))
}

const wordSize = 8

// beginsUnicodeEscape reports whether a \u begins at any byte but the last.
func beginsUnicodeEscape(b *[wordSize + 1]byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	misses := (binary.LittleEndian.Uint64(b[:]) ^ ones*'\\') | (binary.LittleEndian.Uint64(b[1:]) ^ ones*'u')
	return (misses-ones)&^misses&highs != 0 // one of its bytes is zero
}

// Tokens is the estimate so far.
func (t *Tally) Tokens() int { return (t.weight + tokenScale - 1) / tokenScale }

// sampler weighs one window of text in every stride, across all the texts that
// it is given, and scales the result.
type sampler struct {
	Tally
	stride, skip  int
	bytes, looked int
	fixed         int
}

const sampleWindow = 32

func (s *sampler) text(text jsonbuf.Escaped) { s.sample(text, false) }
func (s *sampler) json(raw jsonbuf.Raw)      { s.sample(jsonbuf.Escaped(raw), true) }

func (s *sampler) sample(text jsonbuf.Escaped, isJSON bool) {
	s.bytes += len(text)
	for s.skip < len(text) {
		window := text
		if s.stride > 1 {
			window = text[s.skip:min(s.skip+sampleWindow, len(text))]
		}
		if isJSON {
			s.addJSON(window)
		} else {
			s.Add(window)
		}
		s.looked += len(window)
		s.skip += len(window) * s.stride
	}
	s.skip -= len(text)
}

func (s *sampler) blocks(blocks []Block) {
	for i := range blocks {
		switch b := &blocks[i]; b.Kind {
		case Image:
			s.fixed += tokensPerImage
		case File, Audio:
			s.fixed += tokensPerFile + len(b.Text)/fileBytesAToken
		case Call:
			s.fixed += 2 * tokensPerBlock
			s.text(b.Name)
			s.json(b.Input)
			s.text(b.Text)
		default:
			s.fixed += tokensPerBlock
			s.text(b.Text)
			s.blocks(b.Parts)
		}
	}
}

// EstimateTokens estimates the size of the prompt from about sampleBytes of it.
func (r *Request) EstimateTokens(sampleBytes int) int {
	media := 0
	for i := range r.Blocks {
		media += mediaBytes(r.Blocks[i:i+1]) + mediaBytes(r.Blocks[i].Parts)
	}
	s := sampler{stride: 1 + (len(r.Root.Raw())-media)/sampleBytes, fixed: tokensPerRequest}
	s.blocks(r.Blocks)
	for i := range r.Tools {
		tool := &r.Tools[i]
		s.fixed += tokensPerTool
		s.text(tool.Name)
		s.text(tool.Description)
		s.text(tool.Grammar)
		s.json(tool.Schema.Raw())
	}
	s.json(r.Output.Schema.Raw())
	if s.looked > 0 {
		s.weight = int(float64(s.weight) * float64(s.bytes) / float64(s.looked))
	}
	return s.fixed + s.Tokens()
}

// About what the JSON around a prompt's text takes, in bytes.
const (
	syntaxPerRequest  = 256
	syntaxPerElement  = 96 // a block or a tool
	unreadBytesAToken = 3
)

// UnreadTokens estimates what the body holds besides the prompt that was read from it, such as parts of
// an unknown type. A server that is sent the body as it is may well count those.
func (r *Request) UnreadTokens() int {
	read := syntaxPerRequest + blockBytes(r.Blocks) + len(r.Output.Schema.Raw())
	for i := range r.Tools {
		tool := &r.Tools[i]
		read += syntaxPerElement + len(tool.Name) + len(tool.Description) + len(tool.Grammar) + len(tool.Schema.Raw())
	}
	return max(0, len(r.Root.Raw())-read) / unreadBytesAToken
}

func blockBytes(blocks []Block) (n int) {
	for i := range blocks {
		b := &blocks[i]
		n += syntaxPerElement + len(b.Text) + len(b.Input) + blockBytes(b.Parts)
	}
	return n
}

// HasRemoteFile reports whether any block, or any part of one, is a document given by a URL or an upload's id.
func HasRemoteFile(blocks []Block) bool {
	for i := range blocks {
		if b := &blocks[i]; b.Kind == File && (b.Remote || b.Text == "") || HasRemoteFile(b.Parts) {
			return true
		}
	}
	return false
}

func mediaBytes(blocks []Block) (n int) {
	for i := range blocks {
		if blocks[i].IsMedia() {
			n += len(blocks[i].Text)
		}
	}
	return n
}
