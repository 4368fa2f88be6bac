package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/triglot-proxy/triglot/translate"
)

func TestClaudeCodeSettingsGoOnTopOfTheUsers(t *testing.T) {
	const own = `{"theme":"dark","apiKeyHelper":"vault","env":{"ANTHROPIC_BASE_URL":"elsewhere"},` +
		`"permissions":{"deny":["Edit"]}}`
	p := serving(Model{Name: "big"})
	p.Small.Name, p.Tiers = "tiny", map[string]string{"opus": "huge", "haiku": "unused"}
	file := save(t, filepath.Join(t.TempDir(), "s.json"), "\ufeff"+own+"\r\n")
	for _, given := range [][]string{{"--settings", file}, {"--settings=" + own}} {
		l := prepare(t, p, append(append([]string{filepath.Join("bin", "Claude.exe")}, given...), "-p", "hi"))
		hasArguments(t, l, "--settings", filepath.Join(l.folder, "settings.json"), "-p", "hi")
		hasValues(t, l.read(t, "settings.json"), map[string]string{
			"theme": "dark", "apiKeyHelper": "", "permissions.deny": `["Edit","WebSearch"]`,
			"env.ANTHROPIC_BASE_URL": testURL, "env.ANTHROPIC_AUTH_TOKEN": testKey, "env.ANTHROPIC_API_KEY": "",
			"env.ANTHROPIC_MODEL": "big", "env.ANTHROPIC_DEFAULT_OPUS_MODEL": "huge",
			"env.ANTHROPIC_DEFAULT_SONNET_MODEL": "big", "env.ANTHROPIC_DEFAULT_HAIKU_MODEL": "tiny",
		})

		// The command that it prints for resuming names a file that has gone.
		l.Close()
		resumed := prepare(t, serving(Model{Search: true}), append([]string{"claude"}, l.args...))
		if settings := resumed.read(t, "settings.json"); strings.Contains(settings, "WebSearch") {
			t.Errorf("a model that searches is not let to: %s", settings)
		}
	}
}

func TestClaudeCodeLosesEveryCloudSwitch(t *testing.T) {
	l := prepare(t, serving(Model{}), []string{"claude"},
		"CLAUDE_CODE_USE_MANTLE=1", "CLAUDE_CODE_USE_NEXT_YEARS_CLOUD=1", "CLAUDE_CODE_USE_POWERSHELL_TOOL=1")
	hasVariables(t, l, map[string]string{
		"CLAUDE_CODE_USE_MANTLE": "", "CLAUDE_CODE_USE_NEXT_YEARS_CLOUD": "", "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1",
		"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1", "ANTHROPIC_API_KEY": "",
	})
}

