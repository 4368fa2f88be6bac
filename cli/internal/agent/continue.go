package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// wireContinue gives it a copy of the user's configuration in which only the models differ.
func wireContinue(l *Launch) error {
	p, given := l.proxy, l.args.take("--config")
	folder := cmp.Or(l.env.get("CONTINUE_GLOBAL_DIR"), filepath.Join(l.env.home(), ".continue"))
	own := cmp.Or(given, filepath.Join(folder, "config.yaml"))
	text, err := os.ReadFile(own)
	if err != nil && (given != "" || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	settings := object{"name": provider, "version": "1.0.0", "schema": "v1"}
	if err := yaml.Unmarshal(text, settings); err != nil {
		return fmt.Errorf("%s: %w", own, err)
	}

	var models []object
	for _, m := range p.models() {
		limits := object{"maxTokens": m.outputLimit()}
		if m.Window > 0 {
			limits["contextLength"] = m.Window
		}
		models = append(models, object{
			"name": m.Name, "model": m.Name, "provider": "openai", "apiBase": p.openAIURL(), "apiKey": p.Key,
			"roles":        []string{"chat", "edit", "apply"},
			"capabilities": appendIf([]string{"tool_use"}, "image_input", m.Images),

			"defaultCompletionOptions": limits,
		})
	}
	settings["models"] = models
	text, err = yaml.Marshal(settings)
	if err != nil {
		return err
	}
	path, err := l.write("config.yaml", string(text))
	l.env.removeSDKKeys() // it would also write Anthropic's into the user's file
	l.args.prepend("--config", path)
	return err
}
