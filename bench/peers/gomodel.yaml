# GoModel 0.1.22, built without cgo. Run it with:
#   -peer GoModel=gomodel -peer-config GoModel=bench/peers/gomodel.yaml
# Its access line stays on. Its deepseek provider is one that turns responses into chat.
# This version serves no messages clients, and does not turn chat into responses.
server: {port: "{{.Port}}", body_size_limit: 64M}
cache: {model: {model_list: {url: ""}}}
usage: {enabled: false}
budgets: {enabled: false}
admin: {endpoints_enabled: false, ui_enabled: false}
providers:
  mock:
    type: {{if eq .Format "chat"}}deepseek{{else if eq .Format "messages"}}anthropic{{else}}openai{{end}}
    base_url: {{.Upstream}}/v1
    api_key: sk-bench
