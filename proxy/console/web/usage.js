// The page "Keys and usage".

import { ask, key } from './api.js';
import { chart } from './chart.js';
import { badge, button, choice, empty, fill, h, heading, loader, panel, table } from './dom.js';
import { keyGate, openRotateDialog } from './keys.js';
import { aligner, amount, count, plural } from './numbers.js';

const title = 'Keys and usage';

const figure = (id, label, value, note) =>
  h('div', { id }, h('dt', {}, label), h('dd', { class: 'figure' }, value), h('dd', { class: 'note' }, note));

function balanceNote({ balance, reserved }) {
  if (balance === undefined) return 'This key has no balance to run out of';
  if (Number(balance) <= 0) return 'Used up: ask for a top-up';
  return Number(reserved) > 0 ? `${reserved} is held by open requests` : 'Nothing is held by open requests';
}

const figures = (usage) => h('dl', { class: 'figures' },
  figure('balance', 'Balance', usage.balance === undefined ? 'No limit' : amount(usage.balance), balanceNote(usage)),
  figure('spent', `Spent in ${usage.days.length} days`, amount(usage.spent), plural(usage.requests, 'request')),
  figure('rate', 'Requests a minute', usage.rate ? count(usage.rate) : 'No limit', usage.models?.join(', ') ?? 'On every model'));

function spendingPanel() {
  let days = '30';
  const body = h('div');
  const load = loader(body, 'Spending could not be loaded', async (signal) => {
    const usage = await ask(`usage?days=${days}`, { signal });
    return [figures(usage), usage.requests > 0 ? chart(usage.days) : empty('Nothing spent', `This key has made no request in ${days} days.`)];
  });
  load();
  const range = choice('days', 'Period', { 7: '7 days', 30: '30 days', 90: '90 days' }, days, (value) => {
    days = value;
    load();
  });
  return panel('spending', 'Spending', range, body);
}

function rowColumns(rows) {
  const align = aligner(rows.map((row) => row.cost));
  const tokens = (name, total, parts) => ({
    title: name,
    numeric: true,
    cell: (row) => h('span', {}, count(row[total]),
      Object.entries(parts).map(([part, label]) => row[part] > 0 && h('small', {}, `${count(row[part])} ${label}`))),
  });
  const time = (row) => new Date(row.time).toLocaleString('en', {
    month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
  });
  const outcome = (row) => h('span', { class: 'badges' },
    badge(row.outcome, { completed: 'good', failed: 'bad' }[row.outcome]),
    row.estimated && badge('estimated', 'warn', 'The upstream did not report all of its usage'));
  return [
    { title: 'Request id', cell: (row) => h('code', {}, row.request_id) },
    { title: 'Time', cell: (row) => h('time', { datetime: row.time }, time(row)) },
    { title: 'Model', cell: (row) => h('span', {}, row.model) },
    { title: 'Outcome', cell: outcome },
    tokens('Input', 'input', { cache_read: 'cached', cache_write: 'written to cache' }),
    tokens('Output', 'output', { reasoning: 'reasoning' }),
    { title: 'Cost', numeric: true, cell: (row) => align(row.cost) },
  ];
}

function requestsPanel() {
  let id = '';
  let cursors = ['']; // where each page so far begins
  let next;
  const body = h('div');
  const position = h('span', { class: 'note', role: 'status' });
  // aria-disabled, since a disabled button would drop the keyboard's focus on the last page.
  const pager = (name, label, move) => button(label, (event) => {
    if (event.target.ariaDisabled === 'true') return;
    move();
    load();
  }, { id: name });
  const newer = pager('newer', 'Newer', () => cursors.pop());
  const older = pager('older', 'Older', () => cursors.push(next));

  const load = loader(body, 'Requests could not be loaded', async (signal) => {
    newer.ariaDisabled = older.ariaDisabled = 'true';
    const page = await ask(`requests?${new URLSearchParams({ id, before: cursors.at(-1) })}`, { signal });
    next = page.next;
    newer.ariaDisabled = String(cursors.length === 1);
    older.ariaDisabled = String(!next);
    fill(position, `Page ${cursors.length}`);
    if (page.rows.length > 0) return table('Requests', rowColumns(page.rows), page.rows);
    if (id) return empty('No such request', 'This key has none with the id ', h('code', {}, id), '. Give the whole of a reply’s x-request-id.');
    return empty('No requests yet', 'Send one from the ', h('a', { href: '#playground' }, 'playground'), ' and it will be listed here.');
  });
  load();

  function search(event) {
    event.preventDefault();
    id = input.value.trim();
    cursors = [''];
    load();
  }
  const input = h('input', {
    id: 'request-id', type: 'search', placeholder: 'Request id', 'aria-label': 'Request id', spellcheck: 'false', autocapitalize: 'off',
    oninput: (event) => input.value === '' && search(event),
  });
  const form = h('form', { class: 'search', role: 'search', onsubmit: search }, input, h('button', {}, 'Search'));
  return panel('requests', 'Requests', form, body, h('footer', {}, position, h('div', { class: 'actions' }, newer, older)));
}

export function usagePage({ session, refresh }) {
  if (!session.has_store) {
    return h('div', { class: 'page' },
      heading(title, 'A key’s balance, its spending and each of its requests.'),
      h('div', { class: 'panel' }, empty('This proxy keeps no accounts',
        'Add ', h('code', {}, 'store: triglot.db'), ' to its config, then issue a key with ', h('code', {}, 'triglot keys add'), '.')));
  }
  if (!session.key_name) {
    const why = key.get() ? 'The key in use has no account. Enter one' : 'To see a balance and its requests, enter a key';
    return keyGate([why, ' from ', h('code', {}, 'triglot keys add'), ', or the demo’s sample key.'], refresh);
  }
  return h('div', { class: 'page' },
    heading(title, ['For the key ', h('strong', {}, session.key_name), '.'], button('Rotate key', openRotateDialog, { id: 'rotate' })),
    spendingPanel(),
    requestsPanel(),
    h('p', { class: 'note' }, 'Amounts are in the currency of the prices. The chart’s days are UTC; the requests’ times are local.'));
}
