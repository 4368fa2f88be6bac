package outline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// rebuilt writes a value again from its outline alone.
func rebuilt(dst jsonbuf.Buf, v Value) jsonbuf.Buf {
	switch v.Kind() {
	case Object:
		dst = dst.Add("{")
		for _, member := range v.Members() {
			dst = rebuilt(dst.Key(member.Key().Text()), member)
		}
		return dst.Add("}")
	case Array:
		dst = dst.Add("[")
		for element := range v.Elements() {
			dst = rebuilt(dst.Comma(), element)
		}
		return dst.Add("]")
	}
	return dst.Raw(v.Raw())
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[ ]`, `[1,]`, `{"a":1,}`, `{"a"}`, `{1:2}`, `[}`, `{]`, `[[],{}] x`, `-`, `-0`, `01`, `1.`, `1.5e-3`, `1e`, `.5`,
		`tru`, `nullx`, `"a`, `"\`, `"\x"`, `"\u12g4"`, "\"\t\"", `"\ud83d\ude00 long enough for a word"`, "\"\xff\x7f !#[]\"",
		` { "a" : [ 1 , { "b\n" : null } , false ] , "" : { } } `,
	} {
		f.Add(seed)
	}
	for length := range 48 { // each kind of escape across the edge of a block
		f.Add(`["\n` + strings.Repeat("#", length) + `\\\"#\u00e9\ud83d\ude00\uD7ff\udc00\\]\\","` + strings.Repeat("x", 32) + `"]`)
		for _, odd := range []string{`"`, `\n`, `\x`, "\t", "é"} { // at each place in a block of a long, plain string
			f.Add(`["` + strings.Repeat("A", shortString-8+length) + odd + strings.Repeat("A", 64) + `"]`)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc := Doc{MaxDepth: 10000} // encoding/json's own
		root, err := doc.Parse(text)
		var want bytes.Buffer
		if valid := json.Compact(&want, []byte(text)) == nil; valid != (err == nil) {
			t.Fatalf("encoding/json says valid=%v, but the outline's error is %v", valid, err)
		}
		if got := rebuilt(nil, root); err == nil && !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("rebuilt %s, want %s", got, want.Bytes())
		}
	})
}

func FuzzSeries(f *testing.F) {
	const frame = `{"n":9,"choices":[{"delta":{"content":"a"},"ok":true}],"pad":"xy"}`
	for old, replacement := range map[string]string{
		`9`: `10`, `:9`: `:9.`, `"a"`: `"b\n\"c"`, `"xy"`: `""`, `true`: `false`, `"n":9`: `"n":"9"`, `"ok"`: `"okay"`,
		`"a"}`: `"a","b":"c"}`, `y"}`: `y"}}`, `"pad":"xy"}`: `"pad":"x`, `9,`: `9 ,`,
	} {
		f.Add(frame, strings.Replace(frame, old, replacement, 1), strings.NewReplacer("9", "123", `"a"`, `"bc"`).Replace(frame))
	}
	f.Add(`1`, `12`, ``)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var series Series
		for _, text := range []string{a, b, c, a} {
			var doc Doc
			_, wantErr := doc.Parse(text)
			_, err := series.Parse(text)
			if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(series.doc.nodes, doc.nodes) {
				t.Fatalf("%q has the outline %v (%v), want %v (%v)", text, series.doc.nodes, err, doc.nodes, wantErr)
			}
			series.Release()
		}
	})
}

func TestErrorsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2\n}":               "expected ',' or '}' at line 3, column 3",
		`{"a":`:                                      "unexpected end of input at line 1, column 6",
		strings.Repeat("[", 16<<20):                  "nested more than 512 levels deep at line 1, column 513",
		"[" + strings.Repeat("0,", MaxValues) + "0]": "more than 4194304 values at line 1, column 8388608",
	} {
		if _, err := new(Doc).Parse(text); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLookUps(t *testing.T) {
	root, _ := new(Doc).Parse(`{"\u0061":[0,{"b":1e2}],"big":1e99,"none":null}`)
	var b Value
	for element := range root.Get("a").Elements() {
		b = element.Get("b")
	}
	if b.Int() != 100 || b.Path() != "a[1].b" || root.Get("big").Int() != 1<<31-1 {
		t.Errorf("b is %d at %s, and big is %d", b.Int(), b.Path(), root.Get("big").Int())
	}
	if missing := root.Get("none").Get("x").First(); missing.Given() || !missing.Empty() || missing.Raw() != "" {
		t.Error("a missing value is not empty")
	}
}

func TestPatchKeepsCommasRight(t *testing.T) {
	const text = `{"a":1, "list":[ 0 , 1 , 2 ], "z":2}`
	for removed, want := range map[string]string{"0": "[1,2]", "1": "[0,2]", "2": "[0,1]", "12": "[0]", "02": "[1]", "012": "[]"} {
		root, _ := new(Doc).Parse(text)
		var p Patch
		for element := range root.Get("list").Elements() {
			if strings.Contains(removed, string(element.Raw())) {
				p.RemoveElement(element)
			}
		}
		p.RemoveMember(root.Get("a"))
		p.RemoveMember(root.Get("z"))
		p.Replace(root.Get("z"), "3")
		p.Set(root, "new", "true")
		got := strings.ReplaceAll(string(p.Apply(nil, root)), " ", "")
		want = `{"new":true,"list":` + want + `}`
		if got != want {
			t.Errorf("without %s: got %s, want %s", removed, got, want)
		}
	}
}

func TestTwoBytesAtOnceAreTwoSteps(t *testing.T) {
	for pair := range 1 << 16 {
		first, second := byte(pair), byte(pair>>8)
		for state := uint64(inText); state <= halted; state += 6 {
			got, want := stepTwo(state, []byte{first, second})&stateMask, step(step(state, first), second)&stateMask
			if got != want {
				t.Fatalf("%q and %q lead from state %d to %d, want %d", first, second, state, got, want)
			}
		}
	}
}
