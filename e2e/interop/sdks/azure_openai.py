"""Drives triglot with the official Python SDK's AzureOpenAI. See legacy_test.go for what it prints."""

import json
import sys

import openai

url, model = sys.argv[1:]
client = openai.AzureOpenAI(azure_endpoint=url, api_key="unused", api_version="2024-10-21", max_retries=0)


def report(scenario, texts):
    print(json.dumps({"scenario": scenario, "texts": texts}))


chat = dict(model=model, messages=[{"role": "user", "content": "Hi"}], n=2)
report("azure choices whole", [c.message.content for c in client.chat.completions.create(**chat).choices])
with client.chat.completions.stream(**chat) as events:
    report("azure choices streamed", [c.message.content for c in events.get_final_completion().choices])

prompt = dict(model=model, prompt="Hi", max_tokens=20)
report("azure completion whole", [client.completions.create(**prompt).choices[0].text])
chunks = client.completions.create(stream=True, **prompt)
report("azure completion streamed", ["".join(choice.text for chunk in chunks for choice in chunk.choices)])

report("azure responses whole", [client.responses.create(model=model, input="Hi").output_text])
with client.responses.stream(model=model, input="Hi") as events:
    report("azure responses streamed", [events.get_final_response().output_text])
