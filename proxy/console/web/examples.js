// Requests to start from. Each asks for the same thing in all three formats.

import { indent } from './json.js';

const user = (content) => [{ role: 'user', content }];

const greeting = 'Say hello in three languages.';
const system = 'Answer briefly.';
const riddle = 'Why is 91 not a prime?';
const rain = 'Why is Lisbon so wet today?';
const tool = { name: 'get_weather', description: 'The weather in a city.' };
const schema = {
  type: 'object',
  properties: { city: { type: 'string', enum: ['Lisbon', 'Oslo'] } },
  required: ['city'],
};

export const examples = {
  text: {
    title: 'Plain text',
    chat: { max_tokens: 1024, messages: [{ role: 'system', content: system }, ...user(greeting)] },
    messages: { max_tokens: 1024, system, messages: user(greeting) },
    responses: { max_output_tokens: 1024, instructions: system, input: greeting },
  },
  reasoning: {
    title: 'Reasoning',
    chat: { max_tokens: 4096, reasoning_effort: 'low', messages: user(riddle) },
    messages: { max_tokens: 4096, thinking: { type: 'enabled', budget_tokens: 2048 }, messages: user(riddle) },
    responses: { max_output_tokens: 4096, reasoning: { effort: 'low', summary: 'auto' }, input: riddle },
  },
  tool: {
    title: 'Tool call',
    chat: { max_tokens: 1024, messages: user(rain), tools: [{ type: 'function', function: { ...tool, parameters: schema } }] },
    messages: { max_tokens: 1024, messages: user(rain), tools: [{ ...tool, input_schema: schema }] },
    responses: { max_output_tokens: 1024, input: rain, tools: [{ type: 'function', ...tool, parameters: schema }] },
  },
  losses: {
    title: 'Hard to translate',
    chat: { max_tokens: 1024, seed: 7, frequency_penalty: 0.5, stop: ['Goodbye'], messages: [{ role: 'user', name: 'ada', content: greeting }] },
    messages: {
      max_tokens: 1024,
      top_k: 40,
      stop_sequences: ['Goodbye'],
      system: [{ type: 'text', text: system, cache_control: { type: 'ephemeral' } }],
      messages: user(greeting),
    },
    responses: {
      max_output_tokens: 1024,
      truncation: 'auto',
      input: greeting,
      tools: [{ type: 'web_search' }, { type: 'custom', name: 'write_note', description: 'Saves free text.' }],
    },
  },
};

export const exampleText = (example, format, model) => indent(JSON.stringify({ model, stream: true, ...examples[example][format] }));
