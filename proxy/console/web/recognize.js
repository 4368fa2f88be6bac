// Tells a request's format from what only that format has.

const marks = {
  chat: {
    fields: [
      'messages', 'max_completion_tokens', 'response_format', 'reasoning_effort', 'functions', 'stop', 'seed', 'n',
      'frequency_penalty', 'presence_penalty', 'logit_bias', 'logprobs', 'modalities', 'stream_options',
    ],
    tool: (tool) => tool.function,
    message: (message) => message.tool_calls || ['system', 'developer', 'tool', 'function'].includes(message.role),
    parts: ['image_url', 'input_audio', 'file'],
  },
  messages: {
    fields: ['messages', 'system', 'stop_sequences', 'thinking', 'output_config', 'top_k'],
    tool: (tool) => tool.input_schema || /_\d{8}$/.test(tool.type),
    parts: ['tool_use', 'tool_result', 'thinking', 'redacted_thinking', 'image', 'document'],
  },
  responses: {
    fields: ['input', 'instructions', 'max_output_tokens', 'previous_response_id', 'text', 'include', 'truncation'],
    tool: (tool) => tool.type === 'function' && tool.name,
  },
};

// Servers take each other's settings, so the shape of a tool or a message says more than a field does.
const shapeWeight = 3;

const objects = (list) => (Array.isArray(list) ? list.filter((item) => item && typeof item === 'object') : []);

function score(request, { fields, tool, message, parts }) {
  const messages = objects(request.messages);
  const shapes = [
    objects(request.tools).some(tool),
    message && messages.some(message),
    parts && messages.flatMap(({ content }) => objects(content)).some(({ type }) => parts.includes(type)),
  ];
  return fields.filter((name) => name in request).length + shapeWeight * shapes.filter(Boolean).length;
}

/** The formats that fit a request best: several if nothing tells them apart. */
export function likelyFormats(request = {}) {
  const scores = Object.entries(marks).map(([format, formatMarks]) => [format, score(request, formatMarks)]);
  const best = Math.max(...scores.map(([, points]) => points));
  return scores.filter(([, points]) => points === best).map(([format]) => format);
}
