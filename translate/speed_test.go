package translate_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/internal/alloctest"
	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// openText returns an Exchange in the middle of some text, and a frame of more.
func openText(t testing.TB, client, upstream translate.Format) (*translate.Exchange, []byte) {
	_, x := translated(t, client, greeting(client, withTools(client)+`,"stream":true`), translate.Target{Format: upstream, PublishedModel: "published"})
	for _, frame := range fakeupstream.Say(fakeupstream.Text("\"é\"\n and more")).Frames(upstream.String()) {
		x.Feed(nil, []byte(frame))
		if x.Generated() {
			return x, []byte(frame)
		}
	}
	t.Fatal("the answer has no text")
	return nil, nil
}

func TestATextDeltaAllocatesNothing(t *testing.T) {
	alloctest.SkipUnderRace(t)
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		x, frame := openText(t, client, upstream)
		out := make([]byte, 0, 4096)
		if allocations := testing.AllocsPerRun(1000, func() { out = x.Feed(out[:0], frame) }); allocations != 0 || !strings.Contains(string(out), `\"`) {
			t.Errorf("%v allocations for %s", allocations, out)
		}
	})
}

// agentRequest is a coding agent's conversation: tools, and turns of code with escapes.
func agentRequest(t testing.TB, format translate.Format, tools, turns int) []byte {
	code := quoted(strings.Repeat("\tif err := run(ctx, \"go\", path); err != nil {\n\t\treturn fmt.Errorf(\"step %d: %w\", i, err)\n\t}\n", 22))
	opening, _, _ := strings.Cut(code, `}\n`)
	var declared, history []string
	for i := range tools {
		declared = append(declared, fmt.Sprintf(`{"name":"tool%d","description":"%s","input_schema":{"type":"object","properties":{"path":{"type":"string"},"text":{"type":"string"}}}}`, i, strings.Repeat("Reads a file. ", 60)))
	}
	for i := range turns {
		history = append(history,
			fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":"Next."},{"type":"tool_use","id":"call_%d","name":"tool0","input":{"path":"a/b.go","text":%s"}}]}`, i, opening),
			fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_%d","content":%s}]}`, i, code))
	}
	body := `{"model":"m","max_tokens":999,"stream":true,"tools":[` + strings.Join(declared, ",") + `],"messages":[{"role":"user","content":"Go."},` + strings.Join(history, ",") + `]}`
	body, _ = translated(t, messages, body, to(format))
	return []byte(body)
}

func eachRouteBenchmark(b *testing.B, run func(b *testing.B, client, upstream translate.Format)) {
	for _, client := range translate.Formats {
		for _, upstream := range translate.Formats {
			b.Run(client.String()+"→"+upstream.String(), func(b *testing.B) {
				b.ReportAllocs()
				run(b, client, upstream)
			})
		}
	}
}

func benchmarkExchange(b *testing.B, client, upstream translate.Format, body, reply []byte) {
	var out []byte
	target := translate.Target{Format: upstream, Model: "other", Reasoning: cache{}}
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		request, err := translate.ParseRequest(client, body, translate.ParseOptions{})
		if err != nil {
			b.Fatal(err)
		}
		sent, x, err := request.Translate(out[:0], &target)
		if err != nil {
			b.Fatal(err)
		}
		request.Release()
		out = x.FeedWhole(sent[:0], reply)
		if x.Err() != nil {
			b.Fatal(x.Err())
		}
		x.Release()
	}
}

func BenchmarkExchange(b *testing.B) {
	for _, size := range []struct{ tools, turns int }{{0, 0}, {20, 60}, {20, 600}, {200, 60}} {
		b.Run(fmt.Sprintf("%dtools,%dturns", size.tools, size.turns), func(b *testing.B) {
			eachRouteBenchmark(b, func(b *testing.B, client, upstream translate.Format) {
				body := []byte(greeting(client, ""))
				if size.turns > 0 {
					body = agentRequest(b, client, size.tools, size.turns)
				}
				benchmarkExchange(b, client, upstream, body, fakeupstream.Say(fakeupstream.Text("Hello.")).Whole(upstream.String()))
			})
		})
	}
}

func BenchmarkTextDelta(b *testing.B) {
	eachRouteBenchmark(b, func(b *testing.B, client, upstream translate.Format) {
		x, frame := openText(b, client, upstream)
		var out []byte
		for i := 1; b.Loop(); i++ {
			out = x.Feed(out[:0], frame)
			if i%100_000 == 0 {
				x, _ = openText(b, client, upstream)
			}
		}
	})
}

// BenchmarkWaysToRead shows why the outline pass stands in for gjson and sjson
// on whole bodies. Each way visits every value of one agent request.
func BenchmarkWaysToRead(b *testing.B) {
	body := string(agentRequest(b, messages, 20, 60))
	var (
		doc  outline.Doc
		walk func(_, v gjson.Result) bool
	)
	walk = func(_, v gjson.Result) bool {
		if v.Type == gjson.JSON {
			v.ForEach(walk)
		}
		return true
	}
	for name, way := range map[string]func() bool{
		"outline": func() bool { return doc.IsObject(body) },
		"gjson":   func() bool { return gjson.Valid(body) && walk(gjson.Result{}, gjson.Parse(body)) },
		"encoding-json": func() bool {
			var tree any // the generic tree is what is being measured
			return json.Unmarshal([]byte(body), &tree) == nil
		},
		"sjson-appends": func() bool {
			built := "{}"
			for _, message := range gjson.Get(body, "messages").Array() {
				built, _ = sjson.SetRaw(built, "messages.-1", message.Raw)
			}
			return len(built) > 2
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if !way() {
					b.Fatal("failed")
				}
			}
		})
	}
}
