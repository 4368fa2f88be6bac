"""Drives triglot with the official Python SDKs. See sdks_test.go for what it prints."""

import json
import sys

import anthropic
import openai

url, model = sys.argv[1:]
gpt = openai.OpenAI(base_url=url + "/v1", api_key="unused", max_retries=0)
claude = anthropic.Anthropic(base_url=url, api_key="unused", max_retries=0)

NAME = "get_weather"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def chat(question, stream):
    messages = [{"role": "user", "content": question}]
    tools = [{"type": "function", "function": {"name": NAME, "parameters": SCHEMA}}]

    def turn():
        if not stream:
            return gpt.chat.completions.create(model=model, messages=messages, tools=tools)
        with gpt.chat.completions.stream(model=model, messages=messages, tools=tools) as events:
            return events.get_final_completion()

    said = turn().choices[0].message
    call = said.tool_calls[0]
    messages += [said, {"role": "tool", "tool_call_id": call.id, "content": "Rain."}]
    last = turn()
    arguments = json.loads(call.function.arguments)
    return call.function.name, arguments, last.choices[0].message.content, last.usage.prompt_tokens


def messages(question, stream):
    history = [{"role": "user", "content": question}]
    request = dict(model=model, max_tokens=100, messages=history, tools=[{"name": NAME, "input_schema": SCHEMA}])

    def turn():
        if not stream:
            return claude.messages.create(**request)
        with claude.messages.stream(**request) as events:
            return events.get_final_message()

    said = turn().content
    call = said[-1]
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Rain."}
    history += [{"role": "assistant", "content": said}, {"role": "user", "content": [result]}]
    last = turn()
    tokens = last.usage.input_tokens + (last.usage.cache_read_input_tokens or 0)
    return call.name, call.input, last.content[-1].text, tokens


def responses(question, stream):
    tools = [{"type": "function", "name": NAME, "parameters": SCHEMA, "strict": False}]

    def turn(**request):
        if not stream:
            return gpt.responses.create(model=model, tools=tools, **request)
        with gpt.responses.stream(model=model, tools=tools, **request) as events:
            return events.get_final_response()

    first = turn(input=question)
    call = first.output[-1]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain."}
    last = turn(input=[result], previous_response_id=first.id)
    return call.name, json.loads(call.arguments), last.output_text, last.usage.input_tokens


def report(scenario, **seen):
    print(json.dumps({"scenario": scenario, **seen}))


for loop in chat, messages, responses:
    for stream in False, True:
        tool, arguments, answer, tokens = loop("Weather in Oslo?", stream)
        scenario = loop.__name__ + (" streamed" if stream else " whole")
        report(scenario, tool=tool, arguments=arguments, answer=answer, input_tokens=tokens)
    try:
        loop("Weather? " * 20_000, False)
    except (openai.BadRequestError, anthropic.BadRequestError) as refusal:
        report(loop.__name__ + " overflow", error=str(refusal))

report("openai models", models=[m.id for m in gpt.models.list()])
report("anthropic models", models=[m.id for m in claude.models.list()])
