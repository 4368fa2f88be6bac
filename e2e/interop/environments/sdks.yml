dependencies:
  - python
  - openai=2.29.0
  - anthropic=1.4.0
  - nodejs=22  # for the JavaScript SDKs in ../sdks/package.json
