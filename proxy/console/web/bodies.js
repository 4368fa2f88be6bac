// A recorded request's bodies, with the client's side next to the upstream's.

import { ask } from './api.js';
import { choice, fill, h, loader } from './dom.js';
import { highlight, indent } from './json.js';

function laidOut(text) {
  try {
    JSON.parse(text);
  } catch {
    return text; // a stream, or a body that is broken
  }
  return highlight(indent(text));
}

function content(message) {
  if (message.body) return h('pre', { class: 'code' }, laidOut(message.body));
  return h('p', { class: 'note code' }, message.body_base64 ? 'This body is not text. The file has it in base64.' : 'No body.');
}

const pane = (name, title, note, message) => h('figure', { 'data-body': name },
  h('figcaption', {}, h('strong', {}, title), h('span', { class: 'note' }, note, message.truncated && ', only its start')),
  h('div', { class: 'scroll', tabindex: 0, role: 'region', 'aria-label': title }, content(message)));

function panes(client, attempt) {
  const sent = (name, title, side, base = '') => pane(name, title, `${side.method} ${base}${side.path}`, side.request);
  const got = (name, title, side) => pane(name, title, side.reply.status ?? 'no reply', side.reply);
  return [
    sent('client-request', 'The client sent', client),
    attempt && sent('upstream-request', `${attempt.upstream} was sent`, attempt, '[its URL]'),
    got('client-reply', 'The client got', client),
    attempt && got('upstream-reply', `${attempt.upstream} answered`, attempt),
  ];
}

function compare(seq, { client, attempts }) {
  const grid = h('div', { class: 'panes' });
  const show = (i) => fill(grid, panes(client, attempts[i]));
  const last = attempts.length - 1;
  show(last);
  const numbers = Object.fromEntries(attempts.map((_, i) => [i, i + 1]));
  return [
    last > 0 && h('div', { class: 'which' }, h('span', { class: 'note' }, 'Attempt'), choice(`attempt-${seq}`, 'Attempt', numbers, String(last), show)),
    grid,
  ];
}

export function bodies(request) {
  const body = h('div', { class: 'stack' });
  loader(body, 'The bodies could not be loaded', async (signal) => {
    const saved = await ask(`recent/bodies?seq=${request.seq}`, { signal }).catch((error) => {
      throw Object.assign(error, { transient: true }); // the disk may be a moment behind
    });
    return compare(request.seq, saved);
  })();
  return h('section', { class: 'bodies' }, h('h3', {}, 'Bodies'), h('p', { class: 'note' }, 'Saved as ', h('code', {}, request.recording)), body);
}
