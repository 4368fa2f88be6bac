// What happened to one request: its attempts, and what was given up.

import { badge, h } from './dom.js';

const faults = {
  request: 'Refused by triglot',
  upstream: 'The upstream failed',
  connection: 'The connection failed',
  timeout: 'The upstream went silent',
  client: 'The client left',
};

export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
}

/** A stream that fails has been sent as 200, so the status alone does not tell. */
export function statusBadge({ status, error }) {
  if (!error) return badge(status, 'good');
  if (error.kind === 'client') return badge('cancelled');
  if (!status) return badge('no reply', 'bad');
  return badge(status < 300 ? `${status}, then failed` : status, 'bad');
}

const words = (error) => h('p', { class: 'words' },
  error.message,
  error.code && [' ', badge(error.code, 'mono')],
  error.retry_after_ms > 0 && [' ', badge(`retry after ${Math.ceil(error.retry_after_ms / 1000)} s`, 'warn')]);

const lossesOf = ({ dropped = [], changed = [] }) => [
  ...dropped.map((loss) => ({ ...loss, verb: 'dropped', tone: 'bad' })),
  ...changed.map((loss) => ({ ...loss, verb: 'changed', tone: 'warn' })),
];

/** Names what an attempt gave up that the one before it, on the same target, had not. */
function difference(attempt, before) {
  if (before?.upstream !== attempt.upstream || before.model !== attempt.model) return false;
  const earlier = lossesOf(before).map((loss) => loss.verb + loss.name);
  const added = lossesOf(attempt).filter((loss) => !earlier.includes(loss.verb + loss.name));
  const how = added.length > 0 ? `with ${added.map((loss) => `${loss.name} ${loss.verb}`).join(', ')}` : attempt.reshaped ? 'in another form, with nothing more given up' : 'unchanged';
  return h('p', { class: 'note' }, `Sent again ${how}.`);
}

function span(attempt, total) {
  const bar = h('i', { class: attempt.error ? 'bad' : 'good' });
  bar.style.left = `${Math.min(99, (100 * attempt.start_ms) / total)}%`;
  bar.style.width = `${(100 * attempt.total_ms) / total}%`;
  return h('div', { class: 'span', 'aria-hidden': 'true' }, bar);
}

const attemptItem = (request) => (attempt, i) => h('li', {},
  h('div', { class: 'attempt' },
    h('span', {}, h('strong', {}, attempt.upstream), ' ', attempt.model && h('code', {}, attempt.model), h('span', { class: 'note' }, ` as ${attempt.format}`)),
    statusBadge(attempt),
    span(attempt, request.total_ms || 1),
    h('span', { class: 'numeric' }, duration(attempt.total_ms))),
  difference(attempt, request.attempts[i - 1]),
  attempt.error && words(attempt.error),
  attempt.upstream_id && h('p', { class: 'note' }, 'Its request id is ', h('code', {}, attempt.upstream_id)));

function givenUp(request) {
  const row = (name, tone, verb, why) => h('div', {}, h('dt', {}, badge(name, `mono ${tone}`)), h('dd', {}, h('strong', {}, `${verb}. `), why));
  const rows = [
    ...lossesOf(request).map((loss) => row(loss.name, loss.tone, loss.verb === 'dropped' ? 'Dropped' : 'Changed', loss.why)),
    ...(request.overrides ?? []).map((path) => row(path, '', 'Overridden', 'The proxy’s config sets or removes it.')),
  ];
  return rows.length > 0 ? h('dl', { class: 'given-up' }, rows) : h('p', { class: 'good' }, 'Nothing was dropped or changed.');
}

const section = (title, ...body) => h('section', {}, h('h3', {}, title), ...body);

export function story(request) {
  const { error, attempts } = request;
  const toldByAnAttempt = attempts.at(-1)?.error?.message === error?.message;
  return h('div', { class: 'story' },
    error && !toldByAnAttempt && section(faults[error.kind] ?? 'triglot could not serve it', words(error)),
    attempts.length > 0 && section('Attempts', h('ol', { class: 'attempts' }, attempts.map(attemptItem(request)))),
    attempts.length > 0 && request.format && section('Given up', givenUp(request)));
}
