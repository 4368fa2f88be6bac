package interop

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
)

// configure gives only the server's URL, and its format if that is not "".
func configure(t *testing.T, url, format string) *config.Config {
	flags := map[string]string{"upstream": url, "model": modelName}
	if format != "" {
		flags["format"] = format
	}
	return must(config.Load(config.Sources{Flags: flags, Getenv: func(string) string { return "" }}))(t)
}

// A triglot is a running one, by its URL.
type triglot string

func startTriglot(t *testing.T, url, format string) triglot {
	s := must(proxy.New(configure(t, url, format), zap.NewNop()))(t)
	l := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	go func() { _ = s.Serve(l) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections() // or they are given time for one more request
		_ = s.Shutdown(context.Background())
	})
	return triglot("http://" + l.Addr().String())
}

func call(t *testing.T, method, url, body string) (status int, reply string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request := must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))(t)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

func (p triglot) post(t *testing.T, format, body string, stream bool) (status int, reply string) {
	t.Helper()
	body = must(sjson.Set(body, "stream", stream))(t)
	return call(t, http.MethodPost, string(p)+"/v1"+fakeupstream.Paths[format], body)
}

// answer returns what a reply says. It has to succeed, and to keep to its format's rules.
func (p triglot) answer(t *testing.T, format, body string, stream bool) wirecheck.Folded {
	t.Helper()
	status, reply := p.post(t, format, body, stream)
	if status != http.StatusOK {
		t.Fatalf("%d %s", status, reply)
	}
	// llama.cpp leaves these nulls out of a reply that is passed on, and no SDK minds.
	for _, path := range []string{"choices.0.logprobs", "choices.0.message.refusal"} {
		if format == wirecheck.Chat && !stream && !gjson.Get(reply, path).Exists() {
			reply = must(sjson.Set(reply, path, nil))(t)
		}
	}
	fold := wirecheck.Reply
	if stream {
		fold = wirecheck.Stream
	}
	folded, err := fold(format, []byte(reply))
	if err != nil || folded.Stop == wirecheck.Failed {
		t.Fatalf("%v in %s", err, reply)
	}
	return folded
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// request is in any format, given turns that all three spell alike.
func request(format, turns string) string {
	if format == wirecheck.Responses {
		return fmt.Sprintf(`{"model":"any","input":[%s]}`, turns)
	}
	return fmt.Sprintf(`{"model":"any","max_tokens":100,"messages":[%s]}`, turns)
}

func turn(role, text string) string {
	return fmt.Sprintf(`{"role":%q,"content":%s}`, role, quote(text))
}
