package translate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/translate"
)

var awkward = []string{"word", " ", "\n", `"`, `\`, "é", "😀", "日本", "\t", "\x01", "</", "data: ", "{", `\u`, "\u2028"}

func randomText(r *rand.Rand) string {
	text := "t"
	for range r.IntN(12) {
		text += awkward[r.IntN(len(awkward))]
	}
	return text
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func randomAnswer(r *rand.Rand) fakeupstream.Answer {
	var blocks []fakeupstream.Block
	if r.IntN(2) == 0 {
		reasoning := fakeupstream.Reasoning(randomText(r))
		reasoning.ID, reasoning.Signature = "rs_1", "signed"
		blocks = append(blocks, reasoning)
	}
	calls := r.IntN(4)
	if calls == 0 || r.IntN(2) == 0 {
		blocks = append(blocks, fakeupstream.Text(randomText(r)))
	}
	for i := range calls {
		blocks = append(blocks, fakeupstream.Call(fmt.Sprint("call_", i), "f", `{"a":`+quoted(randomText(r))+`}`))
	}
	answer := fakeupstream.Say(blocks...)
	if calls == 0 && r.IntN(3) == 0 {
		answer.Stop = []wirecheck.Stop{wirecheck.Limit, wirecheck.Refusal}[r.IntN(2)]
	}
	return answer
}

func TestEveryFormOfAReplyReadsTheSame(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		for seed := range uint64(100) {
			answer := randomAnswer(rand.New(rand.NewPCG(seed, 1)))
			for _, streams := range []bool{false, true} {
				fold := map[bool]func(string, []byte) (wirecheck.Folded, error){false: wirecheck.Reply, true: wirecheck.Stream}[streams]
				request := greeting(client, fmt.Sprintf(`"stream":%t`, streams))
				_, fromWhole := translated(t, client, request, to(upstream))
				_, fromStream := translated(t, client, request, to(upstream))
				for _, reply := range [][]byte{fromWhole.FeedWhole(nil, answer.Whole(upstream.String())), feed(fromStream, answer.Stream(upstream.String()), 4096)} {
					if got, err := fold(client.String(), reply); err != nil || !reflect.DeepEqual(got, answer.Folded()) {
						t.Fatalf("seed %d: %v\n got %+v\nwant %+v\n%s", seed, err, got, answer.Folded(), reply)
					}
				}
			}
		}
	})
}

func TestSplittingAStreamAnywhereChangesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		stream := bytes.ReplaceAll(sampleStream(t, upstream), []byte("up"), []byte("é😀"))
		want := steady(feed(translate.NewExchange(client, upstream, true), stream, len(stream)))
		for at := range len(stream) {
			x := translate.NewExchange(client, upstream, true)
			got := x.End(x.Feed(x.Feed(nil, stream[:at]), stream[at:]))
			x.Release()
			if !bytes.Equal(steady(got), want) {
				t.Fatalf("split at %d:\n%s", at, got)
			}
		}
		crlf := bytes.ReplaceAll(bytes.ReplaceAll(stream, []byte("\n"), []byte("\r\n")), []byte("\ndata: "), []byte("\ndata:"))
		if got := steady(feed(translate.NewExchange(client, upstream, true), crlf, 1)); !bytes.Equal(got, want) {
			t.Fatalf("with CRLF, a byte at a time:\n%s", got)
		}
	})
}

func TestKeepAlivesFitInAnywhere(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		answer := randomAnswer(rand.New(rand.NewPCG(3, 1)))
		x := translate.NewExchange(client, upstream, true)
		var reply []byte
		for _, frame := range answer.Frames(upstream.String()) {
			reply = x.Feed(x.KeepAlive(reply), []byte(frame))
		}
		if got, err := wirecheck.Stream(client.String(), x.End(reply)); err != nil || !reflect.DeepEqual(got, answer.Folded()) {
			t.Fatalf("%v, %+v\n%s", err, got, reply)
		}
	})
}

func TestACutStreamNeverEndsWell(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		stream := fakeupstream.Say(fakeupstream.Text("some text"), fakeupstream.Call("c", "f", `{"a":"b"}`)).Stream(upstream.String())
		terminal := bytes.LastIndex(stream, []byte([...]string{chat: `"tool_calls"`, messages: "message_delta", responses: "response.completed"}[upstream]))
		for at := 0; at < terminal; at += 7 {
			x := translate.NewExchange(client, upstream, true)
			reply := feed(x, stream[:at], 4096)
			if folded, err := wirecheck.Stream(client.String(), reply); x.Err() == nil || x.Opened() && (err != nil || folded.Stop != wirecheck.Failed) {
				t.Fatalf("cut at %d: error %v, check %v\n%s", at, x.Err(), err, reply)
			}
		}
	})
}

// randomTurn is one step of an untidy history: calls may repeat an id or go
// unanswered, results may have no call, and instructions come anywhere.
func randomTurn(r *rand.Rand, format translate.Format) string {
	text := quoted([]string{randomText(r), randomText(r), "", " \n"}[r.IntN(4)])
	id := quoted([]string{"a", "b", "fn.ls:0", strings.Repeat("x", 200)}[r.IntN(4)])
	name := quoted([]string{"f", "dotted.name", strings.Repeat("n", 140)}[r.IntN(3)])
	arguments := quoted([]string{"", `{"a":1}`, `{"a":`, "[]"}[r.IntN(4)])
	switch kind := r.IntN(7); {
	case kind < 3:
		return `{"role":"` + []string{"user", "assistant", "system"}[kind] + `","content":` + text + `}`
	case kind < 5:
		return [...]string{
			chat:      `{"role":"assistant","tool_calls":[{"id":` + id + `,"type":"function","function":{"name":` + name + `,"arguments":` + arguments + `}}]}`,
			messages:  `{"role":"assistant","content":[{"type":"tool_use","id":` + id + `,"name":` + name + `,"input":{"a":` + text + `}}]}`,
			responses: `{"type":"function_call","call_id":` + id + `,"name":` + name + `,"arguments":` + arguments + `}`,
		}[format]
	}
	return [...]string{
		chat:      `{"role":"tool","tool_call_id":` + id + `,"content":` + text + `}`,
		messages:  `{"role":"user","content":[{"type":"tool_result","tool_use_id":` + id + `,"content":[{"type":"image","source":{"type":"url","url":"https://a.example/b.png"}}]}]}`,
		responses: `{"type":"function_call_output","call_id":` + id + `,"output":` + text + `}`,
	}[format]
}

func TestUntidyHistoriesBecomeValidAndOnlyGrow(t *testing.T) {
	const (
		user      = `{"role":"user","content":"next"}`
		assistant = `{"role":"assistant","content":"ok"}`
	)
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		for seed := uint64(0); seed < 200 && client != upstream; seed++ {
			r := rand.New(rand.NewPCG(seed, 2))
			var history []string
			shorter := ""
			for range 3 {
				for range r.IntN(8) {
					history = append(history, randomTurn(r, client))
				}
				history = append(history, user)
				sent, _ := translated(t, client, `{"model":"m","`+map[bool]string{true: "input", false: "messages"}[client == responses]+`":[`+strings.Join(history, ",")+`]}`, to(upstream))
				if err := wirecheck.Request(upstream.String(), []byte(sent)); err != nil {
					t.Fatalf("seed %d: %v\n%s", seed, err, sent)
				}
				if !strings.HasPrefix(sent, shorter) {
					t.Fatalf("seed %d: the longer request does not begin with the shorter:\n%s\n%s", seed, shorter, sent)
				}
				shorter, history = strings.TrimSuffix(sent, "]}"), append(history, assistant)
			}
		}
	})
}

// chatChunks streams each fragment inside the given delta, which has a %s for it.
func chatChunks(delta string, fragments ...string) []byte {
	var stream []byte
	for _, fragment := range fragments {
		stream = fmt.Appendf(stream, `data: {"choices":[{"delta":`+delta+"}]}\n\n", quoted(fragment))
	}
	return append(stream, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n"...)
}

func splitRunes(r *rand.Rand, text string) (fragments []string) {
	for runes := []rune(text); len(runes) > 0; {
		n := min(len(runes), 1+r.IntN(5))
		fragments, runes = append(fragments, string(runes[:n])), runes[n:]
	}
	return fragments
}

func TestFreeformInputIsUnwrappedHoweverItArrives(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"input":"x\ny \"q\" \\ é \ud83d\ude00\u00e9"}`: "x\ny \"q\" \\ é 😀é",
		" {\n \"input\" : \"raw\nline \\d\" }":           "raw\nline \\d",
		`{"other":1,"input":"late"}`:                     "late",
		`{"patch":"renamed"}`:                            "renamed",
		`*** bare text`:                                  "*** bare text",
		`{}`:                                             "",
	} {
		for seed := range uint64(30) {
			_, x := translated(t, responses, greeting(responses, `"stream":true,"tools":[{"type":"custom","name":"p"}]`), to(chat))
			fragments := splitRunes(rand.New(rand.NewPCG(seed, 3)), arguments)
			reply := feed(x, chatChunks(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"p","arguments":%s}}]}`, fragments...), 4096)
			_, whole, err := wirecheck.Assemble(wirecheck.Responses, reply)
			if item := gjson.GetBytes(whole, "output.0"); err != nil || item.Get("type").Str != "custom_tool_call" || item.Get("input").Str != want {
				t.Fatalf("%q in fragments %q: %v, %s", arguments, fragments, err, item.Raw)
			}
		}
	}
}

func TestStopSequencesCutAtTheSamePlaceHoweverTextArrives(t *testing.T) {
	for text, want := range map[string]string{"aé\"E EN END more": "aé\"E EN ", "almost EN": "almost EN", "x\n\n日本END": "x\n", "xENxDy": "xEN"} {
		for seed := range uint64(30) {
			target := toDialect(chat, "xai", "m")
			_, x := translated(t, messages, greeting(messages, `"stream":true,"stop_sequences":["END","\n日","ENxDy","xD"]`), target)
			reply := feed(x, chatChunks(`{"content":%s}`, splitRunes(rand.New(rand.NewPCG(seed, 4)), text)...), 4096)
			if got, err := wirecheck.Stream(wirecheck.Messages, reply); err != nil || got.Text != want || x.Cut() != (want != text) {
				t.Fatalf("%q became %q, cut %v: %v", text, got.Text, x.Cut(), err)
			}
		}
	}
}
