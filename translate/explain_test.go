package translate_test

import (
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

func TestExplainLoss(t *testing.T) {
	for _, c := range []struct {
		upstream   translate.Format
		name, want string
	}{
		{translate.Messages, "seed", "not carried to the messages format"},
		{translate.Responses, "stop", "by other means in the responses format. If the upstream cannot take a sequence"},
		{translate.Chat, "seed", "This model or server"},
		{translate.Messages, "made_up", "not part of the chat format"},
	} {
		if got := translate.ExplainLoss(translate.Chat, c.upstream, c.name); !strings.Contains(got, c.want) {
			t.Errorf("%s toward %s: %q lacks %q", c.name, c.upstream, got, c.want)
		}
	}
}
