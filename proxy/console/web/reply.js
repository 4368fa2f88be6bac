// One request from the playground, and its reply as it arrives. The readers in formats.js fill it in.

import { call, randomText } from './api.js';
import { h } from './dom.js';
import { formats, readReply } from './formats.js';

const titles = { reasoning: 'Reasoning', text: 'Text', call: 'Tool call' };

export class Reply {
  // Chosen here, so that a request with no answer can still be looked up.
  id = `console-${randomText(16).toLowerCase()}`;
  /** One of waiting, receiving, done, stopped and failed. */
  state = 'waiting';
  error;
  headers;
  /** The proxy's account of the request: undefined until it has been asked for, and null if it has none. */
  record;
  /** What the reply says of itself: stop, input and output. */
  facts = {};
  /** The JSON of each event, or of the whole body. */
  texts = [];
  firstOutput;
  blocks = h('div', { class: 'blocks', id: 'blocks' });
  raw = h('pre', { class: 'code', id: 'raw' });
  #bodies = new Map();
  #stopper = new AbortController();
  #start = performance.now();
  #end;

  /** Takes {format, body}. */
  constructor(request) {
    this.request = request;
  }

  get running() {
    return this.#end === undefined;
  }

  get elapsed() {
    return (this.#end ?? performance.now()) - this.#start;
  }

  get empty() {
    return this.#bodies.size === 0;
  }

  /** Sends the request, and resolves when its reply has ended in any way. */
  async receive() {
    const format = formats[this.request.format];
    const { signal } = this.#stopper;
    try {
      const headers = { ...format.headers, 'X-Request-Id': this.id };
      const response = await call(format.path, { body: this.request.body, headers, signal });
      this.state = 'receiving';
      this.headers = response.headers;
      await readReply(format, response, this);
      this.state = 'done';
    } catch (error) {
      this.state = signal.aborted ? 'stopped' : 'failed';
      this.error = error;
      this.headers ??= error.headers;
      this.addRaw(error.body ?? '');
    }
    this.id = this.headers?.get('x-request-id') ?? this.id; // a server in front may have replaced ours
    this.#end = performance.now();
  }

  stop() {
    this.#stopper.abort();
  }

  has(place) {
    return Boolean(this.#bodies.get(place)?.hasChildNodes());
  }

  add(place, kind, text, { name, id } = {}) {
    const piece = typeof text === 'string' ? text : '';
    if (!piece && !name) return;
    this.firstOutput ??= this.elapsed;
    if (!this.#bodies.has(place)) {
      const body = h('p');
      this.#bodies.set(place, body);
      const title = h('h3', {}, titles[kind], name && h('code', {}, name), id && h('span', { class: 'mono' }, id));
      this.blocks.append(h('div', { class: `block ${kind}` }, title, body));
    }
    if (piece) this.#bodies.get(place).append(piece);
  }

  addRaw(text) {
    this.raw.append(text);
  }

  /** Keeps an event's JSON, and returns it parsed. */
  parse(text) {
    this.texts.push(text);
    return JSON.parse(text);
  }

  /** Notes the facts that are given, and keeps the others. */
  set(facts) {
    for (const [name, value] of Object.entries(facts)) this.facts[name] = value ?? this.facts[name];
  }
}
