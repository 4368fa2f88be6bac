"""Drives triglot with the Python SDKs of 2023. See legacy_test.go for what it prints."""

import json
import sys

import anthropic
import openai

url, model = sys.argv[1:]


def report(scenario, texts):
    print(json.dumps({"scenario": scenario, "texts": texts}))


def texts_of(reply, stream):
    texts = {}
    for part in reply if stream else [reply]:
        for choice in part.choices:
            said = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
            texts[choice.index] = texts.get(choice.index, "") + (said.get("content") or "")
    return [texts[index] for index in range(len(texts))]


plain = dict(api_key="unused", api_base=url + "/v1", max_tokens=20)
azure = dict(plain, api_base=url, api_type="azure", api_version="2023-05-15", deployment_id=model)
messages = [{"role": "user", "content": "Hi"}]

for mode, stream in [("whole", False), ("streamed", True)]:
    for scenario, api, request in [
        ("engine completion", openai.Completion, dict(plain, engine=model, prompt="Hi")),
        ("azure completion", openai.Completion, dict(azure, prompt="Hi")),
        ("batch", openai.Completion, dict(plain, model=model, prompt=["Hi", "Ho"])),
        ("azure choices", openai.ChatCompletion, dict(azure, messages=messages, n=2)),
    ]:
        report(f"{scenario} {mode}", texts_of(api.create(stream=stream, **request), stream))

claude = anthropic.Client("unused", api_url=url)
# The SDK's checks would download a tokenizer.
transcript = dict(model=model, prompt="\n\nHuman: Hi\n\nAssistant:", max_tokens_to_sample=20, disable_checks=True)
report("complete whole", [claude.completion(**transcript)["completion"]])
report("complete streamed", [list(claude.completion_stream(**transcript))[-1]["completion"]])
