# What models and servers take. A profile is `defaults`, then the server's entry
# in `dialects`, then each rule in `models` that matches, in order.
#
# Each quirk names its source, so that it can be checked and retired. owner/repo#N is a GitHub issue
# or pull request, and words in quotes are the server's own refusal. The short names are:
#   openai-sdk, anthropic-sdk   the types and comments of openai 7.83.0 and @anthropic-ai/sdk 1.25.0
#   ai-sdk/NAME                 the package @ai-sdk/NAME: openai 4.0.145, anthropic 4.0.129, deepseek 3.0.94,
#                               groq 4.0.89, mistral 4.0.93, moonshotai 3.0.98, xai 3.0.151
#   models.dev                  anomalyco/models.dev at f3fc692 (July 2026)
#   CLIProxyAPI                 router-for-me/CLIProxyAPI at a7e3596

# An unknown model on an unknown server.
defaults:
  key_header: ""               # where the key goes, if not in the format's usual header
  ask_server: true             # of an upstream: worth asking what it is, and what its models take
  pass_through: true           # a request in the server's own format is passed on, not rebuilt
  sparse_responses: false      # responses: its replies lack members that SDKs need, so they are written anew
  stream_only: false           # cannot answer whole, so its stream is gathered
  whole_only: false            # cannot stream, so its whole reply is sent on as a stream
  repeats_prefill: false       # in a whole reply, so its stream is gathered then
  stream_usage: true           # chat: takes stream_options.include_usage
  stores_responses: false      # responses: resolves previous_response_id itself
  threads: false               # messages: holds the history of a `thread`
  counts_tokens: true          # worth asking its counting endpoint, where the format has one
  compacts: false              # responses: has /responses/compact and compaction_trigger
  auto_cache: true             # messages: add cache breakpoints when the client set none
  caches_on_request: false     # chat: caches nothing without a top-level cache_control
  cache_marks: true            # takes cache_control
  self_hosted: false           # may report a chat template's objection as a 500; an unknown server may too

  # limit_field: max_tokens    # chat: or max_completion_tokens
  max_output: 0                # a higher limit is lowered to this; 0 is unknown
  default_output: 0            # sent when a limit is needed and none was given; 0 is 4096 or 32000
  needs_limit: false           # refuses a request that has no limit
  context_window: 0            # the most input, in tokens; 0 is unknown

  openai_fields: false         # chat: takes prompt_cache_key, safety_identifier, verbosity, service_tier
  omit: []                     # parameters that are never sent; nested ones with dots
  rename: {}                   # parameters that go by another name
  top_k: false                 # chat, responses: takes top_k
  sampling: always             # or without_reasoning, never
  one_sampling_control: false  # takes temperature or top_p, not both
  omit_betas: []               # flags that are taken out of a client's anthropic-beta header

  developer_role: false        # takes role "developer"
  late_system: false           # takes system messages after the first turn
  user_after_tool: true        # chat: takes a user message straight after a tool message
  prefill: format              # or none, implicit, prefix, partial, continue_final_message
  system_role: true            # takes a system prompt; else it becomes user text
  needs_system: false          # refuses a request that has no system prompt
  user_at_ends: false          # the first and the last turn must be the user's
  plain_content: false         # always rebuilt, with text as strings and nothing blank
  null_content: true           # chat: a turn of nothing but calls has null content; else ""

  images: true
  files: true                  # PDFs
  remote_media: true           # fetches URLs
  audio: true                  # chat: takes input_audio
  image_types: []              # the media types that it takes; empty is any
  max_media: 0                 # the images and files that a request may hold; 0 is any number
  files_as_images: false       # chat: takes a PDF only as an image_url
  media_in_results: true       # takes media in a tool result; else it follows the result

  tools: true                  # calls tools; else they are described in the prompt
  functions: false             # chat: obeys the legacy `functions`; else they are sent as tools
  agent_tools: false           # takes freeform tools, namespaces and tool search
  web_search: true             # messages, responses: has a hosted web search
  forced_tools: true           # obeys tool_choice "required"
  named_tool_choice: true      # obeys a tool_choice that names a tool
  forced_with_reasoning: true  # can be forced while it reasons
  tools_with_reasoning: true   # chat: takes tools while it reasons
  short_call_ids: false        # call ids are exactly nine letters and digits
  plain_tool_names: false      # a tool's name starts with a letter, and has at most 64 characters
  short_descriptions: false    # a tool's description of over 1,024 bytes goes in the system prompt
  one_call_per_turn: false     # parallel calls in the history become a turn each
  named_results: false         # chat: a result needs its tool's name

  json_mode: true              # chat, responses: has a mode for any JSON
  json_schema: true            # takes an output schema
  json_with_tools: true        # takes a JSON output format beside tools
  narrow_schemas: false        # messages: enforced schemas must be closed and have no bounds
  explicit_schemas: false      # a tool's schema needs `properties` at its root and `items` in each array
  schemas: as_given            # or normal, minimal: how plain every schema has to be
  tool_schemas: as_given       # likewise, for tools alone
  tool_schema_keep: []         # keywords that tool_schemas: minimal leaves in place
  tool_schema_omit: []         # keywords that move from a tool's schema into its descriptions
  portable_patterns: false     # refuses a pattern with lookaround or \p{...}

  reasons: false               # reasons when not asked to
  efforts: [none, low, medium, high]  # empty: cannot reason. Without none: cannot stop
  reasoning_off: false         # always told not to reason, if it can stop
  thinking: budget             # messages: or adaptive
  effort_with_budget: false    # messages: takes an effort beside a thinking budget
  reasoning_control: reasoning_effort  # chat: or thinking, thinking_only, reasoning
  reasoning_field: reasoning_content   # chat: or reasoning, thinking_part, none
  reasoning_required: false    # chat: every assistant turn needs that field
  reasoning_filler: ""         # chat: what it holds in a turn that had no reasoning
  usage_omits_reasoning: false # chat: reasoning shows only in total_tokens
  thought_signatures: false    # chat: tool calls need Gemini's signature
  checks_signatures: false     # messages: refuses thinking that has no signature
  replay_reasoning: true       # hand signed reasoning back

