dependencies:
  - python
  - openai=0.28.0
  - anthropic=0.2.9  # from before the API had a version header
