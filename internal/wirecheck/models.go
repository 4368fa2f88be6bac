package wirecheck

import "strings"

// claudeModel is what one Claude model takes.
type claudeModel struct {
	prefixes string
	thinking string // the values of thinking.type
	efforts  string
	traits   string // of: sampling, forcing, system, prefill, disabled-to-high
	ceiling  int
}

func (m claudeModel) can(trait string) bool { return among(trait, m.traits) }

const allEfforts = "low medium high xhigh max"

// claudeModels is searched in order, so a longer prefix comes before a shorter one.
var claudeModels = []claudeModel{
	{"opus-5-6 sonnet-5-6 opus-5-5 fable-5-2 fable-5-1", "adaptive", allEfforts, "system", 128000},
	{"sonnet-5-5", "adaptive between_tools", allEfforts, "system", 128000},
	{"fable-5", "adaptive", allEfforts, "forcing system", 128000},
	{"opus-5 haiku-5-5", "adaptive disabled", allEfforts, "forcing system disabled-to-high", 128000},
	{"sonnet-5 opus-4-8", "adaptive disabled", allEfforts, "forcing system", 128000},
	{"opus-4-7", "adaptive disabled", allEfforts, "forcing", 128000},
	{"opus-4-6 sonnet-4-6", "adaptive enabled disabled", "low medium high max", "sampling forcing", 128000},
	{"opus-4-5", "enabled disabled", "low medium high", "sampling forcing prefill", 64000},
	{"sonnet-4-5 haiku-4-5", "enabled disabled", "", "sampling forcing prefill", 64000},
}

func claudeModelNamed(name string) claudeModel {
	for _, m := range claudeModels {
		if hasAnyPrefix(strings.TrimPrefix(name, "claude-"), m.prefixes) {
			return m
		}
	}
	return claudeModel{"", "adaptive enabled disabled between_tools", allEfforts, "sampling forcing system prefill", 1 << 30}
}

// openAIModel is what one OpenAI model takes.
type openAIModel struct {
	prefixes string
	efforts  string // empty if it does not reason
	// traits are of: reasons, reasons-unasked, sampling (at effort none, if it
	// reasons), chat-tools (beside reasoning), stop.
	traits string
}

func (m openAIModel) can(trait string) bool { return among(trait, m.traits) }

// reasonsAt reports whether the model reasons at an effort, which may be unset.
func (m openAIModel) reasonsAt(effort string) bool {
	if effort == "" {
		return m.can("reasons-unasked")
	}
	return m.can("reasons") && effort != "none"
}

var openAIModels = []openAIModel{
	{"gpt-6-sol gpt-6-luna gpt-6.1-terra gpt-5.6", "none " + allEfforts, "reasons reasons-unasked sampling"},
	{"gpt-6", allEfforts, "reasons reasons-unasked"},
	{"gpt-5.5-20 gpt-5.4-20 gpt-5.2", "none low medium high xhigh", "reasons sampling chat-tools"},
	{"gpt-5.5 gpt-5.4", "none low medium high xhigh", "reasons sampling"},
	{"gpt-5.1", "none low medium high", "reasons sampling chat-tools"},
	{"gpt-5", "minimal low medium high", "reasons reasons-unasked chat-tools"},
	{"o1 o3 o4-mini", "low medium high", "reasons reasons-unasked chat-tools"},
	{"gpt-4.1 gpt-4o", "", "sampling chat-tools stop"},
}

func openAIModelNamed(name string) openAIModel {
	for _, m := range openAIModels {
		if hasAnyPrefix(name, m.prefixes) {
			return m
		}
	}
	return openAIModel{"", "none minimal " + allEfforts, "sampling chat-tools stop"}
}

func hasAnyPrefix(name, prefixes string) bool {
	for prefix := range strings.FieldsSeq(prefixes) {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
