package outline

import (
	"slices"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

func FuzzJoinedOutlineIsThatOfTheText(f *testing.F) {
	f.Add(`[1,{"a":["b\n",{}]}]`, ` [ "é" , [] ] `, true)
	f.Add(`[ ]`, `[`+strings.Repeat(`{"key":null},`, 100)+`0]`, false)
	f.Add(`[{"a":}]`, `["\ud800"]`, true)
	f.Add(`{}`, `[1],[2]`, false)
	f.Fuzz(func(t *testing.T, first, second string, save bool) {
		var joined, scratch, parsed Doc
		var saved Saved
		if save {
			saved = Save(jsonbuf.Raw(first), &Doc{MaxDepth: DefaultMaxDepth - 1})
		}
		j := joined.Join(jsonbuf.Buf(`{"a":[0],"all":[]}`), &scratch)
		j.Add(jsonbuf.Raw(first), saved)
		j.Add(jsonbuf.Raw(second), Saved{})
		j.Add(jsonbuf.Raw(first), saved)
		root, text := j.End()
		if !root.Given() {
			if scratch.soundArray(first) != nil && scratch.soundArray(second) != nil {
				t.Fatalf("%s was given up", text)
			}
			return
		}
		if _, invalid := parsed.Parse(string(text)); invalid != nil || !slices.Equal(joined.nodes, parsed.nodes) {
			t.Fatalf("%s is outlined as %v, want %v (%v)", text, joined.nodes, parsed.nodes, invalid)
		}
	})
}
