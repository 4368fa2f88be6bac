// Drives triglot with the official JavaScript SDKs. See sdks_test.go for what it prints.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [url, model] = process.argv.slice(2);
const gpt = new OpenAI({ baseURL: `${url}/v1`, apiKey: "unused", maxRetries: 0 });
const claude = new Anthropic({ baseURL: url, apiKey: "unused", maxRetries: 0 });

const name = "get_weather";
const schema = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };

async function chat(question, stream) {
  const history = [{ role: "user", content: question }];
  const request = { model, messages: history, tools: [{ type: "function", function: { name, parameters: schema } }] };
  const api = gpt.chat.completions;
  const turn = () => (stream ? api.stream(request).finalChatCompletion() : api.create(request));

  const said = (await turn()).choices[0].message;
  const call = said.tool_calls[0];
  history.push(said, { role: "tool", tool_call_id: call.id, content: "Rain." });
  const last = await turn();
  return {
    tool: call.function.name,
    arguments: JSON.parse(call.function.arguments),
    answer: last.choices[0].message.content,
    input_tokens: last.usage.prompt_tokens,
  };
}

async function messages(question, stream) {
  const history = [{ role: "user", content: question }];
  const request = { model, max_tokens: 100, messages: history, tools: [{ name, input_schema: schema }] };
  const turn = () => (stream ? claude.messages.stream(request).finalMessage() : claude.messages.create(request));

  const said = (await turn()).content;
  const call = said.at(-1);
  const result = { type: "tool_result", tool_use_id: call.id, content: "Rain." };
  history.push({ role: "assistant", content: said }, { role: "user", content: [result] });
  const last = await turn();
  return {
    tool: call.name,
    arguments: call.input,
    answer: last.content.at(-1).text,
    input_tokens: last.usage.input_tokens + last.usage.cache_read_input_tokens,
  };
}

async function responses(question, stream) {
  const tools = [{ type: "function", name, parameters: schema, strict: false }];
  const turn = (fields) => {
    const request = { model, tools, ...fields };
    return stream ? gpt.responses.stream(request).finalResponse() : gpt.responses.create(request);
  };

  const first = await turn({ input: question });
  const call = first.output.at(-1);
  const result = { type: "function_call_output", call_id: call.call_id, output: "Rain." };
  const last = await turn({ input: [result], previous_response_id: first.id });
  return {
    tool: call.name,
    arguments: JSON.parse(call.arguments),
    answer: last.output_text,
    input_tokens: last.usage.input_tokens,
  };
}

const report = (scenario, seen) => console.log(JSON.stringify({ scenario, ...seen }));

for (const loop of [chat, messages, responses]) {
  report(`${loop.name} whole`, await loop("Weather in Oslo?", false));
  report(`${loop.name} streamed`, await loop("Weather in Oslo?", true));
  await loop("Weather? ".repeat(20_000), false).catch((refusal) => {
    if (!(refusal instanceof OpenAI.BadRequestError || refusal instanceof Anthropic.BadRequestError)) throw refusal;
    report(`${loop.name} overflow`, { error: `${refusal.code} ${refusal.message}` });
  });
}

report("openai models", { models: (await gpt.models.list()).data.map((m) => m.id) });
report("anthropic models", { models: (await claude.models.list()).data.map((m) => m.id) });
