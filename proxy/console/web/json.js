// JSON handled as text, so that what is shown and copied keeps its digits, escapes and order.

import { h } from './dom.js';

// A string (unfinished ones too), a sign, or a word such as a number.
const token = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[{}[\]:,]|[^\s{}[\]:,"]+/g;
const mostHighlighted = 60_000;
const longestLine = 26;
const deepestIndent = 32;

const opens = (text) => text === '{' || text === '[';
const closes = (text) => text === '}' || text === ']';

/** Throws an error that says why, unless the text is a JSON object. */
export function parseObject(text) {
  const value = JSON.parse(text.trim());
  if (value === null || typeof value !== 'object' || Array.isArray(value)) throw new Error('A request is a JSON object.');
  return value;
}

/** Parses JSON so that JSON.stringify gives its numbers back digit for digit, where the browser can. */
export const parseExactly = (text) => JSON.parse(text, (_, value, { source } = {}) =>
  (typeof value === 'number' && source && source !== String(value) ? JSON.rawJSON(source) : value));

/** Lays valid JSON out with an indent of two, and short inner values on one line. */
export function indent(text) {
  const pieces = [];
  const open = []; // where each unclosed value begins in pieces
  let previous = '';
  for (const [current] of text.matchAll(token)) {
    const start = closes(current) ? open.pop() : undefined;
    const breaks = previous === ',' || opens(previous) !== closes(current);
    const lead = breaks ? `\n${'  '.repeat(Math.min(open.length, deepestIndent))}` : '';
    pieces.push(lead + (current === ':' ? ': ' : current));
    if (opens(current)) open.push(pieces.length - 1);
    if (start > 0 && pieces.length - start <= longestLine) joinIfShort(pieces, start + 1);
    previous = current;
  }
  return pieces.join('');
}

function joinIfShort(pieces, from) {
  const line = pieces.slice(from).map((piece) => (piece === ',' ? ', ' : piece.trimStart()));
  if (line.reduce((length, piece) => length + piece.length, 0) <= longestLine) pieces.splice(from, Infinity, line.join(''));
}

/** Sets a top-level member of an object to a string, and leaves the rest as it was typed. */
export function setMember(text, name, value) {
  const [quotedName, quotedValue] = [name, value].map((part) => JSON.stringify(part));
  const tokens = [...text.matchAll(token)];
  let depth = 0;
  for (const [i, [current]] of tokens.entries()) {
    depth += opens(current) - closes(current);
    const old = tokens[i + 2];
    if (depth === 1 && current === quotedName && tokens[i + 1]?.[0] === ':' && old) {
      return text.slice(0, old.index) + quotedValue + text.slice(old.index + old[0].length);
    }
  }
  return text.replace('{', () => `{\n  ${quotedName}: ${quotedValue}${tokens[1]?.[0] === '}' ? '\n' : ','}`);
}

/** Returns the text as coloured nodes. It need not be valid. */
export function highlight(text) {
  if (text.length > mostHighlighted) return text;
  const nodes = new DocumentFragment();
  let end = 0;
  for (const { 0: current, index } of text.matchAll(token)) {
    if ('{}[]:,'.includes(current)) continue;
    nodes.append(text.slice(end, index));
    end = index + current.length;
    const stringKind = text[end] === ':' ? 'name' : 'string';
    nodes.append(h('span', { class: `json-${current[0] === '"' ? stringKind : 'word'}` }, current));
  }
  nodes.append(text.slice(end));
  return nodes;
}
