package fakeupstream

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func TestAnswersAreValidInEveryFormat(t *testing.T) {
	answers := []Answer{
		Say(Text("é😀 \"quoted\"\n<b>")),
		Say(Reasoning("hm"), Text("so"), Call("a", "f", `{"z":1,"a":"<"}`), Call("b", "g", `{}`)),
		{Blocks: []Block{Text("cut")}, Stop: wirecheck.Limit, Usage: wirecheck.Usage{Input: 50, CacheRead: 30, CacheWrite: 15, Output: 9, Reasoning: 4}},
		{Stop: wirecheck.Refusal},
	}
	for _, format := range wirecheck.Formats {
		for _, answer := range answers {
			if got, err := wirecheck.Reply(format, answer.Whole(format)); err != nil || !reflect.DeepEqual(got, answer.Folded()) {
				t.Errorf("%s, whole: got %+v, %v; want %+v", format, got, err, answer.Folded())
			}
			if got, err := wirecheck.Stream(format, answer.Stream(format)); err != nil || !reflect.DeepEqual(got, answer.Folded()) {
				t.Errorf("%s, streamed: got %+v, %v; want %+v", format, got, err, answer.Folded())
			}
		}
		frames := slices.Concat(answers[0].Frames(format)[:2], FailureFrames(format, "boom"))
		if got, err := wirecheck.Stream(format, []byte(strings.Join(frames, ""))); err != nil || got.Error != "boom" {
			t.Errorf("%s, failing: got %+v, %v", format, got, err)
		}
	}
}

func TestSignedReasoningIsVerified(t *testing.T) {
	for format, c := range map[string]struct{ request, replay, reply string }{
		wirecheck.Messages:  {`{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"hi"}%s]}`, `,{"role":"assistant","content":%s},{"role":"user","content":"and?"}`, "content"},
		wirecheck.Responses: {`{"model":"m","input":[{"role":"user","content":"hi"}%s]}`, `,%s,{"role":"assistant","content":"ok"}`, "output.0"},
	} {
		server := Start(t, format)
		server.Always(Say(Reasoning("hm"), Text("ok")))
		_, reply := post(t, server, fmt.Sprintf(c.request, ""))
		second := fmt.Sprintf(c.request, fmt.Sprintf(c.replay, gjson.Get(reply, c.reply).Raw))
		if status, body := post(t, server, second); status != http.StatusOK {
			t.Errorf("%s: a faithful replay got %s", format, body)
		}
		if status, _ := post(t, server, strings.Replace(second, `"hi"`, `"ho"`, 1)); status != http.StatusBadRequest {
			t.Errorf("%s: a replay after a changed history got %d", format, status)
		}
		if status, _ := post(t, Start(t, format), second); status != http.StatusBadRequest {
			t.Errorf("%s: a replay to another server got %d", format, status)
		}
	}
}

func post(t *testing.T, server *Server, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v1"+Paths[server.Format], strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(reply)
}
