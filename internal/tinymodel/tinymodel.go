// Package tinymodel writes a language model of a few megabytes that says what it
// is told to. llama.cpp and Ollama load it like any other, so a test meets their
// real templates, parsers, limits and token counts without a download.
//
// Its attention and feed-forward weights are zero, which leaves a table from one
// token to the next. So what it says depends only on the prompt's last token.
package tinymodel

import (
	"cmp"
	"embed"
	"fmt"
	"io"
)

// Templates holds chat templates: NAME.jinja for llama.cpp, and NAME.tmpl for an Ollama Modelfile.
// Each ends its prompt in AfterTool if the last message is a tool's result.
//
//go:embed templates
var Templates embed.FS

// AfterTool is the cue with which the Templates ask for the answer to a tool's result.
const AfterTool = "<|after_tool|>"

// A Model says its pieces in order, one token each, and then stops. No piece may be said twice.
type Model struct {
	Says     []string
	Cues     []Cue
	Template string // Jinja; "" for none
	Window   int    // in tokens; 0 is 131,072
}

// A Cue is what the model says instead, to a prompt that ends in a marker.
type Cue struct {
	Marker string
	Says   []string
}

// width is the size of the model's vectors. Each of their places stands for one next token.
const width = 32

// Write writes the model as a GGUF file.
func (m *Model) Write(w io.Writer) error {
	words := newVocabulary()
	table := successors{byToken: map[int]int{}, first: words.piece(cmp.Or(m.Says...))}
	if err := table.chain(words, m.Says); err != nil {
		return err
	}
	for _, cue := range m.Cues {
		table.byToken[words.marker(cue.Marker)] = words.piece(cmp.Or(cue.Says...))
		if err := table.chain(words, cue.Says); err != nil {
			return err
		}
	}
	if len(table.byToken) >= width {
		return fmt.Errorf("a tiny model has room for %d pieces and cues", width-1)
	}

	var f file
	m.describe(&f)
	words.describe(&f)
	embedding, output := table.weights(len(words.tokens))
	f.tensor("token_embd", embedding, width, len(words.tokens))
	f.tensor("output", output, width, len(words.tokens))
	addIdleLayer(&f)
	return f.writeTo(w)
}

func (m *Model) describe(f *file) {
	f.text("general.architecture", "llama")
	f.text("general.name", "tiny")
	f.count("general.file_type", 0) // float32
	f.count("llama.context_length", cmp.Or(m.Window, 128<<10))
	f.count("llama.block_count", 1)
	f.count("llama.embedding_length", width)
	f.count("llama.feed_forward_length", width)
	f.count("llama.attention.head_count", 1)
	f.count("llama.attention.head_count_kv", 1)
	f.count("llama.rope.dimension_count", width)
	f.real("llama.attention.layer_norm_rms_epsilon", 1e-5)
	if m.Template != "" {
		f.text("tokenizer.chat_template", m.Template)
	}
}

// addIdleLayer adds the one layer, which passes its input on unchanged.
func addIdleLayer(f *file) {
	ones := make([]float32, width)
	for i := range ones {
		ones[i] = 1
	}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		f.tensor(name, ones, width)
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		f.tensor("blk.0."+name, make([]float32, width*width), width, width)
	}
}

// successors says which token follows which.
type successors struct {
	byToken map[int]int
	first   int // follows every other token
}

func (s *successors) chain(words *vocabulary, pieces []string) error {
	for i, piece := range pieces {
		token, next := words.piece(piece), endToken
		if _, taken := s.byToken[token]; taken || piece == "" {
			return fmt.Errorf("the piece %q is empty, or is said twice", piece)
		}
		if i+1 < len(pieces) {
			next = words.piece(pieces[i+1])
		}
		s.byToken[token] = next
	}
	return nil
}

// weights gives each token that has a successor a place of its own, and all others place 0.
func (s *successors) weights(tokens int) (embedding, output []float32) {
	const certainty = 20 // no temperature that a server allows makes another token likely
	embedding, output = make([]float32, tokens*width), make([]float32, tokens*width)
	output[s.first*width] = certainty
	place := 0
	for token := range tokens {
		next, ok := s.byToken[token]
		if !ok {
			embedding[token*width] = 1
			continue
		}
		place++
		embedding[token*width+place], output[next*width+place] = 1, certainty
	}
	return embedding, output
}
