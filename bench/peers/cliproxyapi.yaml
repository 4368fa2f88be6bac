# CLIProxyAPI 7.2.140, built without cgo. One version check has no setting, so the build empties its URL:
#   -ldflags '-X github.com/router-for-me/CLIProxyAPI/v7/internal/misc.antigravityHubLatestManifestURL='
# Run it with:
#   -peer 'CLIProxyAPI=cliproxyapi -local-model -config {{.Config}}'
#   -peer-config CLIProxyAPI=bench/peers/cliproxyapi.yaml
# Its access line stays on. commercial-mode removes its request-capturing middleware.
# -local-model and disable-control-panel stop its downloads.
host: 127.0.0.1
port: {{.Port}}
auth-dir: auth
api-keys: [sk-bench]
commercial-mode: true
disable-claude-cloak-mode: true
disable-image-generation: true
remote-management: {disable-control-panel: true}
{{if eq .Format "chat"}}
openai-compatibility:
  - name: mock
    base-url: "{{.Upstream}}/v1"
    api-key-entries: [{api-key: sk-bench}]
    models: [{name: {{.Model}}, alias: {{.Model}}}]
{{else if eq .Format "messages"}}
claude-api-key:
  - {base-url: "{{.Upstream}}", api-key: sk-bench, models: [{name: {{.Model}}, alias: {{.Model}}}]}
{{else}}
codex-api-key:
  - {base-url: "{{.Upstream}}/v1", api-key: sk-bench, models: [{name: {{.Model}}, alias: {{.Model}}}]}
{{end}}
