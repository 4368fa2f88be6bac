// The panel that pages through a key's requests.

import { ask } from './api.js';
import { badge, button, empty, fill, h, painter, panel, table } from './dom.js';
import { aligner, count, localTime } from './numbers.js';

function columns(rows) {
  const align = aligner(rows.map((row) => row.cost));
  const tokens = (title, total, parts) => ({
    title,
    numeric: true,
    cell: (row) => h('span', {}, count(row[total]),
      Object.entries(parts).map(([part, label]) => row[part] > 0 && h('small', {}, `${count(row[part])} ${label}`))),
  });
  const outcome = (row) => h('span', { class: 'badges' },
    badge(row.outcome, { completed: 'good', failed: 'bad' }[row.outcome]),
    row.estimated && badge('estimated', 'warn', 'The upstream did not report all of its usage'));
  return [
    { title: 'Request id', cell: (row) => h('code', {}, row.request_id) },
    { title: 'Time', cell: (row) => localTime(row.time) },
    { title: 'Model', cell: (row) => h('span', {}, row.model) },
    rows.some((row) => row.upstream) && { title: 'Upstream', cell: (row) => h('span', {}, row.upstream) },
    { title: 'Outcome', cell: outcome },
    tokens('Input', 'input', {
      cache_read: 'cached', cache_write: 'written to cache', cache_write_1h: 'of those for an hour',
    }),
    tokens('Output', 'output', { reasoning: 'reasoning' }),
    { title: 'Cost', numeric: true, cell: (row) => align(row.cost) },
  ].filter(Boolean);
}

export const refusalsTable = (refusals) => table('Refused requests', [
  { title: 'Request id', cell: (refusal) => h('code', {}, refusal.request_id) },
  { title: 'Time', cell: (refusal) => localTime(refusal.time) },
  { title: 'Status', cell: (refusal) => badge(`refused ${refusal.status}`, 'bad numeric') },
  { title: 'Why', cell: (refusal) => h('span', { class: 'prose' }, refusal.message) },
], refusals);

function drawPage({ rows, refusals }, id) {
  const tables = [refusals && refusalsTable(refusals), rows.length > 0 && table('Requests', columns(rows), rows)];
  if (tables.some(Boolean)) return tables;
  if (!id) return empty('No requests yet', 'Send one from the ', h('a', { href: '#playground' }, 'playground'), '.');
  return empty('No such request', 'This key was charged for none with the id ', h('code', {}, id),
    ', and none was refused lately. Give the whole of a reply’s x-request-id.');
}

/** reload makes the page call read and then show, which it also does every few seconds. */
export function requestsPanel(reload) {
  let query = { id: '' }; // with before or after, unless it is for the newest rows
  let page = { rows: [] };
  const body = h('div');
  const paint = painter(body, drawPage);
  const position = h('span', { class: 'note', id: 'position' });
  // aria-disabled, since a disabled button would drop the keyboard's focus on the last page.
  const pager = (id, label, cursor) => button(label, async (event) => {
    if (event.target.ariaDisabled === 'true') return;
    query = { id: query.id, ...cursor() };
    await reload();
    if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
  }, { id, 'aria-disabled': 'true' });
  const newer = pager('newer', 'Newer', () => ({ after: page.rows[0]?.seq ?? page.before - 1 }));
  const older = pager('older', 'Older', () => ({ before: page.next }));

  function search(event) {
    event.preventDefault();
    query = { id: input.value.trim() };
    reload();
  }
  const input = h('input', {
    id: 'request-id', type: 'search', placeholder: 'Request id', 'aria-label': 'Request id', spellcheck: 'false',
    autocapitalize: 'off', oninput: (event) => input.value === '' && search(event),
  });
  const form = h('form', { class: 'search', role: 'search', onsubmit: search }, input, h('button', {}, 'Search'));
  const element = panel('requests', 'Requests', form, body,
    h('footer', {}, position, h('div', { class: 'actions' }, newer, older)));

  /** Leaves out rows after the last that the account's figures include. */
  const read = (last, signal) => ask(`requests?${new URLSearchParams({ ...query, head: last + 1 })}`, { signal });

  function show(found, last) {
    page = found;
    const { id } = query;
    const { rows, before, next } = page;
    query = { id, ...(before && { before }) };
    newer.ariaDisabled = String(!before);
    older.ariaDisabled = String(!next);
    fill(position, !id && rows.length > 0 && `${count(rows.at(-1).seq)} to ${count(rows[0].seq)} of ${count(last)}`);
    paint(page, id);
  }
  return { element, read, show };
}
