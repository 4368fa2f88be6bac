package model

import (
	"math/rand/v2"
	"testing"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Each piece is shorter than a word, so that alone it is weighed byte by byte.
func TestTextWeighsWhatItsPiecesDo(t *testing.T) {
	pieces := []jsonbuf.Escaped{"a", "Quux", " 42 ", "u", `\"`, `\n`, `\\.`, `\u00e9`, `\u4e2d`, "é", "中", "🙂", "ܢ"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text jsonbuf.Escaped
		var whole, apart Tally
		for range random.IntN(40) {
			piece := pieces[random.IntN(len(pieces))]
			apart.Add(piece)
			text += piece
		}
		whole.Add(text)
		if whole != apart {
			t.Fatalf("%s weighs %d, and its pieces %d", text, whole.weight, apart.weight)
		}
	}
}

func TestAQuoteWeighsTheSameHoweverItIsWritten(t *testing.T) {
	var want Tally
	want.Add(`{!path!:!say !hello! twice!}`)
	for _, text := range []jsonbuf.Escaped{`{\"path\":\"say \"hello\" twice\"}`, `{\u0022path\":\"say \u0022hello\" twice\"}`} {
		var got Tally
		got.Add(text)
		if got != want {
			t.Errorf("%s weighs %d, want %d", text, got.weight, want.weight)
		}
	}
	var json Tally
	json.addJSON(`{"path":"say \"hello\" twice"}`)
	if json != want {
		t.Errorf("JSON weighs %d, want %d", json.weight, want.weight)
	}
}
