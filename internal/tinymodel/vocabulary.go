package tinymodel

import (
	"fmt"
	"strings"
)

// The kinds of token, as GGUF numbers them.
const (
	normal      int32 = 1
	unknown     int32 = 2
	control     int32 = 3
	userDefined int32 = 4
	rawByte     int32 = 6
)

const (
	unknownToken = iota
	beginToken
	endToken
)

// space is how SentencePiece spells one.
const space = "▁"

// A vocabulary is a SentencePiece tokenizer.
type vocabulary struct {
	tokens []string
	kinds  []int32
	ids    map[string]int
}

// newVocabulary holds every run of up to three letters, so that English takes
// about as many tokens as it does in a real model, and a window means as much.
func newVocabulary() *vocabulary {
	v := &vocabulary{ids: map[string]int{}}
	v.add("<unk>", unknown)
	v.add("<s>", control)
	v.add("</s>", control)
	for b := range 256 {
		v.add(fmt.Sprintf("<0x%02X>", b), rawByte)
	}
	v.add(space, normal)
	for c := '!'; c <= '~'; c++ {
		v.add(string(c), normal)
	}
	const letters, common = "abcdefghijklmnopqrstuvwxyz", "acdefhilmnoprstu"
	for _, lead := range []string{"", space} {
		v.addRuns(lead, letters, 2)
		v.addRuns(lead, common, 3)
	}
	return v
}

func (v *vocabulary) addRuns(prefix, letters string, length int) {
	for _, letter := range letters {
		v.add(prefix+string(letter), normal)
		if length > 1 {
			v.addRuns(prefix+string(letter), letters, length-1)
		}
	}
}

func (v *vocabulary) add(token string, kind int32) int {
	id, ok := v.ids[token]
	if !ok {
		id = len(v.tokens)
		v.ids[token], v.tokens, v.kinds = id, append(v.tokens, token), append(v.kinds, kind)
	}
	return id
}

// piece returns the token that says text, or the end of the reply for "".
func (v *vocabulary) piece(text string) int {
	if text == "" {
		return endToken
	}
	return v.add(strings.ReplaceAll(text, " ", space), normal)
}

// marker returns a token that is found whole wherever a prompt holds text.
func (v *vocabulary) marker(text string) int { return v.add(text, userDefined) }

func (v *vocabulary) describe(f *file) {
	scores := make([]float32, len(v.tokens))
	for i, token := range v.tokens {
		scores[i] = float32(len(token)) // the longest match wins
	}
	f.text("tokenizer.ggml.model", "llama")
	f.texts("tokenizer.ggml.tokens", v.tokens)
	numbers(f, "tokenizer.ggml.scores", typeFloat32, scores)
	numbers(f, "tokenizer.ggml.token_type", typeInt32, v.kinds)
	f.count("tokenizer.ggml.unknown_token_id", unknownToken)
	f.count("tokenizer.ggml.bos_token_id", beginToken)
	f.count("tokenizer.ggml.eos_token_id", endToken)
}
