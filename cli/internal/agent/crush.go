package agent

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// wireCrush stands in for the file in which Crush keeps what the user picked, which it merges over their own.
func wireCrush(l *Launch) error {
	p := l.proxy
	var models []object
	for _, m := range p.models() {
		models = append(models, object{
			"id": m.Name, "name": m.Name, "context_window": m.windowOrAssumed(), "default_max_tokens": m.outputLimit(),
			"can_reason": m.Reasoning, "supports_attachments": m.Images,
		})
	}
	// A project's file comes last, and could choose any provider that is left on.
	providers := object{}
	for _, path := range crushFiles(l.env) {
		for name := range gjson.Get(readDocument(path).json, "providers").ForEach { // Crush reports a broken file
			providers[name.Str] = object{"disable": true}
		}
	}
	providers[provider] = object{"type": "openai-compat", "base_url": p.openAIURL(), "api_key": p.Key, "models": models}
	_, err := l.writeObject("crush.json", object{
		"providers": providers,
		"options":   object{"disable_default_providers": true},
		"models": object{
			"large": object{"provider": provider, "model": p.Main.Name},
			"small": object{"provider": provider, "model": p.small().Name},
		},
	})
	l.env.set("CRUSH_GLOBAL_DATA", l.folder)
	l.env.set("CRUSH_DISABLE_DEFAULT_PROVIDERS", "1") // beats a project's file
	l.env.set("CRUSH_CLIENT_SERVER", "")              // a running server has its own providers
	l.env.removeSDKKeys()
	return err
}

// crushFiles returns where Crush may find a provider: in the user's file, and from the working folder upwards.
func crushFiles(env environment) []string {
	settings := cmp.Or(env.get("XDG_CONFIG_HOME"), filepath.Join(env.home(), ".config"))
	own := cmp.Or(env.get("CRUSH_GLOBAL_CONFIG"), filepath.Join(settings, "crush"))
	files := []string{filepath.Join(own, "crush.json")}
	folder, _ := os.Getwd() // without one, "" stands for it
	for previous := "/."; folder != previous; previous, folder = folder, filepath.Dir(folder) {
		for _, name := range []string{"crush.json", ".crush.json", ".crush/crush.json"} {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}
