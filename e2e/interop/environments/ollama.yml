dependencies:
  - ollama=0.24.0=cpu*
