// Adds a reply, and the answer to it, to the request that drew it. The reply goes back whole, with its signatures.
//
// For each format, fold makes the reply's turn out of its events, or out of its one body; calls lists the turn's
// tool calls; and extend gives the request's members that change. answers are the calls' results, or one message.

import { indent, parseExactly } from './json.js';

const user = (content) => ({ role: 'user', content });

// In a chat delta these repeat, where other strings are pieces.
const wholeStrings = ['role', 'type', 'id', 'format'];

function mergeDelta(whole, delta) {
  for (const [name, value] of Object.entries(delta)) {
    if (value === null || name === '__proto__') continue;
    if (Array.isArray(value)) whole[name] = mergeItems(whole[name] ?? [], value);
    else if (value.constructor === Object) whole[name] = mergeDelta(whole[name] ?? {}, value);
    else if (typeof value !== 'string') whole[name] = value;
    else if (wholeStrings.includes(name)) whole[name] ||= value;
    else whole[name] = (whole[name] ?? '') + value;
  }
  return whole;
}

function mergeItems(items, pieces) {
  for (const piece of pieces) {
    const begun = piece?.index !== undefined && items.find((item) => item.index === piece.index);
    if (begun) mergeDelta(begun, piece);
    else items.push(piece);
  }
  return items;
}

const chat = {
  fold(events) {
    const message = { role: 'assistant', content: null };
    for (const choice of events.flatMap((event) => event.choices ?? [])) {
      if (!choice.index) mergeDelta(message, choice.message ?? choice.delta ?? {});
    }
    for (const call of message.tool_calls ?? []) delete call.index;
    delete message.annotations;
    return message;
  },
  calls: (message) =>
    (message.tool_calls ?? []).map((call) => ({ id: call.id, name: (call.function ?? call.custom)?.name })),
  extend(request, message, calls, answers) {
    const results = calls.map(({ id }, i) => ({ role: 'tool', tool_call_id: id, content: answers[i] }));
    return { messages: [...request.messages, message, ...(calls.length > 0 ? results : answers.map(user))] };
  },
};

function foldBlocks(events) {
  const blocks = [];
  for (const { type, index, content_block: block, delta } of events) {
    if (type === 'content_block_start') blocks[index] = block;
    if (type !== 'content_block_delta') continue;
    const { citation, ...pieces } = delta;
    mergeDelta(blocks[index], { ...pieces, citations: citation ? [citation] : null });
  }
  return blocks.filter(Boolean).map(({ partial_json: input, ...block }) =>
    (input ? { ...block, input: parseExactly(input) } : block));
}

const messages = {
  fold: (events) => events[0].content ?? foldBlocks(events),
  calls: (content) => content.filter((block) => block.type === 'tool_use'),
  extend(request, content, calls, answers) {
    const results = calls.map(({ id }, i) => ({ type: 'tool_result', tool_use_id: id, content: answers[i] }));
    const answer = user(calls.length > 0 ? results : answers[0]);
    return { messages: [...request.messages, { role: 'assistant', content }, answer] };
  },
};

const responses = {
  fold(events) {
    const done = events.filter((event) => event.type === 'response.output_item.done').map((event) => event.item);
    const last = events.at(-1);
    return done.length > 0 ? done : (last.response ?? last).output ?? [];
  },
  calls: (items) => items.filter((item) => ['function_call', 'custom_tool_call'].includes(item.type))
    .map(({ call_id: id, name, type }) => ({ id, name, type })),
  extend({ input = [] }, items, calls, answers) {
    const results = calls.map(({ id, type }, i) => ({ type: `${type}_output`, call_id: id, output: answers[i] }));
    const earlier = typeof input === 'string' ? [user(input)] : input;
    return { input: [...earlier, ...items, ...(calls.length > 0 ? results : answers.map(user))] };
  },
};

/** Takes a request {format, body} and the JSON texts of its reply. Gives {calls, body(answers)}. */
export function nextTurn({ format, body }, texts) {
  const { fold, calls: listCalls, extend } = { chat, messages, responses }[format];
  const request = parseExactly(body);
  const turn = fold(texts.map(parseExactly));
  const calls = listCalls(turn);
  return { calls, body: (answers) => indent(JSON.stringify({ ...request, ...extend(request, turn, calls, answers) })) };
}
