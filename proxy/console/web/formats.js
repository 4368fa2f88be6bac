// The three formats: where each is sent, and how its replies are read.
//
// A reader tells a reply what it finds: add(place, kind, text, {name, id}) appends to the block at a
// place, and set({stop, input, output}) notes how it ended. event returns true for a stream's last one.

import { brokeOff } from './api.js';

const tokens = (input, output) => ({ input, output });

function readChat(body, reply) {
  for (const { index, message, delta = message, finish_reason: stop } of body.choices ?? []) {
    reply.add(`${index}.reasoning`, 'reasoning', delta?.reasoning_content ?? delta?.reasoning);
    reply.add(`${index}.text`, 'text', delta?.content || delta?.refusal);
    for (const [i, call] of (delta?.tool_calls ?? []).entries()) {
      const tool = call.function ?? call.custom ?? {};
      reply.add(`${index}.call.${call.index ?? i}`, 'call', tool.arguments ?? tool.input, { name: tool.name, id: call.id });
    }
    reply.add(`${index}.call`, 'call', delta?.function_call?.arguments, { name: delta?.function_call?.name });
    reply.set({ stop });
  }
  if (body.usage) reply.set(tokens(body.usage.prompt_tokens, body.usage.completion_tokens));
}

function readBlock(index, block, reply) {
  reply.add(index, 'text', block.text);
  reply.add(index, 'reasoning', block.type === 'redacted_thinking' ? '(redacted)' : block.thinking);
  // A stream opens a call with an empty input, and sends the real one in pieces.
  const input = Object.keys(block.input ?? {}).length > 0 ? JSON.stringify(block.input) : block.partial_json;
  reply.add(index, 'call', input, block);
}

function readMessage({ content = [], stop_reason: stop, usage = {} }, reply) {
  content.forEach((block, index) => readBlock(index, block, reply));
  const input = usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
  reply.set({ stop, ...tokens(input || undefined, usage.output_tokens) });
}

function readMessagesEvent(event, reply) {
  if (event.type === 'message_start') readMessage(event.message, reply);
  else if (event.type === 'message_delta') readMessage({ ...event.delta, usage: event.usage }, reply);
  else if (event.type?.startsWith('content_block')) readBlock(event.index, event.content_block ?? event.delta ?? {}, reply);
  return event.type === 'message_stop';
}

function readItem(index, item, reply) {
  // Reasoning may be given twice, as its content and as its summary.
  const parts = item.content?.length > 0 ? item.content : item.summary ?? [];
  const text = parts.map((part) => part.text ?? part.refusal).join('\n\n');
  if (item.type === 'message') reply.add(index, 'text', text);
  else if (item.type === 'reasoning') reply.add(index, 'reasoning', text);
  else {
    const input = item.arguments ?? item.input ?? JSON.stringify(item.action);
    reply.add(index, 'call', input, { name: item.name ?? item.type, id: item.call_id });
  }
}

function readResponse(response, reply) {
  // Some servers send an item only whole, with no deltas.
  response.output?.forEach((item, index) => reply.has(index) || readItem(index, item, reply));
  if (response.error) throw new Error(response.error.message);
  const stop = response.incomplete_details?.reason ?? response.status;
  reply.set({ stop, ...tokens(response.usage?.input_tokens, response.usage?.output_tokens) });
}

const responsesDeltas = new Map([
  ['response.output_text.delta', 'text'],
  ['response.refusal.delta', 'text'],
  ['response.reasoning_text.delta', 'reasoning'],
  ['response.reasoning_summary_text.delta', 'reasoning'],
  ['response.function_call_arguments.delta', 'call'],
  ['response.custom_tool_call_input.delta', 'call'],
]);

function readResponsesEvent({ type, output_index: index, item, delta, response }, reply) {
  if (responsesDeltas.has(type)) reply.add(index, responsesDeltas.get(type), delta);
  else if (type === 'response.reasoning_summary_part.added' && reply.has(index)) reply.add(index, 'reasoning', '\n\n');
  else if (type === 'response.output_item.added') reply.add(index, 'call', '', { name: item.name, id: item.call_id });
  else if (type === 'response.output_item.done' && !reply.has(index)) readItem(index, item, reply);
  const last = ['response.completed', 'response.incomplete', 'response.failed'].includes(type);
  if (last) readResponse({ ...response, output: reply.empty ? response.output : [] }, reply);
  return last;
}

export const formats = {
  chat: { title: 'Chat Completions', path: 'v1/chat/completions', whole: readChat, event: readChat },
  messages: {
    title: 'Messages', path: 'v1/messages', headers: { 'anthropic-version': '2023-06-01' }, whole: readMessage, event: readMessagesEvent,
  },
  responses: { title: 'Responses', path: 'v1/responses', whole: readResponse, event: readResponsesEvent },
};

/** Yields the data of each event, and gives the stream's text to onText as it comes. */
async function* events(response, onText) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = '';
  let data = [];
  for (;;) {
    const chunk = await reader.read().catch(brokeOff);
    if (chunk.done) return;
    onText(chunk.value);
    const lines = chunk.value.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) {
      if (line.startsWith('data:')) data.push(line.slice('data:'.length).trim());
      if (line.trim() === '' && data.length > 0) {
        yield data.join('\n');
        data = [];
      }
    }
  }
}

/** Reads a response, whole or streamed, into a reply. It throws if the reply failed or was cut short. */
export async function readReply(format, response, reply) {
  if (!response.headers.get('Content-Type')?.includes('text/event-stream')) {
    const text = await response.text().catch(brokeOff);
    reply.addRaw(text);
    format.whole(reply.parse(text), reply);
    return;
  }
  let ended = false;
  for await (const data of events(response, (text) => reply.addRaw(text))) {
    const event = data === '[DONE]' ? undefined : reply.parse(data);
    if (event?.error || event?.type === 'error') throw new Error((event.error ?? event).message);
    if (!event || format.event(event, reply)) ended = true;
  }
  if (!ended) throw new Error('The stream ended before the reply did.');
}
