package discover

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/modellist"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Ollama is that server's dialect.
const Ollama = "ollama"

// ownedByOllama: it gives the namespace of NAMESPACE/MODEL:TAG as the owner. Servers that mimic its API do not.
func ownedByOllama(e modellist.Entry) bool {
	return e.Owner == "library" || e.Owner == Ollama ||
		e.Owner != "" && strings.Contains(e.ID, e.Owner+"/") && strings.Contains(e.ID, ":")
}

func surveyOllama(q *questioner, _ []modellist.Entry) (models []Model, is bool) {
	get := q.getOptional
	if q.server.Dialect == Ollama {
		get = q.get
	}
	tags := get("/api/tags").Get("models")
	if !tags.IsArray() {
		return nil, false
	}
	windows := map[string]int{}
	for _, running := range q.getOptional("/api/ps").Get("models").Array() {
		windows[running.Get("name").Str] = count(running.Get("context_length"))
	}
	for _, tag := range tags.Array() {
		name := tag.Get("name").Str
		window, running := windows[name]
		embeds := among(tag.Get("capabilities"), "embedding") == Has
		if !embeds && !strings.Contains(tag.Get("details.family").Str, "bert") {
			models = append(models, Model{name, running, Facts{ContextWindow: window}})
		}
	}
	return models, true
}

func describeOllama(q *questioner, s *Survey, model string, before Facts) Facts {
	body := append(gjson.AppendJSONString([]byte(`{"model":`), model), '}')
	shown := q.ask(Question{Path: "/api/show", FromRoot: true, Body: body})
	listed, found := findTagged(s, model)
	if !shown.IsObject() {
		return Facts{Missing: q.status == http.StatusNotFound && !found}
	}
	abilities, named := shown.Get("capabilities"), parameter(shown.Get("parameters").Str, "num_ctx")
	architecture := shown.Get(`model_info.general\.architecture`).Str
	trained := count(shown.Get("model_info." + gjson.Escape(architecture+".context_length")))
	facts := Facts{
		ContextWindow: cmp.Or(named, listed.facts.ContextWindow),
		Images:        among(abilities, "vision"), Tools: among(abilities, "tools"),
		Reasoning: among(abilities, "thinking"),
	}
	facts.ReasonsUnasked = facts.Reasoning == Has

	// Any change reloads the model, so a larger window that it has, or has had, stays.
	facts.WindowToAsk = cmp.Or(named, max(profile.AgentWindow, listed.facts.ContextWindow, before.WindowToAsk))
	if trained > 0 {
		facts.WindowToAsk = min(facts.WindowToAsk, trained)
	}
	inCloud := q.server.Hosted || shown.Get("remote_host").Exists() ||
		strings.HasSuffix(model, ":cloud") || strings.HasSuffix(model, "-cloud")
	if inCloud { // where every model has its whole window
		facts.ContextWindow, facts.WindowToAsk = trained, trained
	}
	return facts
}

// findTagged finds a model as Ollama does: in any letter case, and with the tag "latest" implied.
func findTagged(s *Survey, name string) (Model, bool) {
	for _, m := range s.Models {
		if strings.EqualFold(m.ID, name) || strings.EqualFold(m.ID, name+":latest") {
			return m, true
		}
	}
	return Model{}, false
}

// parameter reads a number from a Modelfile's parameters, which come one a line.
func parameter(lines, name string) int {
	for line := range strings.Lines(lines) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == name {
			value, _ := strconv.ParseFloat(words[1], 64) // a large one has an exponent
			return int(max(value, 0))
		}
	}
	return 0
}

// SignedByOllama reports whether the start of a reply is from Ollama's compatible endpoint.
func SignedByOllama(reply []byte) bool {
	const head = 512
	return bytes.Contains(reply[:min(len(reply), head)], []byte(`"fp_ollama"`))
}
