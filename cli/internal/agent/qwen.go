package agent

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strconv"
)

// qwenSystemSettings is where an administrator's settings are, other than on Linux.
var qwenSystemSettings = map[string]string{
	"darwin":  "/Library/Application Support/QwenCode/settings.json",
	"windows": `C:\ProgramData\qwen-code\settings.json`,
}

// wireQwenCode uses the system's settings, which beat a user's and a project's. Variables and options would
// not do: a provider that the user has saved for a model of the same name beats both.
func wireQwenCode(l *Launch) error {
	const settingsPath, defaultsPath = "QWEN_CODE_SYSTEM_SETTINGS_PATH", "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	p := l.proxy
	var models []object
	for _, m := range p.models() {
		generation := object{"modalities": object{"image": m.Images, "pdf": m.Files}}
		if m.Window > 0 {
			generation["contextWindowSize"] = m.Window
		}
		models = append(models, object{
			"id": m.Name, "baseUrl": p.openAIURL(), "envKey": "OPENAI_API_KEY", "generationConfig": generation,
		})
	}

	// The administrator's own settings and defaults stay in force.
	system := cmp.Or(l.env.get(settingsPath), qwenSystemSettings[runtime.GOOS], "/etc/qwen-code/settings.json")
	defaults := filepath.Join(filepath.Dir(system), "system-defaults.json")
	l.env.set(defaultsPath, cmp.Or(l.env.get(defaultsPath), defaults))
	settings := readDocument(system)
	settings.set("modelProviders", object{"openai": models})
	settings.set("fastModel", p.Small.Name)
	path, err := l.writeDocument("settings.json", settings)
	l.env.set(settingsPath, path)
	if limit := p.Main.outputLimit(); limit < usualOutputLimit {
		l.env.set("QWEN_CODE_MAX_OUTPUT_TOKENS", strconv.Itoa(limit))
	}
	l.args.prepend("--auth-type", "openai", "--model", p.Main.Name)
	return err
}