dialects:
  anthropic:
    threads: true              # anthropic-sdk
    late_system: true          # anthropics/skills, skills/claude-api
    narrow_schemas: true       # likewise
    checks_signatures: true    # anthropic-sdk
    thinking: adaptive         # ai-sdk/anthropic
  openai: &openai              # openai-sdk, where no other is named
    ask_server: false
    limit_field: max_completion_tokens
    stores_responses: true
    compacts: true
    openai_fields: true
    functions: true
    developer_role: true
    late_system: true
    agent_tools: true
    explicit_schemas: true     # "object schema missing properties"
    portable_patterns: true    # router-for-me/CLIProxyAPI#5672, ai-sdk/openai
    reasoning_field: none
  azure:
    <<: *openai
    key_header: api-key        # openai-sdk. Not for messages: anthropics/anthropic-sdk-python#1661
    narrow_schemas: true       # these two are for Claude, as at Anthropic
    checks_signatures: true
  chatgpt:                     # the Codex backend of a ChatGPT plan. CLIProxyAPI, where no other is named
    ask_server: false
    pass_through: false
    stream_only: true
    counts_tokens: false
    compacts: true
    developer_role: true
    late_system: true
    agent_tools: true
    explicit_schemas: true
    portable_patterns: true    # raine/claude-code-proxy#142
    omit: [max_output_tokens, temperature, top_p, user, safety_identifier, truncation, prompt_cache_options,
      prompt_cache_retention]
  deepseek:                    # ai-sdk/deepseek, where no other is named
    ask_server: false
    limit_field: max_tokens
    images: false              # models.dev
    files: false
    json_schema: false
    explicit_schemas: true     # openai/codex#36441
    forced_with_reasoning: false
    reasons: true
    efforts: [none, low, high, max]
    reasoning_control: thinking
    reasoning_required: true
  openrouter:                  # @openrouter/ai-sdk-provider 2.10.0
    late_system: true
    developer_role: true
    top_k: true
    efforts: [none, minimal, low, medium, high, xhigh]
    reasoning_control: reasoning
    reasoning_field: reasoning
  vllm:                        # vllm-project/vllm, vllm/entrypoints/openai/chat_completion/protocol.py
    self_hosted: true
    files: false
    web_search: false
    top_k: true
    prefill: continue_final_message
    reasoning_field: reasoning
  llamacpp:                    # ggml-org/llama.cpp, tools/server/server-common.cpp
    self_hosted: true
    limit_field: max_tokens
    files: false
    web_search: false
    top_k: true
    prefill: implicit
    repeats_prefill: true      # these two as seen on b9222, by e2e/interop
    sparse_responses: true
    named_tool_choice: false
    # It compiles tools into a grammar, which many patterns break (ggml-org/llama.cpp#26930), and so do
    # large bounds (ggml-org/llama.cpp#25746, unslothai/unsloth#9923).
    tool_schema_omit: [pattern, minLength, maxLength, minItems, maxItems]
  sglang:                      # sgl-project/sglang, python/sglang/srt/entrypoints/openai/protocol.py
    self_hosted: true
    files: false
    web_search: false
    top_k: true
  lmstudio:                    # lmstudio-ai/docs, 1_developer/3_openai-compat
    self_hosted: true
    limit_field: max_tokens
    files: false
    web_search: false
    top_k: true
    named_tool_choice: false   # lmstudio-ai/lmstudio-bug-tracker#670
  ollama:                      # ollama/ollama, openai/openai.go
    self_hosted: true
    limit_field: max_tokens
    files: false
    remote_media: false
    image_types: [image/jpeg, image/png, image/webp]
    web_search: false
    omit: [tool_choice, n, logit_bias]  # it would ignore them without a word
    prefill: implicit          # model/renderers/qwen35.go and others
    tool_schemas: normal       # api/types.go has no place for $ref, oneOf or const (ollama/ollama#11444)
    reasoning_field: reasoning
  groq:                        # ai-sdk/groq, where no other is named
    limit_field: max_tokens
    omit: [messages.reasoning_content]  # janhq/jan#8136
    files: false
    web_search: false
    json_with_tools: false
    reasoning_field: reasoning
  mistral:                     # ai-sdk/mistral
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
  gemini: &gemini
    ask_server: false
    omit: [store, user, frequency_penalty, presence_penalty, seed]  # "Unknown name"; IBM/AI-SDK-Db2-IBMi#32
    files_as_images: true      # "Invalid content part type: file"
    # Its schemas are a protocol buffer, which has no other fields (theopenco/llmgateway#1763, Kilo-Org/kilocode#5333).
    tool_schemas: minimal
    tool_schema_keep: [anyOf, minItems, maxItems]
    reasons: true              # models.dev
    reasoning_field: none
    usage_omits_reasoning: true
    thought_signatures: true   # @ai-sdk/openai-compatible 3.0.103
  kimi:                        # ai-sdk/moonshotai, where no other is named
    limit_field: max_completion_tokens
    files: false
    remote_media: false
    prefill: partial
    plain_tool_names: true     # MoonshotAI/kimi-cli#2531
    tool_schemas: normal       # MoonshotAI/walle, docs/walle.md; MoonshotAI/kimi-cli#2531
    forced_with_reasoning: false
    reasons: true
    reasoning_control: thinking_only  # MoonshotAI/kimi-cli#2499, HKUDS/nanobot#3939
    reasoning_required: true
    reasoning_filler: " "      # theopenco/llmgateway#2093
  xai:                         # ai-sdk/xai, where no other is named
    ask_server: false
    limit_field: max_completion_tokens
    stores_responses: true
    counts_tokens: false
    late_system: true
    omit: [frequency_penalty, presence_penalty, stop]
    explicit_schemas: true     # farion1231/cc-switch#6815
    # openclaw/openclaw#32080, NousResearch/hermes-agent#27575
    tool_schema_omit: [pattern, format, minLength, maxLength, minItems, maxItems, minContains, maxContains]
    reasons: true
    efforts: [low, high]
    reasoning_field: none
  shannon: {}
  # The clouds, as they serve Claude. The first rules of `models` have what differs for the others.
  bedrock: &bedrock
    ask_server: false
    narrow_schemas: true       # as at Anthropic
    checks_signatures: true
    thinking: adaptive
    remote_media: false        # Anthropic's guide to vision: "only base64-encoded sources"
    omit: [cache_control]      # at the top level: UKGovernmentBEIS/inspect_ai#3851
    web_search: false          # AWS's guide to its endpoints: no server-side tools
    # router-for-me/CLIProxyAPI#4750, anthropics/claude-code#56595, and LiteLLM's table of beta flags
    omit_betas: [oauth-2025-04-20, prompt-caching-scope-2026-01-05, fast-mode-2026-02-01, redact-thinking-2026-02-12,
      token-efficient-tools-2026-03-28, extended-cache-ttl-2025-04-11, per-turn-control-2026-07-01]
  bedrock-mantle:
    <<: *bedrock
    web_search: true           # the same guide
    omit_betas: [oauth-2025-04-20, prompt-caching-scope-2026-01-05, fast-mode-2026-02-01]  # LiteLLM's table
  vertex:
    <<: *bedrock
    web_search: true           # LiteLLM's table
    # likewise, anthropics/claude-code#21625 and vercel/ai#4431
    omit_betas: [oauth-2025-04-20, prompt-caching-scope-2026-01-05, fast-mode-2026-02-01, prompt-caching-2024-07-31]

