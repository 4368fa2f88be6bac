package discover

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/modellist"
)

// LlamaCpp is the dialect of llama.cpp's server.
const LlamaCpp = "llamacpp"

// A kind is a program that serves models, and that says more than a list of them.
type kind struct {
	dialect string
	port    string // its default
	// owns reports whether the program would list a model so.
	owns func(modellist.Entry) bool
	// survey gives the models, and reports whether the server has shown itself to be of this kind.
	survey func(q *questioner, listed []modellist.Entry) ([]Model, bool)
	// describe gives the facts of one model.
	describe func(q *questioner, s *Survey, model string, before Facts) Facts
}

var kinds = []*kind{
	{Ollama, "11434", ownedByOllama, surveyOllama, describeOllama},
	{LlamaCpp, "8080", ownedBy(LlamaCpp), surveyLlamaCpp, describeAnyName},
	{"lmstudio", "1234", ownedBy("organization_owner"), surveyLMStudio, describeListed},
	{"vllm", "8000", ownedBy("vllm"), surveyVLLM, describeExactName},
	{"sglang", "30000", ownedBy("sglang"), surveySGLang, describeAnyName},
}

// IsUsualPort reports whether one of the kinds listens on a port by default.
func IsUsualPort(port string) bool {
	return slices.ContainsFunc(kinds, func(k *kind) bool { return k.port == port })
}

func ownedBy(owner string) func(modellist.Entry) bool {
	return func(e modellist.Entry) bool { return e.Owner == owner }
}

// identify tries the kinds that the server could be. With no list of models, or one that another owns, it is none.
func identify(q *questioner) *Survey {
	var list gjson.Result
	if q.server.Dialect != Ollama { // whose list says nothing
		list = q.ask(Question{Path: "/models", Query: q.server.ListQuery})
	}
	listed, _ := modellist.Read([]byte(list.Raw))
	unclaimed := list.Get("data").Exists() &&
		!slices.ContainsFunc(listed, func(e modellist.Entry) bool { return e.Owner != "" })
	for _, k := range kinds {
		possible := q.server.Dialect == "" && (unclaimed || slices.ContainsFunc(listed, k.owns))
		if !possible && q.server.Dialect != k.dialect {
			continue
		}
		if models, is := k.survey(q, listed); is {
			return &Survey{Dialect: k.dialect, Models: models, kind: k}
		}
	}
	return &Survey{Models: readList(listed)}
}

// readList reads what the lists of OpenRouter, Anthropic and Mistral say, and any in their manner.
func readList(listed []modellist.Entry) (models []Model) {
	for _, e := range listed {
		parameters := e.Get("supported_parameters")
		models = append(models, Model{ID: e.ID, facts: Facts{
			ContextWindow: e.ContextWindow, MaxOutput: e.MaxOutput,
			Images: cmp.Or(among(e.Get("architecture.input_modalities"), "image"),
				flag(e.Get("capabilities.image_input.supported")), flag(e.Get("capabilities.vision"))),
			Tools: cmp.Or(among(parameters, "tools"), flag(e.Get("capabilities.function_calling"))),
			Reasoning: cmp.Or(among(parameters, "reasoning", "reasoning_effort"),
				flag(e.Get("capabilities.thinking.supported"))),
		}})
	}
	return models
}

func describeListed(_ *questioner, s *Survey, model string, _ Facts) Facts {
	listed, _ := s.find(model)
	return listed.facts
}

// describeExactName is for a server that serves only the names that it lists.
func describeExactName(_ *questioner, s *Survey, model string, _ Facts) Facts {
	listed, found := s.find(model)
	listed.facts.Missing = !found
	return listed.facts
}

// describeAnyName is for a server that, if it has one model, serves it under any name.
func describeAnyName(q *questioner, s *Survey, model string, before Facts) Facts {
	if len(s.Models) == 1 {
		return s.Models[0].facts
	}
	return describeListed(q, s, model, before)
}

func loaded(models []Model) []Model {
	for i := range models {
		models[i].Loaded = true
	}
	return models
}

// surveyVLLM has only the list to go by. An adapter is listed with no window, and has its parent's.
func surveyVLLM(_ *questioner, listed []modellist.Entry) ([]Model, bool) {
	models := loaded(readList(listed))
	for i, e := range listed {
		if parent := modellist.Index(listed, e.Get("parent").Str); parent >= 0 {
			models[i].facts.ContextWindow = cmp.Or(e.ContextWindow, listed[parent].ContextWindow)
		}
	}
	return models, slices.ContainsFunc(listed, ownedBy("vllm"))
}

func surveySGLang(q *questioner, listed []modellist.Entry) ([]Model, bool) {
	if !slices.ContainsFunc(listed, ownedBy("sglang")) {
		return nil, false
	}
	info := q.getOptional("/model_info")
	if !info.IsObject() {
		info = q.getOptional("/get_model_info") // its earlier name
	}
	models := loaded(readList(listed))
	for i := range models {
		models[i].facts.Images = flag(info.Get("has_image_understanding"))
	}
	return models, true
}

// surveyLlamaCpp reads /props. As a router of several models it describes none of them there.
func surveyLlamaCpp(q *questioner, listed []modellist.Entry) ([]Model, bool) {
	props, models := q.getOptional("/props"), readList(listed)
	settings := props.Get("default_generation_settings")
	if !settings.Exists() && !slices.ContainsFunc(listed, ownedBy(LlamaCpp)) {
		return nil, false
	}
	if len(models) == 0 {
		models = []Model{{ID: cmp.Or(props.Get("model_alias").Str, "default")}}
	}
	for i, e := range listed {
		models[i].Loaded = e.Get("status.value").Str == "loaded"
	}
	if window := count(settings.Get("n_ctx")); window > 0 { // of one slot
		models[0].Loaded = true
		models[0].facts = Facts{
			ContextWindow: window, Images: flag(props.Get("modalities.vision")),
			Tools: flag(props.Get("chat_template_caps.supports_tools")),
		}
		if models[0].facts.Tools == Has {
			models[0].facts.UserAfterTool = takesUserAfterTool(q, props.Get("chat_template").Str)
		}
	}
	return models, true
}

// surveyLMStudio knows a window only for a loaded model, since loading chooses it. It says
// nothing of tools, which LM Studio describes in the prompt to a model that was not trained for them.
func surveyLMStudio(q *questioner, _ []modellist.Entry) (models []Model, is bool) {
	if list := q.getOptional("/api/v1/models").Get("models"); list.Get("0.key").Exists() {
		for _, m := range list.Get(`#(type=="llm")#`).Array() {
			instance := m.Get("loaded_instances.0")
			models = append(models, Model{m.Get("key").Str, instance.Exists(), Facts{
				ContextWindow: count(instance.Get("config.context_length")), Images: flag(m.Get("capabilities.vision")),
			}})
		}
		return models, true
	}
	list := q.getOptional("/api/v0/models").Get("data") // before version 0.4
	for _, m := range list.Get(`#(type!="embeddings")#`).Array() {
		facts := Facts{ContextWindow: count(m.Get("loaded_context_length")), Images: Lacks}
		if m.Get("type").Str == "vlm" {
			facts.Images = Has
		}
		models = append(models, Model{m.Get("id").Str, m.Get("state").Str == "loaded", facts})
	}
	return models, list.Get("0.state").Exists()
}
