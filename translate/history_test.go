package translate_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

// converse serves a Responses request from a chat upstream, and returns what that was sent and a copy of the turn.
func converse(t *testing.T, body string, chain ...translate.Turn) (sent string, turn translate.Turn) {
	t.Helper()
	request, err := translate.ParseRequest(translate.Responses, []byte(body), translate.ParseOptions{})
	if err == nil && chain != nil {
		err = request.Resume(chain, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	reply := request.NewReply()
	defer reply.Release()
	translated, exchange, err := request.TranslateFor(reply, nil, &translate.Target{Format: translate.Chat})
	if err != nil {
		t.Fatal(err)
	}
	defer exchange.Release()
	request.Release()
	exchange.FeedWhole(nil, []byte(`{"choices":[{"message":{"content":"An answer."},"finish_reason":"stop"}]}`))
	turn, _ = reply.Turn()
	turn.Input, turn.Response, turn.Settings = bytes.Clone(turn.Input), bytes.Clone(turn.Response), nil
	return string(translated), turn
}

func TestTurnsOfAnySizeAreStoredAndResumedWhole(t *testing.T) {
	for i, size := range []int{300 << 10, 10, 200 << 10, 2 << 20, 130 << 10} {
		question := strings.Repeat(string(rune('a'+i)), size)
		input := fmt.Sprintf(`[{"role":"user","content":%q}]`, question)
		_, turn := converse(t, `{"model":"m","input":`+input+`}`)
		if string(turn.Input) != input {
			t.Fatalf("%d bytes of input are stored as %d: %.60s", len(input), len(turn.Input), turn.Input)
		}

		next := fmt.Sprintf(`{"model":"m","previous_response_id":%q,"input":"And then?"}`, turn.ID)
		searched, _ := converse(t, next, turn)
		for _, want := range []string{`"` + question + `"`, "An answer.", "And then?"} {
			if !strings.Contains(searched, want) {
				t.Errorf("after %d bytes, the upstream lacks %.20s", size, want)
			}
		}
		turn.Prepare()
		if given, _ := converse(t, next, turn); given != searched {
			t.Errorf("after %d bytes, a prepared turn gives another request", size)
		}
	}
}

func TestAStoredTurnIsCheckedLikeARequest(t *testing.T) {
	const next = `{"model":"m","previous_response_id":"resp_1","input":"And then?"}`
	for _, prepared := range []bool{false, true} {
		saying := func(text string) translate.Turn {
			turn := translate.Turn{ID: "resp_1", Input: []byte("[]")}
			turn.Response = []byte(`{"output":[{"role":"assistant","content":"` + text + `"}]}`)
			if prepared {
				turn.Prepare()
			}
			return turn
		}
		if sent, _ := converse(t, next, saying(`half \ud83d`)); !strings.Contains(sent, `half \ufffd`) {
			t.Errorf("half a character is sent as %s", sent)
		}
		for _, damaged := range []string{"\xff", "\x01", `\q`} {
			request, _ := translate.ParseRequest(translate.Responses, []byte(next), translate.ParseOptions{})
			if request.Resume([]translate.Turn{saying(damaged)}, nil) == nil {
				t.Errorf("a turn with %q is resumed", damaged)
			}
		}
	}
}
