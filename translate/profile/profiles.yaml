# What models and servers take. A profile is `defaults`, then the server's entry
# in `dialects`, then each rule in `models` that matches, in order.

# An unknown model on an unknown server.
defaults:
  key_header: ""               # where the key goes, if not in the format's usual header
  pass_through: true           # a request in the server's own format is passed on, not rebuilt
  stream_only: false           # cannot answer whole, so its stream is gathered
  stream_usage: true           # chat: takes stream_options.include_usage
  stores_responses: false      # responses: resolves previous_response_id itself
  threads: false               # messages: holds the history of a `thread`
  counts_tokens: true          # worth asking its counting endpoint, where the format has one
  compacts: false              # responses: has /responses/compact and compaction_trigger
  auto_cache: true             # messages: add cache breakpoints when the client set none
  caches_on_request: false     # chat: caches nothing without a top-level cache_control

  # limit_field: max_tokens    # chat: or max_completion_tokens
  max_output: 0                # a higher limit is lowered to this; 0 is unknown
  default_output: 0            # sent when a limit is needed and none was given; 0 is 4096 or 32000
  context_window: 0            # shown in model lists; 0 is unknown

  openai_fields: false         # chat: takes prompt_cache_key, safety_identifier, verbosity, service_tier
  omit: []                     # parameters that are never sent; nested ones with dots
  rename: {}                   # parameters that go by another name
  top_k: false                 # chat, responses: takes top_k
  sampling: always             # or without_reasoning, never

  developer_role: false        # takes role "developer"
  late_system: false           # takes system messages after the first turn
  user_after_tool: true        # chat: takes a user message straight after a tool message
  prefill: format              # or none, implicit, prefix, partial, continue_final_message

  images: true
  files: true                  # PDFs
  remote_media: true           # fetches URLs

  agent_tools: false           # takes freeform tools, namespaces and tool search
  web_search: true             # messages, responses: has a hosted web search
  forced_tools: true           # obeys tool_choice "required"
  named_tool_choice: true      # obeys a tool_choice that names a tool
  forced_with_reasoning: true  # can be forced while it reasons
  tools_with_reasoning: true   # chat: takes tools while it reasons
  short_call_ids: false        # call ids are exactly nine letters and digits

  json_schema: true            # takes an output schema
  json_with_tools: true        # takes a JSON output format beside tools
  narrow_schemas: false        # messages: enforced schemas must be closed and have no bounds
  explicit_schemas: false      # a tool's schema needs `properties` at its root and `items` in each array

  reasons: false               # reasons when not asked to
  efforts: [none, low, medium, high]  # empty: cannot reason. Without none: cannot stop
  thinking: budget             # messages: or adaptive
  reasoning_control: reasoning_effort  # chat: or thinking, reasoning
  reasoning_field: reasoning_content   # chat: or reasoning, thinking_part, none
  reasoning_required: false    # chat: every assistant turn needs that field
  usage_omits_reasoning: false # chat: reasoning shows only in total_tokens
  thought_signatures: false    # chat: tool calls need Gemini's signature
  checks_signatures: false     # messages: refuses thinking that has no signature
  replay_reasoning: true       # hand signed reasoning back

