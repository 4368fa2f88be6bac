package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// codexWindowCap is the most that Codex lets a model have that is not in its catalogue.
const codexWindowCap = 272_000

// wireCodex declares a provider, since the built-in one takes its address
// from no variable, and would send a saved login.
func wireCodex(l *Launch) error {
	var args []string
	set := func(key, value string) { args = append(args, "-c", key+"="+value) }
	p, m := l.proxy, l.proxy.Main
	set("model_provider", tomlString(provider))
	set("model_providers."+provider,
		fmt.Sprintf(`{name=%q,base_url=%q,env_key="OPENAI_API_KEY",wire_api="responses"}`, provider, p.openAIURL()))
	if m.Name != "" {
		set("model", tomlString(m.Name))
	}
	if p.Small.Name != "" {
		set("memories.extract_model", tomlString(p.Small.Name))
	}
	if m.Window > 0 {
		set("model_context_window", strconv.Itoa(m.Window))
	}
	if !m.Images {
		set("features.view_image", "false")
	}
	if !m.Search {
		set("web_search", `"disabled"`)
	}
	if m.Window > codexWindowCap && m.Name != "" {
		list := exec.Command(l.program, "debug", "models", "--bundled")
		list.Env = l.env
		// A Codex that cannot print its catalogue keeps its cap, and only compacts sooner.
		if bundled, err := list.Output(); err == nil {
			path, err := l.writeDocument("models.json", codexCatalogue(string(bundled), m))
			if err != nil {
				return err
			}
			set("model_catalog_json", tomlString(path))
		}
	}
	l.args.prepend(args...)
	return nil
}

// codexCatalogue returns Codex's own catalogue with room for m's window. A model that it lacks is entered as
// a copy of one with plain tools, since an entry must hold the agent's instructions.
func codexCatalogue(bundled string, m Model) *document {
	entries := gjson.Get(bundled, "models").Array()
	catalogue := parseDocument("its catalogue of models", bundled)
	i := slices.IndexFunc(entries, func(e gjson.Result) bool { return e.Get("slug").Str == m.Name })
	if i < 0 {
		if len(entries) == 0 {
			return &document{err: errors.New("its catalogue of models is empty")}
		}
		plain := max(0, slices.IndexFunc(entries, func(e gjson.Result) bool { return e.Get("tool_mode").Str == "" }))
		i = len(entries)
		catalogue.set("models.-1", json.RawMessage(entries[plain].Raw))
		for key, value := range (object{
			"slug": m.Name, "display_name": m.Name, "description": nil, "upgrade": nil, "tool_mode": nil,
			"supports_search_tool": false, "support_verbosity": false, "use_responses_lite": false,
		}) {
			catalogue.set(fmt.Sprintf("models.%d.%s", i, key), value)
		}
	}
	catalogue.set(fmt.Sprintf("models.%d.max_context_window", i), m.Window)
	return catalogue
}

func tomlString(text string) string {
	quoted, _ := json.Marshal(text) // cannot fail, and TOML reads JSON's escapes
	return string(quoted)
}
