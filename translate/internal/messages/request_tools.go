package messages

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// clientTools are the tools that the client runs but whose schemas only Claude
// knows, described for other models.
var clientTools = map[string]model.Tool{
	"bash": {
		Description: "Run a command in a persistent bash session, or restart the session.",
		RawSchema:   `{"type":"object","properties":{"command":{"type":"string"},"restart":{"type":"boolean"}}}`,
	},
	"text_editor": {
		Description: "View a file or a directory, create a file, " +
			"replace the one occurrence of old_str in a file, or insert text after a line.",
		RawSchema: `{"type":"object","properties":{"command":{"type":"string",` +
			`"enum":["view","create","str_replace","insert"]},` +
			fileProperties + `},"required":["command","path"]}`,
	},
	"memory": {
		Description: "Keep notes between conversations, as files under /memories. Look there before you start a task.",
		RawSchema: `{"type":"object","properties":{"command":{"type":"string",` +
			`"enum":["view","create","str_replace","insert","delete","rename"]},` +
			fileProperties + `,"old_path":{"type":"string"},"new_path":{"type":"string"}},"required":["command"]}`,
	},
}

const fileProperties = `"path":{"type":"string"},"view_range":{"type":"array","items":{"type":"integer"}},` +
	`"file_text":{"type":"string"},"old_str":{"type":"string"},"new_str":{"type":"string"},` +
	`"insert_line":{"type":"integer"},"insert_text":{"type":"string"}`

// undated turns "web_search_20250305" into "web_search".
func undated(kind string) string {
	if i := strings.LastIndex(kind, "_20"); i > 0 {
		return kind[:i]
	}
	return kind
}

func readTool(r *model.Reader, v outline.Value) {
	var tool model.Tool
	switch kind := undated(v.Get("type").Name()); {
	case kind == "" || kind == "custom":
	case kind == "web_search":
		tool.Kind = model.WebSearch
		r.Note("tools", kind)
	case clientTools[kind].RawSchema != "":
		tool = clientTools[kind]
		r.Note("tools", kind)
	default:
		if !r.ReadForeignTool(v) {
			r.OtherTool(kind)
		}
		return
	}
	for name, member := range v.Members() {
		readToolField(r, &tool, name, member)
	}
	if tool.Name == "" {
		r.Required(v, "name")
	}
	r.AddTool(tool)
}

func readToolField(r *model.Reader, tool *model.Tool, name string, v outline.Value) {
	switch name {
	case "type":
	case "cache_control":
		tool.Cache = r.ReadCache(v)
	case "allowed_domains":
		tool.Domains = v
	case "blocked_domains":
		tool.Closed = !v.Empty()
	case "user_location":
		tool.Location = v
	default:
		r.ReadToolField(tool, name, v)
		if tool.Strict == model.Strict {
			tool.Strict = model.StrictIfAble
		}
	}
}
