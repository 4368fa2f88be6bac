// What the upstream is sent for the playground's request.

import { call } from './api.js';
import { badge, empty, fill, h, loader, panel } from './dom.js';
import { formats } from './formats.js';
import { highlight, indent } from './json.js';

function losses(headers) {
  const rows = [['dropped', 'Dropped', 'bad'], ['changed', 'Changed', 'warn']].map(([id, title, tone]) => {
    const names = headers.get(`x-triglot-${id}`)?.split(', ');
    return names && h('div', { id }, h('dt', {}, title), h('dd', { class: 'badges' }, names.map((name) => badge(name, `mono ${tone}`))));
  });
  return rows.some(Boolean) ? h('dl', { class: 'losses' }, rows) : h('p', { class: 'losses whole' }, 'Nothing is dropped or changed.');
}

/** request returns {format, body}, or undefined while the editor holds no request. */
export function previewPanel(request) {
  const upstream = h('span', { id: 'upstream-format' });
  const body = h('div', { class: 'scroll', tabindex: 0, role: 'region', 'aria-label': 'The upstream’s request' });
  const update = loader(body, 'This request would be refused', async (signal) => {
    const current = request();
    if (!current) return empty('Waiting for valid JSON', 'The translation follows the request as you type.');
    const response = await call(`console/api/preview/${current.format}`, { body: current.body, signal });
    fill(upstream, badge(`as ${formats[response.headers.get('x-triglot-upstream-format')].title}`));
    return [losses(response.headers), h('pre', { class: 'code', id: 'upstream-body' }, highlight(indent(await response.text())))];
  });
  return { element: panel('upstream', 'Sent upstream', upstream, body), update };
}
