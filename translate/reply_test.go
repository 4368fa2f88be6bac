package translate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate"
)

// replyTo returns a streaming client's reply, and a function that makes calls for it.
func replyTo(t *testing.T, client translate.Format) (*translate.Reply, func(translate.Format) *translate.Exchange) {
	request, err := translate.ParseRequest(client, []byte(greeting(client, `"stream":true`)), translate.ParseOptions{})
	if err != nil {
		t.Fatal(err)
	}
	reply := request.NewReply()
	t.Cleanup(request.Release)
	t.Cleanup(reply.Release)
	return reply, func(upstream translate.Format) *translate.Exchange {
		_, x, err := request.TranslateFor(reply, nil, &translate.Target{Format: upstream})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(x.Release)
		return x
	}
}

func TestAStreamOfKeepAlivesGoesOnWithAnotherCall(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, second translate.Format) {
		for _, first := range translate.Formats {
			reply, call := replyTo(t, client)
			failing := call(first)
			failing.Attach()
			out := failing.Feed(reply.KeepAlive(nil), []byte("event: error\ndata: busy\n\n"))
			if failing.Err() == nil || !reply.Opened() || reply.Committed() {
				t.Fatalf("after %s: error %v, opened %t, committed %t", first, failing.Err(), reply.Opened(), reply.Committed())
			}
			failing.Release()
			out = reply.KeepAlive(out)
			out = append(out, feed(call(second), fake.Say(fake.Text("Hello")).Stream(second.String()), 4096)...)
			got, err := wirecheck.Stream(client.String(), out)
			if err != nil || got.Text != "Hello" || got.Stop != wirecheck.End || reply.Usage().Output != 7 {
				t.Errorf("after %s: %+v, %v\n%s", first, got, err, out)
			}
		}
	})
}

func TestSeveralCallsFeedOneReply(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		reply, call := replyTo(t, client)
		first := call(upstream)
		first.LeaveOpen()
		out := feed(first, fake.Say(fake.Text("One. ")).Stream(upstream.String()), 4096)
		first.Release()
		out = call(chat).FeedWhole(reply.KeepAlive(out), fake.Say(fake.Text("Two.")).Whole("chat"))
		got, err := wirecheck.Stream(client.String(), out)
		if err != nil || got.Text != "One. Two." || got.Usage != (wirecheck.Usage{Input: 22, Output: 14}) || reply.Usage().Output != 14 {
			t.Errorf("%+v, %v\n%s", got, err, out)
		}
	})
}

func TestACommittedReplyEndsInItsCallersError(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		reply, call := replyTo(t, client)
		x := call(upstream)
		var out []byte
		for _, frame := range fake.Say(fake.Text("Hello")).Frames(upstream.String()) {
			if !x.Generated() {
				out = x.Feed(out, []byte(frame))
			}
		}
		if !reply.Committed() {
			t.Error("a reply with text is not committed")
		}
		got, err := wirecheck.Stream(client.String(), reply.Fail(reply.Fail(out, io.ErrUnexpectedEOF), io.EOF))
		if err != nil || got.Stop != wirecheck.Failed || !strings.Contains(got.Error, "unexpected EOF") {
			t.Errorf("%+v, %v", got, err)
		}
	})
}

func TestHeldFramesAreSentAsTheyCame(t *testing.T) {
	for _, format := range translate.Formats {
		answer := fake.Say(fake.Text("See <tool_call> and <function=op here"))
		answer.DeltaSize = 2
		stream := bytes.ReplaceAll(answer.Stream(format.String()), []byte("data: {"), []byte(`data: {"novel":1,`))
		members := withTools(format) + `,"stream":true` + map[bool]string{true: `,"stream_options":{"include_usage":true}`}[format == chat]
		_, x := translated(t, format, greeting(format, members), to(format))
		if got := feed(x, stream, 7); !bytes.Equal(got, stream) {
			t.Errorf("%s became\n%s", stream, got)
		}
	}
}

func TestAGatewaysPingsAreNotPassedToOpenAIClients(t *testing.T) {
	for _, format := range []translate.Format{chat, responses} {
		frames := fake.Say(fake.Text("Hello")).Frames(format.String())
		_, x := translated(t, format, greeting(format, `"stream":true`), to(format))
		reply := feed(x, []byte(strings.Join(frames, "data: {\"type\":\"ping\"}\n\n")), 4096)
		if got, err := wirecheck.Stream(format.String(), reply); err != nil || got.Text != "Hello" || bytes.Contains(reply, []byte("ping")) {
			t.Errorf("%+v, %v\n%s", got, err, reply)
		}
	}
}

