package translate_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate"
)

func format(n uint8) translate.Format { return translate.Formats[int(n)%len(translate.Formats)] }

// FuzzRequest feeds each format's request reader, toward every format on both
// an unknown server and a known one.
func FuzzRequest(f *testing.F) {
	var targets []translate.Target
	for i, client := range translate.Formats {
		f.Add(uint8(i), sampleRequest(f, client))
		f.Add(uint8(i), greeting(client, ""))
		targets = append(targets, to(client), toDialect(client, [...]string{"mistral", "anthropic", "openai"}[i], [...]string{"m", "claude-haiku-4-5", "gpt-6"}[i]))
		targets[len(targets)-1].RequireLimit = true
	}
	for _, c := range irregularRequests {
		f.Add(uint8(slices.Index(translate.Formats[:], c.client)), irregular(c.members))
	}
	f.Fuzz(func(t *testing.T, client uint8, body string) {
		for _, target := range targets {
			sent, _, refusal := attempt(t, format(client), body, target)
			if refusal != nil {
				sent = string(refusal.AppendBody(nil, format(client)))
				if refusal.Status != 400 && refusal.Status != 404 && refusal.Status != 422 {
					t.Fatalf("status %d: %v", refusal.Status, refusal)
				}
			}
			if !json.Valid([]byte(sent)) {
				t.Fatalf("toward %s: invalid JSON: %s", target.Format, sent)
			}
		}
	})
}

// FuzzReply feeds each format's reply reader, whole and streamed, for every client.
func FuzzReply(f *testing.F) {
	answer := fakeupstream.Say(fakeupstream.Reasoning("r"), fakeupstream.Text("t END"), fakeupstream.Call("c", "p", `{"input":"x\ny"}`))
	marked := fakeupstream.Say(fakeupstream.Text("<think>r</think> t<tool_call>{\"name\":\"open\",\"arguments\":{}}</tool_call>"),
		fakeupstream.Call("c", "Open", `"{\"file\":\"a\\nb\"}"`), fakeupstream.Text("```json\n{}\n```"))
	for i, upstream := range translate.Formats {
		f.Add(uint8(i), marked.Stream(upstream.String()))
		f.Add(uint8(i), append(marked.Stream(upstream.String()), '\n'))
		f.Add(uint8(i), sampleStream(f, upstream))
		f.Add(uint8(i), answer.Stream(upstream.String()))
		f.Add(uint8(i), answer.Whole(upstream.String()))
	}
	options := [...]string{chat: `"stop":"ND"`, messages: `"stop_sequences":["ND"]`, responses: `"tools":[{"type":"custom","name":"p"}]`}
	f.Fuzz(func(t *testing.T, upstream uint8, reply []byte) {
		for _, client := range translate.Formats {
			members := options[client]
			if len(reply)%2 == 0 {
				members = withTools(client) + "," + asksForJSON(client)
			}
			for _, stream := range []string{"false", "true"} {
				target := translate.Target{Format: format(upstream), PublishedModel: "p"}
				_, x := translated(t, client, greeting(client, members+`,"stream":`+stream), target)
				out := x.FeedWhole(nil, reply)
				switch {
				case !x.Done():
					t.Fatal("the reply did not end")
				case stream == "true":
					checkFrames(t, out)
				case x.Err() == nil && !json.Valid(out):
					t.Fatalf("invalid JSON: %s", out)
				}
				if turn, ok := x.Turn(); ok && !json.Valid(turn.AppendResponse(nil)) {
					t.Fatalf("stored invalid JSON: %s", turn.Response)
				}
			}
		}
	})
}

func checkFrames(t *testing.T, stream []byte) {
	var s sse.Splitter
	for s.Feed(stream); s.Next(); {
		if data := s.Frame().Data; string(data) != "[DONE]" && !json.Valid(data) {
			t.Fatalf("invalid JSON in a frame: %s", data)
		}
	}
}

func FuzzError(f *testing.F) {
	f.Add(400, `{"error":{"message":"max_tokens: 9000 > 8192","type":"x","code":1,"metadata":{"raw":"y"}}}`)
	f.Add(200, `<html><title>Bad gateway</title>`)
	f.Fuzz(func(t *testing.T, status int, body string) {
		for _, client := range translate.Formats {
			_, x := translated(t, client, greeting(client, ""), to(client))
			e := x.ReadError(status, []byte(body))
			x.Heal(e)
			var envelope struct {
				Error struct{ Type, Message string }
			}
			if err := json.Unmarshal(e.AppendBody(nil, client), &envelope); e.Status < 400 || e.Status > 599 || err != nil || envelope.Error.Type == "" {
				t.Fatalf("status %d, %v: %s", e.Status, err, e.AppendBody(nil, client))
			}
		}
	})
}