func TestClaudeCodeCompactsInsideASmallWindow(t *testing.T) {
	const share, output = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
	for window, want := range map[int]map[string]string{
		0:       {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "", share: "", output: ""},
		32_768:  {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000", share: "26", output: "8192"},
		400_000: {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "400000", share: "", output: ""},
	} {
		hasVariables(t, prepare(t, serving(Model{Window: window}), []string{"claude"}), want)
	}
}

func TestCodexGetsAProviderBeforeItsOwnArguments(t *testing.T) {
	hasArguments(t, prepare(t, serving(Model{Name: `7"b`, Window: 65536}), []string{"codex", "exec", "task"}),
		"-c", `model_provider="triglot"`,
		"-c", `model_providers.triglot={name="triglot",base_url="`+testURL+
			`/v1",env_key="OPENAI_API_KEY",wire_api="responses"}`,
		"-c", `model="7\"b"`, "-c", "model_context_window=65536",
		"-c", "features.view_image=false", "-c", `web_search="disabled"`, "exec", "task")
}

func TestCodexsCatalogueMakesRoomForALargeWindow(t *testing.T) {
	const bundled = `{"models":[{"slug":"new","tool_mode":"code_mode_only","max_context_window":9},` +
		`{"slug":"old","base_instructions":"Be brief.","max_context_window":9}]}`
	hasValues(t, codexCatalogue(bundled, Model{Name: "new", Window: 1e6}).json, map[string]string{
		"models.#.max_context_window": "[1000000,9]", "models.0.tool_mode": "code_mode_only",
	})
	hasValues(t, codexCatalogue(bundled, Model{Name: "q3.5", Window: 1e6}).json, map[string]string{
		"models.#.max_context_window": "[9,9,1000000]", "models.2.slug": "q3.5",
		"models.2.base_instructions": "Be brief.",
	})
}

func TestOpenCodeKnowsOnlyTheProxyAndWhatEachModelTakes(t *testing.T) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	p := serving(Model{Name: "org/q3.5", Format: translate.Messages, Window: 32768})
	p.Small, p.Others = Model{Name: "tiny"}, []Model{{Name: "eye", Images: true, MaxOutput: 4096}}
	l := prepare(t, p, []string{"opencode"}, variable+`={"share":"disabled", /* mine */}`)
	hasValues(t, l.env.get(variable), map[string]string{
		"share": "disabled", "enabled_providers": `["triglot"]`, "model": "triglot/org/q3.5",
		"small_model":              "triglot/tiny",
		"provider.triglot.npm":     "@ai-sdk/anthropic",
		"provider.triglot.options": `{"apiKey":"` + testKey + `","baseURL":"` + testURL + `/v1"}`,
		// With its usual output limit, it would compact on every turn.
		`provider.triglot.models.org/q3\.5.limit`: `{"context":32768,"output":8192}`,

		`provider.triglot.models.org/q3\.5.modalities.input`: `["text"]`,
		"provider.triglot.models.eye.modalities.input":       `["text","image"]`,
		"provider.triglot.models.eye.limit.output":           "4096",
	})
}

func TestQwenCodeKeepsTheAdministratorsSettings(t *testing.T) {
	system := save(t, filepath.Join(t.TempDir(), "settings.json"),
		"// policy\n"+`{"tools":{"sandbox":true},"modelProviders":{"gemini":[{"id":"m"}]}}`)
	l := prepare(t, serving(Model{Name: "m", Window: 40_000}), []string{"qwen", "-p", "hi"},
		"QWEN_CODE_SYSTEM_SETTINGS_PATH="+system)
	hasArguments(t, l, "--auth-type", "openai", "--model", "m", "-p", "hi")
	hasVariables(t, l, map[string]string{
		"QWEN_CODE_SYSTEM_SETTINGS_PATH": filepath.Join(l.folder, "settings.json"),
		"QWEN_CODE_MAX_OUTPUT_TOKENS":    "10000",
		"QWEN_CODE_SYSTEM_DEFAULTS_PATH": filepath.Join(filepath.Dir(system), "system-defaults.json"),
	})
	hasValues(t, l.read(t, "settings.json"), map[string]string{
		"tools.sandbox": "true", "modelProviders.@keys": `["openai"]`,
		"modelProviders.openai.0.baseUrl": testURL + "/v1",
		"modelProviders.openai.0.generationConfig": `{"contextWindowSize":40000,` +
			`"modalities":{"image":false,"pdf":false}}`,
	})
}

func TestCopilotLosesItsOwnProvider(t *testing.T) {
	l := prepare(t, serving(Model{Name: "m", Window: 40_000, Format: translate.Messages}), []string{"copilot"},
		"COPILOT_PROVIDER_BEARER_TOKEN=x", "COPILOT_PROVIDER_TYPE=azure")
	hasVariables(t, l, map[string]string{
		"COPILOT_PROVIDER_BEARER_TOKEN": "", "COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_BASE_URL": testURL,
		"COPILOT_PROVIDER_API_KEY": testKey, "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "30000",
		"COPILOT_MODEL": "m", "COPILOT_OFFLINE": "true",
	})
}

