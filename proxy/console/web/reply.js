// The playground's reply, drawn as it arrives.

import { badge, choice, empty, failure, fill, h, panel } from './dom.js';
import { count } from './numbers.js';

const titles = { reasoning: 'Reasoning', text: 'Text', call: 'Tool call' };

const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(2)} s`;

/** One reply. The readers in formats.js fill it in. */
class Reply {
  blocks = h('div', { class: 'blocks', id: 'blocks' });
  raw = h('pre', { class: 'code', id: 'raw' });
  #bodies = new Map();
  #facts = {};
  #start = performance.now();
  #firstOutput;

  get empty() {
    return this.#bodies.size === 0;
  }

  has(place) {
    return Boolean(this.#bodies.get(place)?.hasChildNodes());
  }

  add(place, kind, text, name) {
    if (typeof text !== 'string') text = '';
    if (!text && !name) return;
    this.#firstOutput ??= performance.now() - this.#start;
    if (!this.#bodies.has(place)) {
      const body = h('p');
      this.#bodies.set(place, body);
      this.blocks.append(h('div', { class: `block ${kind}` }, h('h3', {}, titles[kind], name && h('code', {}, name)), body));
    }
    if (text) this.#bodies.get(place).append(text);
  }

  addRaw(text) {
    this.raw.append(text);
  }

  /** Notes the facts that are given, and keeps the others. */
  set(facts) {
    for (const [name, value] of Object.entries(facts)) this.#facts[name] = value ?? this.#facts[name];
  }

  summary() {
    const { id, stop, input, output } = this.#facts;
    return Object.entries({
      'Ended by': stop,
      Tokens: output !== undefined && `${count(input ?? 0)} in, ${count(output)} out`,
      'First output': this.#firstOutput && seconds(this.#firstOutput),
      Total: seconds(performance.now() - this.#start),
      'Request id': id,
    }).map(([name, value]) => value && h('div', {}, h('dt', {}, name), h('dd', {}, value)));
  }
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

export function replyPanel() {
  const status = h('span', { id: 'status', role: 'status' });
  const facts = h('dl', { class: 'facts', id: 'facts' });
  const body = h('div', { class: 'scroll', tabindex: 0, role: 'region', 'aria-label': 'Reply text', 'data-view': 'read' },
    empty('No reply yet', 'Send the request to see its text, reasoning and tool calls arrive.'));
  const view = choice('view', 'View', { read: 'Read', raw: 'Raw' }, 'read', (value) => { body.dataset.view = value; });
  const element = panel('reply', 'Reply', [status, view], body, facts);
  follow(body);

  /** Shows what receive puts in a new reply, and then how it ended. */
  async function show(signal, receive) {
    const reply = new Reply();
    fill(body, reply.blocks, reply.raw);
    fill(facts);
    fill(status, h('span', { class: 'spinner' }), h('span', { class: 'note' }, 'Receiving'));
    element.scrollIntoView({ block: 'nearest' });
    try {
      await receive(reply);
      fill(status, badge('Done', 'good'));
      if (reply.empty) reply.blocks.append(empty('An empty reply', 'The model ended without any output.'));
    } catch (error) {
      fill(status, signal.aborted ? badge('Stopped') : badge('Failed', 'bad'));
      if (!signal.aborted) body.append(failure(error.status ? `Status ${error.status}` : 'The request failed', error));
    }
    fill(facts, reply.summary());
  }
  return { element, show };
}
