package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"time"
)

// wireCline gives it a data folder of its own. That is the one way to keep an interactive session out of
// Cline's background hub, which would look the provider's address up in the user's settings.
func wireCline(l *Launch) error {
	const id = "openai-compatible"
	p, m := l.proxy, l.proxy.Main
	models := object{}
	for _, m := range p.models() {
		abilities := appendIf(appendIf([]string{"streaming", "tools"}, "images", m.Images), "reasoning", m.Reasoning)
		models[m.Name] = object{
			"id": m.Name, "name": m.Name, "contextWindow": m.windowOrAssumed(), "maxTokens": m.outputLimit(),
			"capabilities": abilities, "supportsVision": m.Images,
		}
	}
	catalogue := object{"version": 1, "providers": object{id: object{"models": models}}}
	if _, err := l.writeObject("settings/models.json", catalogue); err != nil {
		return err
	}
	_, err := l.writeObject("settings/providers.json", object{
		"version": 1, "lastUsedProvider": id,
		"providers": object{id: object{
			"updatedAt": time.Now().UTC().Format(time.RFC3339),
			"settings": object{
				"provider": id, "baseUrl": p.openAIURL(), "apiKey": p.Key,
				"model": m.Name, "contextWindow": m.windowOrAssumed(), "maxTokens": m.outputLimit(),
			},
		}},
	})
	if err != nil {
		return err
	}
	l.env.set("CLINE_SANDBOX", "1")
	l.env.set("CLINE_SANDBOX_DATA_DIR", l.folder)
	return shareClineData(l)
}

// shareClineData leaves the user's history, MCP servers and preferences where Cline keeps them.
func shareClineData(l *Launch) error {
	root := cmp.Or(l.env.get("CLINE_DIR"), filepath.Join(l.env.home(), ".cline"))
	data, err := filepath.Abs(cmp.Or(l.env.get("CLINE_DATA_DIR"), filepath.Join(root, "data")))
	if err != nil {
		return err
	}
	for variable, file := range map[string]string{
		"CLINE_MCP_SETTINGS_PATH": "cline_mcp_settings.json", "CLINE_GLOBAL_SETTINGS_PATH": "global-settings.json",
	} {
		l.env.set(variable, cmp.Or(l.env.get(variable), filepath.Join(data, "settings", file)))
	}
	for _, name := range []string{"db", "sessions", "teams"} {
		if err := os.MkdirAll(filepath.Join(data, name), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(data, name), filepath.Join(l.folder, name)); err != nil {
			return err
		}
	}
	return nil
}
