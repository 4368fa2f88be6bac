package translate_test

import (
	"errors"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

const (
	chat      = translate.Chat
	messages  = translate.Messages
	responses = translate.Responses
)

// attempt translates a request, and then spoils the body that it was read from,
// which the Exchange must not need.
func attempt(t testing.TB, client translate.Format, body string, target translate.Target) (string, *translate.Exchange, *translate.Error) {
	t.Helper()
	borrowed := []byte(body)
	defer clear(borrowed)
	request, err := translate.ParseRequest(client, borrowed, translate.ParseOptions{})
	var (
		sent []byte
		x    *translate.Exchange
	)
	if err == nil {
		sent, x, err = request.Translate(nil, &target)
		request.Release()
	}
	var refusal *translate.Error
	if errors.As(err, &refusal) {
		return "", nil, refusal
	}
	t.Cleanup(x.Release)
	return string(sent), x, nil
}

func translated(t testing.TB, client translate.Format, body string, target translate.Target) (string, *translate.Exchange) {
	t.Helper()
	sent, x, refusal := attempt(t, client, body, target)
	if refusal != nil {
		t.Fatalf("refused: %v", refusal)
	}
	return sent, x
}

func to(format translate.Format) translate.Target { return translate.Target{Format: format} }

func toDialect(format translate.Format, dialect, model string) translate.Target {
	p := profile.For(dialect, model)
	return translate.Target{Format: format, Profile: &p, Model: model}
}

// greeting is the least request of a format, with more members in front.
func greeting(format translate.Format, members string) string {
	if members != "" {
		members += ","
	}
	return "{" + members + `"model":"m",` + [...]string{
		chat:      `"messages":[{"role":"user","content":"hi"}]}`,
		messages:  `"max_tokens":4096,"messages":[{"role":"user","content":"hi"}]}`,
		responses: `"input":"hi"}`,
	}[format]
}

// feed gives an Exchange a stream in chunks, through a buffer that is overwritten.
func feed(x *translate.Exchange, stream []byte, size int) (out []byte) {
	buffer := make([]byte, size)
	for len(stream) > 0 {
		n := copy(buffer, stream)
		out, stream = x.Feed(out, buffer[:n]), stream[n:]
		clear(buffer)
	}
	return x.End(out)
}

func eachRoute(t *testing.T, test func(t *testing.T, client, upstream translate.Format)) {
	for _, client := range translate.Formats {
		for _, upstream := range translate.Formats {
			t.Run(client.String()+"→"+upstream.String(), func(t *testing.T) { test(t, client, upstream) })
		}
	}
}
