package tinymodel

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// speak runs the weights as a server would, from a prompt's last token.
func speak(embedding, output []float32, words *vocabulary, last int) (said string) {
	for range width {
		place := slices.Index(embedding[last*width:][:width], 1)
		for token := range words.tokens {
			if output[token*width+place] > 0 {
				last = token
			}
		}
		if last == endToken {
			break
		}
		said += strings.ReplaceAll(words.tokens[last], space, " ")
	}
	return said
}

func TestTheWeightsSayThePiecesInOrder(t *testing.T) {
	words := newVocabulary()
	table := successors{byToken: map[int]int{}, first: words.piece("Good")}
	if err := table.chain(words, []string{"Good", " day", "."}); err != nil {
		t.Fatal(err)
	}
	embedding, output := table.weights(len(words.tokens))
	if got := speak(embedding, output, words, words.piece("?")); got != "Good day." {
		t.Errorf("said %q", got)
	}
}

func TestWhatATableCannotSayIsRefused(t *testing.T) {
	for name, pieces := range map[string][]string{
		"a repeat": {"no", ",", "no"},
		"nothing":  {"a", ""},
		"too much": strings.Split("abcdefghijklmnopqrstuvwxyz0123456789", ""),
	} {
		if err := (&Model{Says: pieces}).Write(io.Discard); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}
