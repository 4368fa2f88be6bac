// The page "Requests": the proxy's latest, as they end.

import { ask } from './api.js';
import { bodies } from './bodies.js';
import { badge, button, choice, empty, fill, h, heading, panel } from './dom.js';
import { count, plural } from './numbers.js';
import { duration, statusBadge, story } from './story.js';

const pollInterval = 1000;
const mostRows = 256;

const filters = {
  all: { title: 'All', keeps: () => true },
  failed: { title: 'Failed', keeps: (request) => request.error && request.error.kind !== 'client' },
  retried: { title: 'Retried', keeps: (request) => request.attempts.length > 1 },
};

const cacheShare = ({ input, cache_read: read }) => `${Math.floor((100 * read) / input)}%`;
const cell = (name, main, note) => h('span', { class: `cell-${name}` }, main, note && h('small', {}, note));

function cells(request) {
  const { attempts, usage, dropped = [], changed = [] } = request;
  const last = attempts.at(-1);
  const route = [request.format, request.format && last?.format].filter(Boolean).join(' → ');
  const time = new Date(request.time).toLocaleTimeString('en', { hourCycle: 'h23' });
  return [
    cell('time', h('time', { datetime: request.time }, time)),
    cell('model', h('strong', {}, request.model || request.asked_model || request.endpoint),
      [request.endpoint !== request.format && request.asked_model && request.endpoint, route].filter(Boolean).join(', ')),
    cell('target', last?.upstream, last?.model),
    cell('outcome', h('span', { class: 'badges' },
      statusBadge(request),
      attempts.length > 1 && badge(`${attempts.length} attempts`, 'warn'),
      dropped.length > 0 && badge(`${dropped.length} dropped`),
      changed.length > 0 && badge(`${changed.length} changed`))),
    cell('tokens', usage && `${usage.estimated ? '~' : ''}${count(usage.input)} in, ${count(usage.output)} out`,
      usage?.cache_read > 0 && `${cacheShare(usage)} cached`),
    cell('duration', duration(request.total_ms)),
    cell('cost', request.cost),
  ];
}

function facts(request) {
  const { usage = {} } = request;
  const fact = (title, value) => Boolean(value) && h('div', {}, h('dt', {}, title), h('dd', {}, value));
  const tokens = (n) => n > 0 && count(n);
  return h('dl', { class: 'facts' },
    fact('Request id', h('code', {}, request.id)),
    fact('Asked for', request.asked_model),
    fact('Reply', request.stream ? 'streamed' : 'whole'),
    fact('First byte', duration(request.ttfb_ms)),
    fact('Read from cache', tokens(usage.cache_read)),
    fact('Written to cache', tokens(usage.cache_write)),
    fact('Reasoning', tokens(usage.reasoning)),
    fact('Tokens', usage.estimated && 'partly estimated'));
}

function row(request) {
  const element = h('details', { class: 'request', 'data-id': request.id }, h('summary', {}, cells(request)));
  element.addEventListener('toggle', () => {
    element.append(h('div', { class: 'told' }, facts(request), story(request), request.recording && bodies(request)));
  }, { once: true });
  return element;
}

/** Rows are only added and hidden, so that one that is open or has the focus stays as it is. */
function requestList() {
  const element = h('div', { id: 'live-list' });
  const nothing = h('div');
  const requests = new Map(); // by row
  const view = { filter: 'all', search: '' };

  function matches(request) {
    const names = [request.id, request.asked_model, request.model, ...request.attempts.flatMap((a) => [a.upstream, a.model, a.upstream_id])];
    return filters[view.filter].keeps(request) && names.some((name) => name?.toLowerCase().includes(view.search));
  }
  function show(changes) {
    Object.assign(view, changes);
    for (const [shown, request] of requests) shown.hidden = !matches(request);
    if (requests.size === 0) fill(nothing, empty('No requests yet', 'Point a client at this proxy, or use the ', h('a', { href: '#playground' }, 'playground'), '.'));
    else fill(nothing, !element.querySelector('.request:not([hidden])') && empty('None matches', 'Change the filter or the search.'));
  }
  function add(newestFirst) {
    const rows = newestFirst.map(row);
    rows.forEach((made, i) => requests.set(made, newestFirst[i]));
    element.prepend(...rows);
    for (const old of [...element.children].slice(mostRows).filter((child) => !child.open)) {
      old.remove();
      requests.delete(old);
    }
    show();
  }
  const titles = { time: 'Time', model: 'Model', target: 'Target', outcome: 'Outcome', tokens: 'Tokens', duration: 'Took', cost: 'Cost' };
  const head = h('div', { class: 'columns', 'aria-hidden': 'true' }, Object.entries(titles).map(([name, title]) => cell(name, title)));
  return { parts: [head, element, nothing], add, show };
}

const footnote = ({ others, recording }) => [
  others > 0 && `${plural(others, 'more request')} came with another key, which alone can see ${others === 1 ? 'it' : 'them'}. `,
  !recording && ['To see the bodies too, start triglot with ', h('code', {}, '--record DIR'), '.'],
].flat();

export async function livePage({ signal }) {
  const list = requestList();
  const note = h('p', { class: 'note', id: 'live-note' });
  const problem = h('p', { class: 'problem', id: 'live-problem', role: 'alert' });
  let after = '';
  let paused = false;

  async function fetchNew() {
    const page = await ask(`recent?after=${after}`, { signal });
    if (page.requests.length > 0 || after === '') list.add(page.requests);
    after = page.requests[0]?.seq ?? (after || 1);
    if (note.textContent !== fill(h('p'), footnote(page)).textContent) fill(note, footnote(page));
  }
  async function poll() {
    try {
      if (!paused && !document.hidden) await fetchNew();
      fill(problem);
    } catch (error) {
      if (problem.textContent !== error.message) fill(problem, error.message);
    }
    if (!signal.aborted) setTimeout(poll, pollInterval);
  }
  await fetchNew();
  setTimeout(poll, pollInterval);

  const pause = button('Pause', () => {
    paused = !paused;
    pause.textContent = paused ? 'Resume' : 'Pause';
  }, { id: 'pause' });
  const titles = Object.fromEntries(Object.entries(filters).map(([name, { title }]) => [name, title]));
  const tools = [
    choice('filter', 'Show', titles, 'all', (filter) => list.show({ filter })),
    h('input', {
      id: 'live-search', type: 'search', placeholder: 'Id, model or upstream', 'aria-label': 'Search', spellcheck: 'false', autocapitalize: 'off',
      oninput: (event) => list.show({ search: event.target.value.trim().toLowerCase() }),
    }),
  ];
  return h('div', { class: 'page live' },
    heading('Requests', 'The latest, as they end. Open one to see what happened to it.', pause),
    problem,
    panel('live', 'Newest first', tools, ...list.parts),
    note);
}
