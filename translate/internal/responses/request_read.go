package responses

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/openai"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// vocabulary is what other formats' requests may borrow from this one.
var vocabulary = model.Vocabulary{
	Format: wire.Responses,
	IsPart: model.OfType("input_text", "output_text", "input_image", "input_file"), ReadPart: readPart,
	Turn: model.Shape{Matches: isCommonItem, Read: func(r *model.Reader, v outline.Value) { readItem(r, v) }},
}

func isCommonItem(v outline.Value) bool {
	switch strings.TrimSuffix(v.Get("type").Name(), "_output") {
	case "function_call", "custom_tool_call", "reasoning", "agent_message":
		return true
	}
	return false
}

// ReadRequest fills r from r.Root.
func ReadRequest(r *model.Reader) *model.Error {
	r.Store, r.Compact = r.Operation == wire.Generate, r.Operation == wire.Compact
	for name, v := range r.Root.Members() {
		readField(r, name, v)
	}
	input := r.Root.Get("input")
	switch {
	case input.Kind() == outline.String:
		r.AddText(model.User, input.Text())
	case input.Given():
		readInput(r, input)
	case r.PreviousID == "" && r.Root.Get("conversation").Or(r.Root.Get("prompt")).Empty():
		return model.MissingField(r.Root, "input")
	}
	return nil
}

const (
	triggerType    = "compaction_trigger"
	compactionType = "compaction"
	// Some versions of Codex have this one type for both. With no content, at the input's end, it is the trigger.
	contextCompactionType = "context_compaction"
)

// compactionTypeFor returns the type under which a request's client looks for a compaction in the reply.
func compactionTypeFor(r *model.Request) jsonbuf.Escaped {
	if !r.Compact {
		return compactionType
	}
	var last outline.Value
	for v := range r.Root.Get("input").Elements() {
		last = v
	}
	if last.Get("type").Name() == contextCompactionType {
		return contextCompactionType
	}
	return compactionType
}

// readInput allows for a stored history, in which a trigger has been answered
// by the compaction that follows it.
func readInput(r *model.Reader, input outline.Value) {
	triggered, answered, previous := false, false, ""
	for v := range input.Elements() {
		if !r.IsPart(model.User, v) {
			continue
		}
		kind := readItem(r, v)
		if kind == contextCompactionType && v.Get("encrypted_content").Given() {
			kind = compactionType
		}
		switch kind {
		case triggerType:
			triggered = true
		case compactionType:
			triggered, answered = false, triggered || previous == contextCompactionType
		}
		previous = kind
	}
	if answered {
		r.ForgetCompacted()
	}
	if triggered || previous == contextCompactionType {
		r.Compact = true
		r.Note("input", triggerType)
	}
}

func readField(r *model.Reader, name string, v outline.Value) {
	switch name {
	case "instructions":
		r.AddText(model.System, v.Text())
	case "max_output_tokens":
		r.ReadLimit(v)
	case "tools":
		readTools(r, v, outline.Value{})
	case "store":
		r.Store = r.Store && v.Raw() != "false"
	case "previous_response_id":
		r.PreviousID = v.Name()
	case "text":
		readTextConfig(r, v)
	case "reasoning":
		if r.ReadSwitch(name, v) {
			return
		}
		r.ReadEffort(v.Get("effort"))
		summary := v.Get("summary").Or(v.Get("generate_summary")).Name()
		r.Thought.Shown, r.Thought.Hidden = summary != "" && summary != "none", summary == "none"
		r.Rest(name, v, "effort", "summary", "generate_summary")
	case "include":
		for entry := range v.Elements() {
			if entry.Name() == includeLogprobs {
				r.Logprobs = true
				r.Note(name, includeLogprobs)
			}
		}
	default:
		openai.ReadField(r, name, v)
	}
}

func readTextConfig(r *model.Reader, v outline.Value) {
	if format := v.Get("format"); format.Given() {
		r.Output = model.Output{}
		openai.ReadOutput(r, format)
	}
	if verbosity := v.Get("verbosity"); verbosity.Given() {
		r.Verbosity = r.String(verbosity)
		r.Note("text", "verbosity")
	}
	r.Rest("text", v, "format", "verbosity")
}

func readTools(r *model.Reader, tools, namespace outline.Value) {
	first := len(r.Tools)
	for v := range r.Objects(tools) {
		switch kind := v.Get("type").Name(); {
		case kind == "function" || kind == "":
			readTool(r, model.Function, v, "function")
		case kind == "custom":
			readTool(r, model.Freeform, v, kind)
		case kind == "namespace" && !namespace.Given():
			r.AgentTools = true
			r.Note("tools", kind)
			readTools(r, v.Get("tools"), v)
		case kind == "tool_search" && v.Get("execution").Name() == "client":
			r.Note("tools", kind)
			r.AddTool(openai.ReadTool(r, model.ToolSearch, v))
		case kind == "tool_search":
			r.OtherTool("hosted_tool_search")
		case strings.HasPrefix(kind, "web_search"):
			readWebSearch(r, v)
		default:
			r.OtherTool(kind)
		}
	}
	if !namespace.Given() || len(r.Tools) == first {
		return
	}
	name := r.Required(namespace, "name")
	for i := first; i < len(r.Tools); i++ {
		r.Tools[i].Namespace = name
	}
	// Once flattened, the group has nowhere else to say what it is for.
	if about := namespace.Get("description").Text(); about != "" {
		tool := &r.Tools[first]
		tool.Description = r.Arena.Join(tool.Description, `\n\nAbout the `, tool.Namespace, " tools: ", about)
	}
}

func readTool(r *model.Reader, kind model.ToolKind, v outline.Value, typeName string) {
	details := openai.Details(v, typeName)
	if details != v || !v.Get("type").Given() {
		r.NoteIrregular("tools", typeName)
	}
	r.AddTool(openai.ReadTool(r, kind, details))
}

func readWebSearch(r *model.Reader, v outline.Value) {
	r.Note("tools", "web_search")
	r.Rest("tools", v, "type", "filters", "user_location", "external_web_access")
	r.AddTool(model.Tool{
		Kind: model.WebSearch, Domains: v.Get("filters").Get("allowed_domains"), Location: v.Get("user_location"),
		Closed: v.Get("external_web_access").Raw() == "false" || !v.Get("filters").Get("blocked_domains").Empty(),
	})
}
