package heal

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/profile"
)

var staleReasoning = pattern(`invalid_encrypted_content|encrypted content.*could not be|invalid .?signature.? in .?thinking` +
	`|of type 'reasoning' was provided without|thinking.*blocks.*cannot be modified|bound to a different`)

// dropsReasoning leaves out reasoning that the upstream cannot verify. It would
// otherwise fail every later turn too.
func (l *lesson) dropsReasoning() bool {
	return l.Reasoned && staleReasoning().MatchString(l.text) && set(&l.next.ReplayReasoning, false)
}

func (l *lesson) changesReasoning() bool {
	p := &l.next
	switch refused := l.refuses() || l.names("invalid") || strings.Contains(l.text, "does not match") || l.names("should"); {
	case l.names("reasoning_content") && (l.names("missing") || strings.Contains(l.text, "passed back")):
		return l.distrust(set(&p.ReasoningRequired, true))
	case !refused:
		return false
	case l.names("reasoning_content"):
		p.ReasoningField = profile.FieldNone
		return l.omit("messages.reasoning_content")
	case l.names("summary") || l.names("summaries") || l.names("display") || l.names("reasoning.context"):
		return false
	case l.Rules.Budgets && strings.Contains(l.text, "thinking.type.enabled"):
		return l.rebuild(set(&p.Thinking, profile.ThinkingAdaptive))
	case l.Rules.Budgets && l.names("adaptive") && !strings.Contains(l.text, "thinking.type.disabled"):
		return l.distrust(set(&p.Thinking, profile.ThinkingBudget))
	case strings.Contains(l.text, "function tools with reasoning"):
		return l.rebuild(set(&p.ToolsWithReasoning, false))
	case l.Effort == 0 && !l.Rules.Budgets:
		return false
	}
	return l.dropsEffort()
}

var listsLevels = pattern(`\b(medium|high)\b`)

// dropsEffort gives up one level if the message is about that level, and
// otherwise the control itself.
func (l *lesson) dropsEffort() bool {
	p := &l.next
	if !strings.Contains(strings.ReplaceAll(l.text, "reasoningeffort", "effort"), "effort") && !l.names("thinking") && !l.quotes("reasoning") {
		return false
	}
	aboutLevel := l.Effort != 0 && (l.names(l.Effort.String()) || l.names("disabled") || listsLevels().MatchString(l.whole))
	if aboutLevel {
		listed := slices.Contains(p.Efforts, l.Effort)
		p.Efforts = slices.DeleteFunc(slices.Clone(p.Efforts), func(e profile.Effort) bool { return e == l.Effort })
		return l.rebuild(listed)
	}
	if !l.refuses() || len(p.Efforts) == 0 && !l.Passthrough {
		return false
	}
	p.Efforts = []profile.Effort{}
	return !l.Passthrough || l.omit("reasoning_effort") && l.omit("reasoning.effort") && l.omit("thinking")
}
