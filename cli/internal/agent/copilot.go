package agent

import (
	"cmp"
	"strconv"

	"github.com/triglot-proxy/triglot/translate"
)

func wireCopilot(l *Launch) error {
	const family = "COPILOT_PROVIDER_"
	p, m := l.proxy, l.proxy.Main
	l.env.removeFamily(family)
	l.env.set("COPILOT_MODEL", m.Name)
	l.env.set(family+"API_KEY", p.Key)
	l.env.set(family+"BASE_URL", p.openAIURL())
	switch m.Format {
	case translate.Messages:
		l.env.set(family+"TYPE", "anthropic")
		l.env.set(family+"BASE_URL", p.URL)
	case translate.Responses:
		l.env.set(family+"WIRE_API", "responses")
	}
	if m.Window > 0 {
		l.env.set(family+"MAX_PROMPT_TOKENS", strconv.Itoa(m.Window-m.outputLimit()))
	}
	l.env.set(family+"MAX_OUTPUT_TOKENS", strconv.Itoa(m.outputLimit()))
	// Otherwise it signs in to GitHub, whose services it then uses beside the provider.
	l.env.set("COPILOT_OFFLINE", cmp.Or(l.env.get("COPILOT_OFFLINE"), "true"))
	return nil
}