// lines is a framing with one JSON object on each line.
type lines struct {
	rest, line []byte
}

func (*lines) IsStream(_ []byte, contentType string) bool { return contentType == "application/jsonl" }
func (*lines) NewSplitter(int) translate.Splitter         { return new(lines) }
func (l *lines) Feed(chunk []byte)                        { l.rest = append(l.rest, chunk...) }
func (l *lines) End()                                     { l.rest = append(l.rest, '\n') }
func (l *lines) Frame() sse.Frame                         { return sse.Frame{Data: l.line} }
func (l *lines) Err() error                               { return nil }

func (l *lines) Next() bool {
	line, rest, whole := bytes.Cut(l.rest, []byte{'\n'})
	if whole {
		l.line, l.rest = line, rest
	}
	return whole
}

func TestFramingIsApartFromFormat(t *testing.T) {
	_, x := translated(t, messages, greeting(messages, ""), translate.Target{Format: chat, Framing: new(lines)})
	stream := []byte(chatDelta(`"content":"Hi"`) + "\n" + chatFinish("stop"))
	if reply := feed(x, stream, 3); !x.IsStream(stream, "application/jsonl") || gjson.GetBytes(reply, "content.0.text").Str != "Hi" {
		t.Errorf("got %s, %v", reply, x.Err())
	}
}

func TestAStreamThatOpensWithACommentIsAStream(t *testing.T) {
	_, x := translated(t, messages, greeting(messages, ""), to(chat))
	reply := x.FeedWhole(nil, append([]byte("\ufeff: warming up\n\n"), fake.Say(fake.Text("Hi")).Stream("chat")...))
	if gjson.GetBytes(reply, "content.0.text").Str != "Hi" {
		t.Errorf("got %s, %v", reply, x.Err())
	}
}

func TestErrIsNilOnSuccess(t *testing.T) {
	_, x := translated(t, chat, greeting(chat, ""), to(messages))
	x.FeedWhole(nil, fake.Say(fake.Text("Hi")).Whole("messages"))
	if err := x.Err(); err != nil {
		t.Errorf("got %#v", err)
	}
	_, x = translated(t, chat, greeting(chat, ""), to(messages))
	x.End(nil)
	if e, ok := errors.AsType[*translate.Error](x.Err()); !ok || e.Status != 502 {
		t.Errorf("got %#v", x.Err())
	}
}

func TestTheModelsNameOutlastsTheBody(t *testing.T) {
	body := []byte(greeting(chat, ""))
	request, _ := translate.ParseRequest(chat, body, translate.ParseOptions{})
	name := request.Model()
	request.Release()
	clear(body)
	if name != "m" {
		t.Errorf("the name became %q", name)
	}
}

func TestASecondReleaseHarmsNobody(t *testing.T) {
	stale, _ := translate.ParseRequest(chat, []byte(greeting(chat, "")), translate.ParseOptions{})
	_, staleExchange, _ := stale.Translate(nil, &translate.Target{Format: messages})
	stale.Release()
	staleExchange.Release()

	request, _ := translate.ParseRequest(chat, []byte(greeting(chat, `"seed":1`)), translate.ParseOptions{})
	_, x, _ := request.Translate(nil, &translate.Target{Format: messages})
	stale.Release()
	staleExchange.Release()
	if request.Model() != "m" || x.Dropped() != "seed" {
		t.Errorf("the next request has the model %q, and dropped %q", request.Model(), x.Dropped())
	}
}

func TestAFormatIsItsNameInJSON(t *testing.T) {
	text, err := json.Marshal(map[translate.Format]translate.Format{chat: responses})
	var back map[translate.Format]translate.Format
	err = errors.Join(err, json.Unmarshal(text, &back))
	if err != nil || string(text) != `{"chat":"responses"}` || back[chat] != responses {
		t.Errorf("%s, %v, %v", text, back, err)
	}
}

// Clients store these tags, so they are those of the first release.
func TestEachFormatKeepsItsEnvelopeTag(t *testing.T) {
	for upstream, want := range map[translate.Format]string{chat: "c2d068005", messages: "m2d068005", responses: "r2d068005"} {
		thought := fake.Reasoning("hm")
		thought.ID, thought.Signature = "rs_1", "signed"
		_, x := translated(t, messages, greeting(messages, `"stream":true`), to(upstream))
		if reply := x.FeedWhole(nil, fake.Say(thought).Whole(upstream.String())); !bytes.Contains(reply, []byte("triglot:1:"+want+":")) {
			t.Errorf("%s gave %s", upstream, reply)
		}
	}
}
