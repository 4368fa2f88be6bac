// The page "Keys and usage". Its panels are read together, again and again, so that they agree and stay current.

import { ask, key } from './api.js';
import { chart } from './chart.js';
import { badge, button, choice, empty, failure, fill, h, heading, painter, panel, poll, table } from './dom.js';
import { keyGate } from './keys.js';
import { aligner, amount, count, localTime, plural } from './numbers.js';
import { refusalsTable, requestsPanel } from './requests.js';
import { openRotateDialog } from './rotation.js';

const title = 'Keys and usage';
const refreshInterval = 2000;

const figure = (id, label, value, note) =>
  h('div', { id }, h('dt', {}, label), h('dd', { class: 'figure' }, value), h('dd', { class: 'note' }, note));

function balanceNote({ balance, reserved, refusals, top_ups: topUps }) {
  if (balance === undefined) return 'This key has no balance to run out of';
  if (Number(balance) <= 0) return 'Used up: ask for a top-up';
  const since = new Date(topUps[0]?.time ?? 0);
  if (refusals.some((refusal) => refusal.code === 'insufficient_quota' && new Date(refusal.time) > since)) {
    return h('span', { class: 'warn' }, 'A request needed more than the key could spend: see below');
  }
  return Number(reserved) > 0 ? `${reserved} is held by open requests` : 'Nothing is held by open requests';
}

const figures = (usage) => h('dl', { class: 'figures' },
  figure('balance', 'Balance', usage.balance === undefined ? 'No limit' : amount(usage.balance), balanceNote(usage)),
  usage.monthly && figure('monthly', 'Left this month', amount(usage.monthly.left),
    `Of ${usage.monthly.allowance}, renewed on ${usage.monthly.renews}`),
  figure('spent', `Spent in ${usage.days.length} days`, amount(usage.spent), plural(usage.requests, 'request')),
  figure('rate', 'Requests a minute', usage.rate ? count(usage.rate) : 'No limit',
    [usage.models?.join(', ') ?? 'On every model', usage.expires && ', until ', usage.expires && localTime(usage.expires)]));

function drawChart(days) {
  if (days.some((day) => day.requests > 0)) return chart(days);
  return empty('Nothing spent', `This key has been charged for no request in ${days.length} days.`);
}

const drawRefusals = (refusals) => refusals.length > 0 &&
  panel('refusals', 'Refused lately', h('span', { class: 'note' }, 'These cost nothing'), refusalsTable(refusals));

function drawTopUps(topUps) {
  const align = aligner(topUps.map((topUp) => topUp.amount));
  const kind = (topUp) => (topUp.amount.startsWith('-') ? badge('correction', 'warn') : badge('top-up', 'good'));
  return topUps.length > 0 && panel('top-ups', 'Latest top-ups', undefined, table('Top-ups', [
    { title: 'Time', cell: (topUp) => localTime(topUp.time) },
    { title: 'Kind', cell: kind },
    { title: 'Amount', numeric: true, cell: (topUp) => align(topUp.amount) },
  ], topUps));
}

/** A part of the page, drawn from what select picks out of the usage. */
function part(select, draw) {
  const element = h('div', { class: 'part' });
  const paint = painter(element, draw);
  return { element, show: (usage) => paint(select(usage)) };
}

async function accountPage(name, leaving) {
  let days = '30';
  let latest;
  const problem = h('div', { class: 'part', id: 'stale' });
  const requests = requestsPanel(load);
  const parts = {
    figures: part((usage) => usage, figures),
    chart: part((usage) => usage.days, drawChart),
    refusals: part((usage) => usage.refusals, drawRefusals),
    topUps: part((usage) => usage.top_ups, drawTopUps),
  };

  async function read(signal) {
    const usage = await ask(`usage?days=${days}`, { signal });
    const page = await requests.read(usage.last_seq, signal);
    signal.throwIfAborted();
    for (const { show } of Object.values(parts)) show(usage);
    requests.show(page, usage.last_seq);
    fill(problem);
  }

  async function load() {
    latest?.abort();
    latest = new AbortController();
    const signal = AbortSignal.any([leaving, latest.signal]);
    await read(signal).catch((error) => {
      if (signal.aborted || problem.hasChildNodes()) return;
      fill(problem, failure('These figures may be out of date', error));
    });
  }

  await read(leaving);
  poll(load, refreshInterval, leaving);
  const range = choice('days', 'Period', { 7: '7 days', 30: '30 days', 90: '90 days' }, days, (value) => {
    days = value;
    load();
  });
  return h('div', { class: 'page' },
    heading(title, ['For the key ', h('strong', {}, name), '.'], button('Rotate key', openRotateDialog, { id: 'rotate' })),
    problem,
    panel('spending', 'Spending', range, parts.figures.element, parts.chart.element),
    parts.refusals.element,
    requests.element,
    parts.topUps.element,
    h('p', { class: 'note' }, 'Amounts are in the currency of the prices. Days and months are UTC; times are local.'));
}

export function usagePage({ session, signal, refresh }) {
  if (!session.has_store) {
    return h('div', { class: 'page' },
      heading(title, 'A key’s balance, its spending and each of its requests.'),
      h('div', { class: 'panel' }, empty('This proxy keeps no accounts',
        'Add ', h('code', {}, 'store: triglot.db'), ' to its config, then issue a key with ',
        h('code', {}, 'triglot keys add'), '.')));
  }
  if (!session.key_name) {
    const why = key.get() ? 'The key in use has no account. Enter one' : 'To see a balance and its requests, enter a key';
    return keyGate([why, ' from ', h('code', {}, 'triglot keys add'), ', or the demo’s sample key.'], refresh);
  }
  return accountPage(session.key_name, signal);
}
