package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/translate"
)

const streamedConfig = `
upstreams: {a: {url: %q, format: %s, api_key: k}, b: {url: %q, format: %s, api_key: k}}
models: {m: {targets: [{upstream: a}, {upstream: b}]}}
timeouts: {hold_total: 1ms}`

// failAfterKeepAlive asks for a stream, has the first call to a fail once a keep-alive
// has opened it, and checks that the client gets one valid stream of the answer.
func failAfterKeepAlive(t *testing.T, client, a, b translate.Format, failure fakeupstream.Responder) map[string]any {
	t.Helper()
	first, second := fakeupstream.Start(t, a.String()), fakeupstream.Start(t, b.String())
	opened, hello := make(chan struct{}), fakeupstream.Say(fakeupstream.Text("hello"))
	first.Queue(fakeupstream.Func(func(w http.ResponseWriter, r *fakeupstream.Request) {
		<-opened
		failure.Respond(w, r)
	}), hello)
	second.Queue(hello)
	r := start(t, parse(t, streamedConfig, first.URL, a, second.URL, b))
	body := streamQuestion
	if client == translate.Responses {
		body = `{"model":"m","max_output_tokens":50,"stream":true,"input":"hi"}`
	}
	response, err := r.begin(t.Context(), http.MethodPost, client.Path(translate.Generate), strings.NewReader(body))
	close(opened)
	if err != nil {
		t.Fatal(err)
	}
	stream := readAnswer(t, response).want(200).body
	got, err := wirecheck.Stream(client.String(), []byte(stream))
	if err != nil || got.Text != "hello" || got.Error != "" {
		t.Errorf("the stream folds to %+v and %v:\n%s", got, err, stream)
	}
	return r.line(1)
}

func TestAStreamOfOnlyKeepAlivesFailsOver(t *testing.T) {
	for _, client := range translate.Formats {
		for _, a := range translate.Formats {
			for _, b := range translate.Formats {
				t.Run(fmt.Sprint(client, " from ", a, " to ", b), func(t *testing.T) {
					line := failAfterKeepAlive(t, client, a, b, fakeupstream.Failure(a.String(), 503, "down"))
					if line["upstream"] != "b" || line["retries"] != int64(1) || line["error"] != nil {
						t.Errorf("logged %v", line)
					}
				})
			}
		}
	}
}

func TestAStreamOfOnlyKeepAlivesIsHealed(t *testing.T) {
	refusal := fakeupstream.JSON(400, `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported `+
		`with this model. Use 'max_completion_tokens' instead.","param":"max_tokens","code":"unsupported_parameter"}}`)
	for _, client := range translate.Formats {
		t.Run(client.String(), func(t *testing.T) {
			line := failAfterKeepAlive(t, client, translate.Chat, translate.Chat, refusal)
			if line["upstream"] != "a" || line["retries"] != int64(1) || line["error"] != nil {
				t.Errorf("logged %v", line)
			}
		})
	}
}
