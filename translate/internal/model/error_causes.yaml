# What each cause of failure is known by. The first entry whose labels or words
# match wins; if none does, the status decides.
#
#   labels   globs over an error's code, type or status name, in lower case
#   words    regular expressions over its message, in any letter case, with quotations taken out
#
# A number such as ollama/ollama#17906 is a GitHub issue or pull request.

# First, since its message quotes the model, which may have written anything.
- cause: generation
  labels: [tool_use_failed, json_validate_failed, output_parse_failed]  # Groq
  words:
    - ^error parsing tool call  # ollama/ollama harmony/harmonyparser.go
    - tool call validation failed  # Groq, behind a gateway that loses the code

- cause: filter
  labels:
    - content_filter  # Azure, Kimi (666ghj/BettaFish#228)
    - responsibleaipolicyviolation  # Azure
    - content_policy_violation  # OpenAI
    - data_inspection_failed  # Alibaba
    - datainspectionfailed
    - "1301"  # docs.z.ai/api-reference/api-code
  words:
    - content (management|filtering|moderation|safety) polic  # Azure, Anthropic
    - (violat\w+|against) \S+ (usage|content) (polic|guideline)|flagged (as|by|for)  # OpenAI
    - content exists risk  # deepseek-ai/awesome-deepseek-integration#13
    - considered high risk  # Kimi
    - (inappropriate|unsafe|sensitive|prohibited)[ _]content  # QwenLM/qwen-code#3145, Z.ai, Gemini
    - (input|output) new_sensitive  # platform.minimax.io/docs/api-reference/errorcode
    - 敏感(内容|词)

# "You exceeded your current quota" is left out: Gemini says that of a limit for
# one minute (RooCodeInc/Roo-Code#3883).
- cause: quota
  statuses: [402]
  labels:
    - insufficient_quota  # OpenAI
    - credit_balance_exhausted
    - "*spend_limit*"  # OpenAI, Anthropic
    - billing_error  # Anthropic
    - usage_limit_reached  # a ChatGPT plan
    - exceeded_current_quota_error  # Kimi
    - arrearage  # Alibaba
    - budget_exceeded  # LiteLLM
    - "1113"  # docs.z.ai/api-reference/api-code
    - "1304"
    - "1308"
    - "1309"
  words:
    - credit balance is too low  # anthropics/claude-code#95393
    - reached your specified (workspace )?API usage limit  # Anthropic
    - used all available credits|spending limit  # xAI (warpdotdev/warp#14863)
    - insufficient (account )?(balance|credit|funds|quota)  # DeepSeek, Kimi, MiniMax, Z.ai, OpenRouter
    - usage limit (has been )?(reached|exceeded)  # MiniMax, Z.ai
    - out of (credits|funds)|credits (have been |are )?exhausted|in arrears|billing hard limit|payment required
    - budget has been exceeded  # BerriAI/litellm#14144
    - (余额|额度)不足

- cause: overload
  statuses: [503, 529]
  labels: [overloaded_error, server_is_overloaded]  # Anthropic, OpenAI
  words:
    - \boverloaded\b  # with status 400 in farion1231/cc-switch#2140
    - server (is )?(too )?busy  # ollama/ollama server/sched.go
    - (at|over) capacity

- cause: rate_limit
  statuses: [429]
  labels:
    - rate_limit_exceeded  # OpenAI, and Groq with status 413 (openclaw/openclaw#147644)
    - rate_limit_error  # Anthropic
    - resource_exhausted  # Google
    - "1302"  # docs.z.ai/api-reference/api-code
    - "1303"
  words:
    - ^rate limit|rate limit (reached|exceeded)|exceeded (\w+ )?rate limit|rate.limited|too many requests
    - (tokens|requests) per min
    - too many tokens, please wait|ThrottlingException|exceeds the service quota  # Bedrock

- cause: overflow
  labels:
    - context_length_exceeded  # OpenAI, Cerebras
    - exceed_context_size_error  # llama.cpp
    - too_many_prompt_tokens  # Perplexity
    - model_max_prompt_tokens_exceeded  # GitHub Copilot
  words:
    # Anthropic, Bedrock, Ollama, Perplexity
    - (prompt|input|conversation|all messages) (is )?too long
    # OpenAI, llama.cpp, Ollama
    - exceed(s|ed)? (the |this )?(available |model's |max |maximum |allowed )*context (window|size|length|limit)
    # LiteLLM, Z.ai, MiniMax
    - context[ _]?(window|length|size)[ _]?(has been |limit )?exceed
    # OpenAI, DeepSeek, OpenRouter, vLLM, xAI, Groq, Mistral
    - maximum (context|prompt) length|reduce the length of the messages|with \d+ maximum context
    # SGLang, LM Studio (lmstudio-ai/lmstudio-bug-tracker#546), vLLM, earendil-works/pi#6262
    - (greater|longer|larger) than the (model's )?context (length|size|window)|context length (is|of) only
    - but the configured context size
    # Gemini, Copilot, SGLang, BerriAI/litellm#37862, leookun/cursor-byok#129
    - (prompt|input)[ _](tokens?|length)\b[^.;]{0,40}(exceed|too (long|large)|(greater|longer|larger) than)
    - (prompt|input) exceeds (the )?max(imum)? (\w+ )?(length|tokens)|too many (input|prompt) tokens
    - longer than the maximum model length|max_tokens must be at least 1, got -  # vLLM
    - tokens \+ +must be <=|must have less than \d+ tokens  # Text Generation Inference
    - total (number of )?tokens\b[^.;]{0,60}exceeds? (the model|\d)  # Cohere
    - exceeded model token limit|range of input length should be  # Kimi, Alibaba
    - tokens in request more than max tokens allowed  # Z.ai (anomalyco/opencode#27519)
    - 上下文长度|token数超过

- cause: key
  statuses: [401, 403]
  labels: [invalid_api_key, authentication_error, permission_error, unauthenticated, permission_denied]
  words:
    - (invalid|incorrect|missing|expired) (x-)?api.key|api key (is )?(not valid|invalid|expired)  # Gemini and xAI, with 400
    - authentication failed|^not authorized  # Z.ai, MiniMax
