# An example for `triglot --config config.yaml`. As it stands, it serves a local
# Ollama in all three formats. docs/configuration.md describes every key.
#
# ${NAME} in a value is taken from the environment. Paths are relative to this
# file. The file is read again when it changes, and on SIGHUP.

listen: 127.0.0.1:8484             # or [::1]:8484, or unix:/run/triglot/triglot.sock
# admin_listen: 0.0.0.0:9484       # /healthz, /readyz and /metrics, with no key
# tls: {cert_file: tls.crt, key_file: tls.key}

# keys: ["${APP_KEY}"]             # clients must then send one of these
# keys_file: client-keys.txt       # or these, one a line
# store: triglot.db                # for `triglot keys`, balances and lasting history
# store_prompts: false             # but keep the history in memory
# record: traffic                  # save each request here, prompts and replies included
# strict: true                     # refuse a request rather than drop a part of it

upstreams:
  local:
    url: ollama                    # a preset, or a base URL as its vendor documents it

  # claude:
  #   url: anthropic
  #   api_key: ${ANTHROPIC_API_KEY}          # or api_key_file

  # gpu:
  #   url: https://gpu.internal:8000/v1
  #   format: chat                           # chat, messages or responses
  #   dialect: vllm                          # the server's quirks
  #   ca_file: internal-ca.pem
  #   headers: {X-Team: search}
  #   body: {chat_template_kwargs: {enable_thinking: false}}
  #   profile: {images: false}

# With one upstream and no models, any model name passes through.
# models:
#   smart:                                   # the published id
#     aliases: [gpt-4o, "claude-*"]
#     targets:                               # tried in order
#       - {upstream: claude, model: claude-opus-5}
#       - {upstream: gpu, model: qwen3, price: {input: 0.2, output: 0.6}}
#     price: {input: 5, cached_input: 0.5, output: 25}   # per million tokens
#     context_window: 200000
#     default_output: 8192                   # for a request that sets no limit
#     max_output: 64000                      # a higher limit is lowered to this

# The rest are shown at their defaults.

limits:
  body: 64MiB                      # a request, after decompression
  buffered: 256MiB                 # what all requests, streams and replies hold at once
  open_requests: 10000

timeouts:
  connect: 10s
  idle: 10m                        # an upstream that says nothing
  first_event: 5m                  # a stream's wait for it, before the next target is tried
  keep_alive: 15s                  # the longest that a stream is silent to its client
  drain: 25s                       # for open requests after SIGTERM

log:
  level: info
  format: auto                     # text on a terminal, JSON elsewhere
