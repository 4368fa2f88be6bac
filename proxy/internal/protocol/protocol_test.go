package protocol

import (
	"testing"

	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/translate"
)

func TestEveryFormatHasARow(t *testing.T) {
	for _, f := range translate.Formats {
		c := Client(f)
		if c == nil && Upstream(f) == nil || c != nil && (c.Models == nil || c.AppendRate == nil) {
			t.Errorf("the row of %s is incomplete", f)
		}
	}
}

func TestGuess(t *testing.T) {
	marked := header.Fields{{Name: "Anthropic-Version"}}
	for _, test := range []struct {
		path string
		sent header.Fields
		want translate.Format
	}{
		{"/models", nil, translate.Chat},
		{"/models", marked, translate.Messages},
		{"/messages/batches", nil, translate.Messages},
	} {
		if got := Guess(test.path, test.sent); got != test.want {
			t.Errorf("%s with %v is %s", test.path, test.sent, got)
		}
	}
}