dialects:
  anthropic:
    threads: true
    late_system: true
    narrow_schemas: true
    checks_signatures: true
    thinking: adaptive
  openai: &openai
    limit_field: max_completion_tokens
    stores_responses: true
    compacts: true
    openai_fields: true
    developer_role: true
    late_system: true
    agent_tools: true
    explicit_schemas: true
    reasoning_field: none
  azure:
    <<: *openai
    key_header: api-key
  chatgpt:  # the Codex backend of a ChatGPT plan
    pass_through: false
    stream_only: true
    counts_tokens: false
    compacts: true
    developer_role: true
    late_system: true
    agent_tools: true
    explicit_schemas: true
    omit: [max_output_tokens, temperature, top_p, user, safety_identifier, truncation, prompt_cache_options, prompt_cache_retention]
  deepseek:
    limit_field: max_tokens
    images: false
    files: false
    json_schema: false
    forced_with_reasoning: false
    reasons: true
    efforts: [none, low, high, max]
    reasoning_control: thinking
    reasoning_required: true
  openrouter:
    late_system: true
    developer_role: true
    top_k: true
    efforts: [none, minimal, low, medium, high, xhigh]
    reasoning_control: reasoning
    reasoning_field: reasoning
  vllm:
    files: false
    web_search: false
    top_k: true
    prefill: continue_final_message
    reasoning_field: reasoning
  llamacpp:
    limit_field: max_tokens
    files: false
    web_search: false
    top_k: true
    prefill: implicit
    named_tool_choice: false
  ollama:
    limit_field: max_tokens
    files: false
    remote_media: false
    web_search: false
    omit: [tool_choice, n, logit_bias]  # it would ignore them without a word
    reasoning_field: reasoning
  groq:
    limit_field: max_tokens
    omit: [messages.reasoning_content]
    files: false
    web_search: false
    json_with_tools: false
    reasoning_field: reasoning
  mistral:
    limit_field: max_tokens
    stream_usage: false
    omit: [user, store, messages.reasoning_content]
    rename: {seed: random_seed}
    user_after_tool: false
    prefill: prefix
    files: false
    short_call_ids: true
    efforts: [none, high]
    reasoning_field: thinking_part
  gemini:
    omit: [store, user, frequency_penalty, presence_penalty, seed]
    reasons: true
    reasoning_field: none
    usage_omits_reasoning: true
    thought_signatures: true
  kimi:
    limit_field: max_completion_tokens
    files: false
    remote_media: false
    prefill: partial
    forced_with_reasoning: false
    reasons: true
    reasoning_control: thinking
    reasoning_required: true
  xai:
    limit_field: max_completion_tokens
    stores_responses: true
    counts_tokens: false
    late_system: true
    omit: [frequency_penalty, presence_penalty, stop]
    reasons: true
    efforts: [low, high]
    reasoning_field: none
  shannon: {}

# Patterns are globs over the lower-case name, without any "vendor/" in front.
models:
  # A Claude that is not listed further down is taken to be like the newest.
  - match: [claude-*]
    profile:
      max_output: 128000
      sampling: never
      prefill: none
      forced_tools: false
      reasons: true
      thinking: adaptive
      efforts: [low, medium, high, xhigh, max]
  - match: [claude-fable-5, claude-fable-5-20*]
    profile: {forced_tools: true}
  - match: [claude-opus-5, claude-opus-5-20*, claude-haiku-5-5*, claude-sonnet-5, claude-sonnet-5-20*, claude-opus-4-8*, claude-opus-4-7*]
    profile: {forced_tools: true, efforts: [none, low, medium, high, xhigh, max]}
  - match: [claude-opus-4-8*]
    profile: {reasons: false}
  - match: [claude-opus-4-7*]
    profile: {reasons: false, late_system: false}
  - match: [claude-opus-4-6*, claude-sonnet-4-6*]
    profile: &claude46
      sampling: without_reasoning
      late_system: false
      forced_tools: true
      reasons: false
      efforts: [none, low, medium, high, max]
  - match: ["claude-*-4-[015]*", claude-*-4, claude-*-4-20*, claude-3*]
    profile:
      <<: *claude46
      max_output: 64000
      prefill: format
      thinking: budget
      efforts: [none, low, medium, high, xhigh]
  - match: ["claude-opus-4-[01]*", claude-opus-4, claude-opus-4-20*]
    profile: {max_output: 32000}
  - match: [claude-3-5*]
    profile: {max_output: 8192, efforts: []}
  - match: [claude-3-haiku*, claude-3-opus*]
    profile: {max_output: 4096, efforts: []}

  - match: ["gpt-[6-9]*"]
    profile:
      max_output: 128000
      sampling: never
      tools_with_reasoning: false
      reasons: true
      efforts: [low, medium, high, xhigh, max]
  - match: [gpt-6-sol*, gpt-6-luna*, gpt-6.1-terra*, "gpt-5.[6-9]*"]
    profile: &gpt56
      max_output: 128000
      sampling: without_reasoning
      tools_with_reasoning: false
      reasons: true
      efforts: [none, low, medium, high, xhigh, max]
  - match: ["gpt-5.[45]*"]
    profile: {<<: *gpt56, efforts: [none, low, medium, high, xhigh]}
  - match: [gpt-5.4*]
    profile: {reasons: false}
  - match: ["gpt-5.[45]*-20??-??-??"]
    profile: {tools_with_reasoning: true}
  - match: ["gpt-5.[23]*"]
    profile: {max_output: 128000, sampling: without_reasoning, efforts: [none, low, medium, high, xhigh]}
  - match: [gpt-5.1*]
    profile: {max_output: 128000, sampling: without_reasoning, efforts: [none, low, medium, high]}
  - match: [gpt-5, gpt-5-*]
    profile: {max_output: 128000, sampling: never, reasons: true, efforts: [minimal, low, medium, high]}
  - match: ["o[134]", "o[134]-*"]
    profile: {max_output: 100000, sampling: never, reasons: true, efforts: [low, medium, high]}
  - match: ["gpt-[5-9]*", "o[34]", "o[34]-*"]
    dialects: [openai, azure]
    profile: {omit: [stop]}
  - match: ["gpt-[6-9]*"]
    dialects: [openai, azure]
    profile: {omit: [stop, prompt_cache_retention]}
  - match: [gpt-4.1*]
    profile: {max_output: 32768, efforts: []}
  - match: [gpt-4o*, gpt-5-chat*]
    profile: {max_output: 16384, sampling: always, reasons: false, efforts: []}
  - match: [gpt-oss*]
    profile: {reasons: true, images: false, efforts: [low, medium, high]}

  - match: [deepseek-r1*]
    profile: {reasons: true, reasoning_field: none, reasoning_required: false}
  - match: [deepseek-reasoner*, deepseek-v4*, qwen3*, qwq*, magistral*, kimi-k2-thinking*, "glm-[4-9]*"]
    profile: {reasons: true}
  - match: [deepseek-chat*]
    profile: {reasons: false}
  - match: [kimi-k2.7*]
    profile: {reasons: true, efforts: [low, medium, high]}
  - match: [kimi-k3*]
    dialects: [kimi]
    profile: {reasoning_control: reasoning_effort, efforts: [low, high, max]}

  # It speaks Responses to OpenAI, whatever it is spoken to in.
  - match: ["*"]
    dialects: [openrouter]
    profile: {tools_with_reasoning: true}
  - match: [claude-*]
    dialects: [openrouter]
    profile: {caches_on_request: true}

