# The providers that can be named in place of a URL. A dialect is one of those in profiles.yaml.

- {name: openai, url: "https://api.openai.com/v1", format: responses, dialect: openai, hosts: [api.openai.com, "*.api.openai.com"]}
- {name: anthropic, url: "https://api.anthropic.com/v1", format: messages, dialect: anthropic, hosts: [api.anthropic.com]}
- {name: azure, format: chat, dialect: azure, hosts: ["*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"]}
- {name: bedrock, url: "https://bedrock-runtime.REGION.amazonaws.com", format: messages, dialect: bedrock,
   hosts: ["bedrock-runtime*.amazonaws.com", "bedrock-runtime*.api.aws", "*.bedrock-runtime.*.vpce.amazonaws.com"]}
- {name: bedrock-mantle, url: "https://bedrock-mantle.REGION.api.aws", format: chat, dialect: bedrock-mantle,
   hosts: ["bedrock-mantle.*.api.aws"]}
- {name: vertex, url: "https://REGION-aiplatform.googleapis.com", format: messages, dialect: vertex,
   hosts: ["*aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"]}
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
