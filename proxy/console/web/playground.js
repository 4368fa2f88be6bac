// The page "Playground".

import { address, call, key, listModels } from './api.js';
import { button, choice, field, fill, h, panel } from './dom.js';
import { examples, exampleText } from './examples.js';
import { formats, readReply } from './formats.js';
import { highlight, parseObject, setMember } from './json.js';
import { previewPanel } from './preview.js';
import { replyPanel } from './reply.js';
import { openSnippets } from './snippets.js';

const previewDelay = 250;

// These outlast a visit to another page. There is a draft for each example in each format.
const chosen = { format: 'messages', example: 'text', model: '' };
const drafts = new Map();
const draftName = () => `${chosen.format} ${chosen.example}`;

const titles = (options) => Object.fromEntries(Object.entries(options).map(([name, { title }]) => [name, title]));

/** A text area with see-through text, over a coloured copy. */
function createEditor(oninput) {
  const problem = h('p', { class: 'problem', id: 'editor-problem', role: 'status' });
  const colours = h('pre', { class: 'code', 'aria-hidden': 'true' });
  const input = h('textarea', {
    id: 'editor', class: 'code', spellcheck: 'false', autocapitalize: 'off', autocorrect: 'off',
    'aria-label': 'Request body, as JSON', 'aria-describedby': problem.id, oninput,
  });
  /** Redraws, and returns the request if the text is one. */
  function check() {
    fill(colours, highlight(input.value), '\n');
    try {
      const request = parseObject(input.value.trim());
      fill(problem);
      return request;
    } catch (error) {
      fill(problem, error.message);
      return undefined;
    } finally {
      input.ariaInvalid = String(problem.hasChildNodes());
    }
  }
  return { input, check, parts: [h('div', { class: 'scroll' }, h('div', { class: 'editor' }, colours, input)), problem] };
}

/** A list of the models, with any other name that the request has; with no list, a text box. */
function createModelPicker(ids, onpick) {
  const element = ids.length > 0
    ? h('select', { id: 'model', onchange: () => onpick(element.value) })
    : h('input', { id: 'model', placeholder: 'Type its name', spellcheck: 'false', oninput: () => onpick(element.value) });
  function show(name) {
    if (ids.length > 0) fill(element, [...new Set([...ids, name])].map((id) => h('option', { value: id }, id)));
    if (element.value !== name) element.value = name;
  }
  return { element, show };
}

class Playground {
  #editor = createEditor(() => this.#edited(previewDelay));
  #preview = previewPanel(() => this.#request);
  #reply = replyPanel();
  #send = button('Send', () => this.#sendOrStop(), { id: 'send', class: 'primary', title: 'Ctrl+Enter', 'aria-keyshortcuts': 'Control+Enter' });
  #code = button('Copy as code', () => this.#showCode(), { id: 'code' });
  #models;
  #request; // undefined while the editor's text is not one
  #sending;
  #timer;

  constructor(ids, leaving) {
    if (!ids.includes(chosen.model)) chosen.model = ids[0] ?? chosen.model;
    this.#models = createModelPicker(ids, (model) => this.#choose({ model }));
    leaving.addEventListener('abort', () => this.#sending?.abort());
    this.#choose({});
  }

  render() {
    const example = h('select', { id: 'example', onchange: () => this.#choose({ example: example.value }) },
      Object.entries(titles(examples)).map(([value, title]) => h('option', { value, selected: value === chosen.example }, title)));
    const format = choice('format', 'Format', titles(formats), chosen.format, (value) => this.#choose({ format: value }));
    const reset = button('Reset', () => {
      drafts.delete(draftName());
      this.#choose({});
    }, { class: 'quiet', title: 'Go back to the example' });
    const onkeydown = (event) => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!this.#sending) this.#send.click();
    };
    return h('div', { class: 'playground', onkeydown },
      h('h1', { class: 'unseen' }, 'Playground'),
      h('div', { class: 'toolbar' },
        h('div', { class: 'field' }, h('span', { 'aria-hidden': 'true' }, 'Format'), format),
        field('Model', this.#models.element),
        field('Example', example)),
      panel('request', 'Request', reset, this.#editor.parts, h('footer', {}, this.#code, this.#send)),
      this.#reply.element,
      this.#preview.element);
  }

  #choose(change) {
    const { format, example, model } = Object.assign(chosen, change);
    this.#editor.input.value = setMember(drafts.get(draftName()) ?? exampleText(example, format, model), 'model', model);
    this.#edited(0);
  }

  #edited(delay) {
    const body = this.#editor.input.value;
    const parsed = this.#editor.check();
    drafts.set(draftName(), body);
    if (typeof parsed?.model === 'string') chosen.model = parsed.model;
    this.#models.show(chosen.model);
    this.#request = parsed && { format: chosen.format, body: body.trim() };
    this.#updateButtons();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#preview.update, delay);
  }

  #updateButtons() {
    this.#send.textContent = this.#sending ? 'Stop' : 'Send';
    this.#send.disabled = !this.#request && !this.#sending;
    this.#code.disabled = !this.#request;
  }

  async #sendOrStop() {
    if (this.#sending) {
      this.#sending.abort();
      return;
    }
    const { body } = this.#request;
    const format = formats[this.#request.format];
    const { signal } = (this.#sending = new AbortController());
    this.#updateButtons();
    await this.#reply.show(signal, async (reply) => {
      const response = await call(format.path, { body, headers: format.headers, signal });
      reply.set({ id: response.headers.get('x-request-id') });
      await readReply(format, response, reply);
    });
    this.#sending = undefined;
    this.#updateButtons();
  }

  #showCode() {
    const { path, headers } = formats[this.#request.format];
    openSnippets({ url: address(path), headers, keyed: Boolean(key.get()), body: this.#request.body });
  }
}

export async function playgroundPage({ session, signal }) {
  // An upstream that is slow to list its models, or cannot, may still answer for a typed name.
  const patience = AbortSignal.any([signal, AbortSignal.timeout(3000)]);
  const models = await listModels(session, patience).catch(() => []);
  return new Playground(models.map((model) => model.id), signal).render();
}