# Patterns are globs over the lower-case name, without any "vendor/" in front.
models:
  - match: [gemini-*]
    dialects: [vertex]
    profile: {<<: *gemini, remote_media: true, omit: [store, user]}  # Google's list of the parameters that it takes

  # Claude, by ai-sdk/anthropic and models.dev. One that is not listed further down is taken to be like the newest.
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
  - match: [claude-opus-5, claude-opus-5-20*, claude-haiku-5-5*, claude-sonnet-5, claude-sonnet-5-20*,
      claude-opus-4-8*, claude-opus-4-7*]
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
      context_window: 200000
      prefill: format
      thinking: budget
      efforts: [none, low, medium, high, xhigh]
  - match: [claude-opus-4-5*]
    profile: {effort_with_budget: true, efforts: [none, low, medium, high]}
  - match: ["claude-opus-4-[01]*", claude-opus-4, claude-opus-4-20*]
    profile: {max_output: 32000}
  - match: [claude-3-5*]
    profile: {max_output: 8192, efforts: []}
  - match: [claude-3-haiku*, claude-3-opus*, claude-3-sonnet*]
    profile: {max_output: 4096, efforts: []}

  # OpenAI, by ai-sdk/openai and models.dev.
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
  - match: [gpt-5-pro*]
    profile: {max_output: 272000, efforts: [high]}
  - match: ["gpt-5.[2-5]-pro*"]
    profile: {sampling: never, reasons: true, efforts: [medium, high, xhigh]}
  - match: [gpt-5-codex*, gpt-5.1-codex*]
    profile: {sampling: never, reasons: true, efforts: [low, medium, high]}
  - match: [gpt-5.1-codex-max*, gpt-5.2-codex*]
    profile: {sampling: never, reasons: true, efforts: [low, medium, high, xhigh]}
  - match: [gpt-5.3-codex-spark*]
    profile: {max_output: 32000}
  - match: ["gpt-5.[12]-chat*"]
    profile: {max_output: 16384, sampling: never, reasons: true, efforts: [medium]}
  - match: ["o[134]", "o[134]-*"]
    profile: {max_output: 100000, sampling: never, reasons: true, efforts: [low, medium, high]}
  - match: ["gpt-[5-9]*", "o[34]", "o[34]-*"]  # openai-sdk
    dialects: [openai, azure]
    profile: {omit: [stop]}
  - match: ["gpt-[6-9]*"]
    dialects: [openai, azure]
    profile: {omit: [stop, prompt_cache_retention]}
  - match: [gpt-4.1*]
    profile: {max_output: 32768, efforts: []}
  - match: [gpt-4o*, gpt-5-chat*, gpt-5.3-chat*]
    profile: {max_output: 16384, sampling: always, reasons: false, efforts: []}
  - match: [gpt-4o-2024-05-13]
    profile: {max_output: 4096}
  - match: [gpt-oss*]
    profile: {reasons: true, images: false, efforts: [low, medium, high]}

  # Gemini, by models.dev. The levels without none: "This model only works in thinking mode."
  - match: [gemini-2.5-pro*, gemini-3.1-pro*]
    profile: {reasons: true, efforts: [low, medium, high]}
  - match: [gemini-3-pro*]
    profile: {reasons: true, efforts: [low, high]}
  - match: [gemini-3*-flash*]
    profile: {reasons: true, efforts: [minimal, low, medium, high]}
  - match: [gemini-2.0*, gemini-2.5-flash-image*]  # "Thinking is not enabled for this model"
    profile: {reasons: false, efforts: []}
  - match: [gemini-2*]  # "Function calling with a response mime type: 'application/json' is unsupported"
    dialects: [gemini, vertex]
    profile: {json_with_tools: false}

  # xAI, by models.dev and enricoros/big-AGI#1104.
  - match: [grok-4.3*]
    profile: {efforts: [none, low, medium, high]}
  - match: [grok-4.20-*reasoning*, grok-build*]  # chenyme/grok2api#814
    dialects: [xai]
    profile: {efforts: []}

  # Open models, by models.dev.
  - match: [deepseek-r1*]  # ai-sdk/deepseek
    profile: {reasons: true, reasoning_field: none, reasoning_required: false}
  - match: [deepseek-reasoner*, deepseek-v4*, qwen3*, qwq*, magistral*, kimi-k2-thinking*, "glm-[4-9]*"]
    profile: {reasons: true}
  - match: [deepseek-chat*]
    profile: {reasons: false}
  - match: [kimi-k2.7*]  # ai-sdk/moonshotai
    profile: {reasons: true, efforts: [low, medium, high]}
  - match: [kimi-k3*]  # likewise
    dialects: [kimi]
    profile: {reasoning_control: reasoning_effort, efforts: [low, high, max]}
  - match: [qwen3.8*]  # its chat template has no high: QwenLM/Qwen3.8#217, ollama/ollama#17906
    dialects: ["", vllm, sglang, llamacpp, lmstudio, ollama]
    profile: {efforts: [none, low, medium, xhigh]}
  - match: [mistral-large*, mistral-medium-25*, mistral-medium-latest, mistral-small-25*, mistral-nemo*, open-*,
      codestral*, "*devstral*", magistral*, ministral*, pixtral*]
    dialects: [mistral]
    profile: {efforts: []}  # "reasoning_effort is not enabled for this model"; anomalyco/models.dev#1986
  - match: [codestral*, devstral-2512, devstral-latest, devstral-medium*, devstral-small-250*]
    dialects: [mistral]
    profile: {images: false}  # "Image input is not enabled for this model"
  - match: [qwen3-32b]  # only none or default: earendil-works/pi#1745
    dialects: [groq]
    profile: {efforts: [none], images: false}
  - match: [llama-*]
    dialects: [groq]
    profile: {efforts: []}
  - match: [llama-3*]  # vercel/ai#2837; "This model does not support response format `json_schema`"
    dialects: [groq]
    profile: {images: false, json_schema: false}

  # It speaks Responses to OpenAI, whatever it is spoken to in.
  - match: ["*"]
    dialects: [openrouter]
    profile: {tools_with_reasoning: true}
  - match: [claude-*]
    dialects: [openrouter]
    profile: {caches_on_request: true}

  # Context windows, by models.dev. Where it gives a limit on the input alone, that is the one here.
  - match: ["claude-opus-4-[678]*", claude-sonnet-4-6*, claude-sonnet-5, claude-sonnet-5-20*, claude-fable-5,
      claude-fable-5-20*, grok-4.3*, grok-4.20*]
    profile: {context_window: 1000000}
  - {match: [gpt-5, gpt-5-*, "gpt-5.[1-4]*"], profile: {context_window: 272000}}
  - {match: [gpt-5.4, gpt-5.4-20*, gpt-5.4-pro*, gpt-5.5, gpt-5.5-20*, gpt-5.5-pro*], profile: {context_window: 922000}}
  - {match: [gpt-4o*, gpt-4-turbo*, "gpt-5.[1-3]-chat*"], profile: {context_window: 128000}}
  - {match: [gpt-5.3-codex-spark*], profile: {context_window: 100000}}
  - {match: [gpt-4.1*], profile: {context_window: 1047576}}
  - {match: ["o[134]", "o[134]-*"], profile: {context_window: 200000}}
  - {match: ["gemini-2.[05]-*", gemini-3-*, "gemini-3.[15]-*", gemini-flash-*], profile: {context_window: 1048576}}
  - {match: [gemini-*-image*, gemini-*-tts*, o1-mini*, o1-preview*], profile: {context_window: 0}}
  - {match: [grok-build-0.1*], profile: {context_window: 256000}}
  # An open model has the window that its host gives it.
  - {match: [deepseek-chat, deepseek-reasoner, deepseek-v4-*], dialects: [deepseek], profile: {context_window: 1000000}}
  - match: ["kimi-k2.[567]*", kimi-k2-0905*, kimi-k2-thinking*, kimi-k2-turbo*]
    dialects: [kimi]
    profile: {context_window: 262144}
  - match: [mistral-large-latest, mistral-large-2512, mistral-medium-latest, mistral-medium-2508, mistral-medium-2604,
      devstral-latest, devstral-2512, devstral-medium-latest]
    dialects: [mistral]
    profile: {context_window: 262144}
  - match: [mistral-small-latest, mistral-small-2603, codestral-latest]
    dialects: [mistral]
    profile: {context_window: 256000}
  - match: [gpt-oss-*, llama-3.1-8b-instant, llama-3.3-70b-versatile, llama-4-scout-*, qwen3-32b]
    dialects: [groq]
    profile: {context_window: 131072}
  # These serve a window of their own choosing, under any model's name.
  - {match: ["*"], dialects: [vllm, sglang, llamacpp, lmstudio, ollama, chatgpt], profile: {context_window: 0}}