presets:
  - {name: openai, url: "https://api.openai.com/v1", format: responses, dialect: openai, hosts: [api.openai.com, "*.api.openai.com"]}
  - {name: anthropic, url: "https://api.anthropic.com/v1", format: messages, dialect: anthropic, hosts: [api.anthropic.com]}
  - {name: azure, format: chat, dialect: azure, hosts: ["*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"]}
  - {name: ollama, url: "http://127.0.0.1:11434/v1", format: chat, dialect: ollama, hosts: [ollama.com]}
  - {name: vllm, url: "http://127.0.0.1:8000/v1", format: chat, dialect: vllm}
  - {name: llamacpp, url: "http://127.0.0.1:8080/v1", format: chat, dialect: llamacpp}
  - {name: deepseek, url: "https://api.deepseek.com/v1", format: chat, dialect: deepseek, hosts: [api.deepseek.com]}
  - {name: openrouter, url: "https://openrouter.ai/api/v1", format: chat, dialect: openrouter, hosts: [openrouter.ai]}
  - {name: groq, url: "https://api.groq.com/openai/v1", format: chat, dialect: groq, hosts: [api.groq.com]}
  - {name: mistral, url: "https://api.mistral.ai/v1", format: chat, dialect: mistral, hosts: [api.mistral.ai]}
  - {name: gemini, url: "https://generativelanguage.googleapis.com/v1beta/openai", format: chat, dialect: gemini, hosts: [generativelanguage.googleapis.com]}
  - {name: kimi, url: "https://api.moonshot.ai/v1", format: chat, dialect: kimi, hosts: [api.moonshot.ai, api.moonshot.cn]}
  - {name: xai, url: "https://api.x.ai/v1", format: responses, dialect: xai, hosts: [api.x.ai]}
  - {name: shannon, url: "https://api.shannon-ai.com/v1", format: chat, dialect: shannon, hosts: [api.shannon-ai.com]}
