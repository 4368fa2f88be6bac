// What the upstream would be sent for the playground's request and, once it has been sent, what really happened.

import { call } from './api.js';
import { badge, empty, fill, h, loader, panel } from './dom.js';
import { formats } from './formats.js';
import { highlight, indent } from './json.js';
import { story } from './story.js';

const kinds = [['dropped', 'Dropped', 'bad'], ['changed', 'Changed', 'warn'], ['overridden', 'Overridden', 'warn']];

/** Lists what a reply's headers name, or returns undefined if that is nothing. */
function losses(headers) {
  const rows = kinds.map(([kind, title, tone]) => {
    const names = headers?.get(`x-triglot-${kind}`)?.split(', ');
    return names && h('div', { class: kind },
      h('dt', {}, title), h('dd', { class: 'badges' }, names.map((name) => badge(name, `mono ${tone}`))));
  });
  return rows.some(Boolean) ? h('dl', { class: 'losses' }, rows) : undefined;
}

const note = (text) => h('p', { class: 'losses note' }, text);

function happened({ record, headers }) {
  if (record) return story(record);
  if (record === undefined) return note('This is known when the request has ended.');
  return [losses(headers), note('The proxy has no record of its attempts. Another replica may have served it.')];
}

/** request returns {format, body}, or undefined while the editor holds no request. */
export function previewPanel(request) {
  let sent; // the latest reply
  const upstream = h('span', { id: 'upstream-format' });
  const actual = h('section', { id: 'happened' });
  const expected = h('div', { id: 'preview' });
  const element = panel('upstream', 'Sent upstream', upstream,
    h('div', { class: 'scroll', tabindex: 0, role: 'region', 'aria-label': 'The upstream’s request' }, actual, expected));

  function showHappened() {
    const current = request();
    actual.hidden = !sent || sent.request.format !== current?.format || sent.request.body !== current.body;
  }

  const load = loader(expected, 'This request would be refused', async (signal) => {
    const current = request();
    if (!current) return empty('Waiting for valid JSON', 'The translation follows the request as you type.');
    const response = await call(`console/api/preview/${current.format}`, { body: current.body, signal });
    const format = response.headers.get('x-triglot-upstream-format');
    fill(upstream, badge(`as ${formats[format]?.title ?? format}`));
    return [
      h('h3', { class: 'caption' }, 'Preview, for the model’s first target'),
      losses(response.headers) ?? h('p', { class: 'losses whole' }, 'Nothing would be dropped or changed.'),
      h('pre', { class: 'code', id: 'upstream-body' }, highlight(indent(await response.text()))),
    ];
  });

  return {
    element,
    update() {
      showHappened();
      load();
    },
    showSent(reply) {
      sent = reply;
      fill(actual, h('h3', { class: 'caption' }, 'What happened'), happened(reply));
      showHappened();
    },
    clear() {
      sent = undefined;
      for (const part of [upstream, actual, expected]) fill(part);
    },
  };
}