func TestPiGetsAModelsNameAsText(t *testing.T) {
	const name = `m"); process.exit(1); ("`
	l := prepare(t, serving(Model{Name: name, Images: true}), []string{"pi", "-p", "hi"})
	hasArguments(t, l, "-p", "hi", "--extension", filepath.Join(l.folder, "triglot.js"),
		"--provider", "triglot", "--model", name, "--models", "triglot/**")
	_, settings, _ := strings.Cut(l.read(t, "triglot.js"), `pi.registerProvider("triglot", `)
	hasValues(t, settings, map[string]string{
		"apiKey": testKey, "models.0.id": name, "models.0.baseUrl": testURL + "/v1",
		"models.0.input": `["text","image"]`,
	})
	hasVariables(t, l, map[string]string{"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""})
}

func TestClinesHistoryOutlivesTheRun(t *testing.T) {
	home := t.TempDir()
	l := prepare(t, serving(Model{Name: "m", Window: 40_000}), []string{"cline"}, "HOME="+home)
	hasVariables(t, l, map[string]string{"CLINE_SANDBOX": "1", "CLINE_SANDBOX_DATA_DIR": l.folder})
	hasValues(t, l.read(t, "settings/providers.json"), map[string]string{
		"lastUsedProvider": "openai-compatible", "providers.openai-compatible.settings.baseUrl": testURL + "/v1",
	})
	hasValues(t, l.read(t, "settings/models.json"), map[string]string{"providers.*.models.m.contextWindow": "40000"})
	save(t, filepath.Join(l.folder, "sessions", "one"), "hello")
	l.Close()
	if _, err := os.Stat(filepath.Join(home, ".cline", "data", "sessions", "one")); err != nil {
		t.Error(err)
	}
}

func TestContinueKeepsAllButTheUsersModels(t *testing.T) {
	home := t.TempDir()
	save(t, filepath.Join(home, ".continue", "config.yaml"),
		"name: mine\r\nrules: [Be brief]\r\nmodels: [{uses: anthropic/claude}]\r\n")
	l := prepare(t, serving(Model{Name: "m: 7b"}), []string{"cn", "-p", "hi"}, "HOME="+home)
	hasArguments(t, l, "--config", filepath.Join(l.folder, "config.yaml"), "-p", "hi")
	hasVariables(t, l, map[string]string{"ANTHROPIC_API_KEY": ""})
	var got struct {
		Rules  []string
		Models []struct {
			Model string
			Base  string `yaml:"apiBase"`
		}
	}
	err := yaml.Unmarshal([]byte(l.read(t, "config.yaml")), &got)
	if err != nil || len(got.Rules) != 1 || len(got.Models) != 1 ||
		got.Models[0].Model != "m: 7b" || got.Models[0].Base != testURL+"/v1" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestCrushHasEveryOtherProviderTurnedOff(t *testing.T) {
	home := t.TempDir()
	save(t, filepath.Join(home, ".config", "crush", "crush.json"), `{"providers":{"mine":{}}}`)
	save(t, filepath.Join(home, "project", ".crush.json"), `{"providers":{"the.teams":{}}}`)
	t.Chdir(filepath.Dir(save(t, filepath.Join(home, "project", "src", "main.go"), "")))
	l := prepare(t, serving(Model{Name: "m"}), []string{"crush"}, "HOME="+home)
	hasVariables(t, l, map[string]string{"CRUSH_GLOBAL_DATA": l.folder, "ANTHROPIC_API_KEY": ""})
	hasValues(t, l.read(t, "crush.json"), map[string]string{
		"providers.mine.disable": "true", `providers.the\.teams.disable`: "true",
		"options.disable_default_providers": "true", "providers.triglot.base_url": testURL + "/v1",
		"models.small": `{"model":"m","provider":"triglot"}`,
	})
}
