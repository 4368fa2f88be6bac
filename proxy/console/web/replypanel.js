// Shows the playground's reply, and how it ended.

import { badge, button, choice, empty, failure, fill, h, panel } from './dom.js';
import { count } from './numbers.js';

const tick = 200;

const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(2)} s`;

/** A reply that did not end has no true count of its own, so that one comes from the proxy. */
function tokens({ state, facts, record }) {
  const { input, output } = (state === 'done' && facts.output !== undefined ? facts : record?.usage) ?? {};
  if (!input && !output) return undefined;
  const doubts = [state !== 'done' && 'partial', record?.usage?.estimated && 'estimated'].filter(Boolean);
  return `${count(input ?? 0)} in, ${count(output)} out${doubts.length > 0 ? ` (${doubts.join(', ')})` : ''}`;
}

const summary = (reply) => Object.entries({
  'Ended by': reply.state === 'done' && reply.facts.stop,
  Tokens: tokens(reply),
  Cost: reply.record?.cost,
  'First output': reply.firstOutput && seconds(reply.firstOutput),
  Total: seconds(reply.elapsed),
  'Request id': reply.id,
}).map(([name, value]) => value && h('div', {}, h('dt', {}, name), h('dd', {}, value)));

const progress = (text) => [h('span', { class: 'spinner' }), h('span', { class: 'note' }, text)];

const statuses = {
  waiting: () => progress('Waiting'),
  receiving: () => progress('Receiving'),
  done: () => badge('Done', 'good'),
  stopped: () => badge('Stopped'),
  failed: () => badge('Failed', 'bad'),
};

function ending({ state, error, empty: noOutput }) {
  if (state === 'failed') return failure(error.status ? `Status ${error.status}` : 'The request failed', error);
  if (state !== 'done' || !noOutput) return '';
  return h('div', { class: 'blocks' }, empty('An empty reply', 'The model ended without any output.'));
}

/** Keeps the end of an element's content in view as it grows, until the reader scrolls away. */
function follow(scroller) {
  let following = true;
  let frame;
  scroller.addEventListener('scroll', () => {
    following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
  });
  new MutationObserver(() => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => following && scroller.scrollTo(0, scroller.scrollHeight));
  }).observe(scroller, { childList: true, subtree: true });
}

/** onanswer is given the reply that the user wants to answer. */
export function replyPanel(onanswer) {
  let reply;
  let shownState;
  let ticker;
  const status = h('span', { id: 'status', role: 'status' });
  const timer = h('span', { id: 'timer', class: 'note numeric', role: 'timer' });
  const facts = h('dl', { class: 'facts', id: 'facts' });
  const body = h('div', { class: 'scroll', tabindex: 0, role: 'region', 'aria-label': 'Reply text', 'data-view': 'read' });
  const view = choice('view', 'View', { read: 'Read', raw: 'Raw' }, 'read', (value) => { body.dataset.view = value; });
  const footer = h('footer', { class: 'actions' }, button('Answer', () => onanswer(reply), { id: 'answer' }));
  const element = panel('reply', 'Reply', [status, timer, view], body, facts, footer);
  follow(body);

  function clear() {
    clearInterval(ticker);
    shownState = undefined;
    for (const part of [status, timer, facts]) fill(part);
    fill(body, empty('No reply yet', 'Send the request to see its text, reasoning and tool calls arrive.'));
    footer.hidden = true;
    element.classList.remove('used');
  }

  function update() {
    if (reply.state !== shownState) {
      shownState = reply.state;
      fill(status, statuses[reply.state]());
      body.append(ending(reply));
    }
    fill(timer, reply.running && `${Math.floor(reply.elapsed / 1000)} s`);
    if (reply.running) return;
    clearInterval(ticker);
    fill(facts, summary(reply));
    footer.hidden = reply.state !== 'done' || reply.empty;
  }

  function show(next) {
    clear();
    reply = next;
    fill(body, reply.blocks, reply.raw);
    update();
    ticker = setInterval(update, tick);
    element.classList.add('used'); // which on a phone gives it its full height, before it is scrolled to
    element.scrollIntoView({ block: 'nearest' });
  }

  clear();
  return { element, show, update, clear };
}
