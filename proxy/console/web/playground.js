// The page "Playground". There is one for the life of the tab, so a visit to another page disturbs nothing.

import { openAnswerDialog } from './answer.js';
import { address, key, listModels } from './api.js';
import { button, choice, field, fill, h, panel } from './dom.js';
import { Drafts } from './drafts.js';
import { createEditor, createModelPicker } from './editor.js';
import { examples } from './examples.js';
import { formats } from './formats.js';
import { previewPanel } from './preview.js';
import { likelyFormats } from './recognize.js';
import { findRecent } from './recent.js';
import { Reply } from './reply.js';
import { replyPanel } from './replypanel.js';
import { openSnippets } from './snippets.js';

const previewDelay = 250;

const titles = (options) => Object.fromEntries(Object.entries(options).map(([name, { title }]) => [name, title]));

class Playground {
  #drafts = new Drafts();
  #editor = createEditor((text) => this.#typed(text));
  #notice = h('div', { id: 'notice', class: 'notice', role: 'status' });
  #preview = previewPanel(() => this.#request);
  #replyPanel = replyPanel((reply) => this.#answer(reply));
  #format = choice('format', 'Format', titles(formats), undefined, (format) => this.#switchTo(format));
  #example = h('select', { id: 'example', onchange: () => this.#choose({ example: this.#example.value }) },
    Object.entries(titles(examples)).map(([value, title]) => h('option', { value }, title)));
  // The second click of a double click would undo the first.
  #send = button('Send', (event) => event.detail < 2 && this.#sendOrStop(), {
    id: 'send', class: 'primary', title: 'Ctrl+Enter', 'aria-keyshortcuts': 'Control+Enter',
  });
  #code = button('Copy as code', () => this.#showCode(), { id: 'code' });
  #models;
  #request; // {format, body}, or undefined while the editor's text is not a request
  #reply; // the latest
  #likely; // the formats of the latest text that was a request
  #timer;

  render(modelIDs) {
    if (!this.#drafts.model && modelIDs.length > 0) this.#drafts.choose({ model: modelIDs[0] });
    this.#models = createModelPicker(modelIDs, (model) => this.#choose({ model }));
    this.#show();
    const reset = button('Reset', () => this.#reset(), { id: 'reset', class: 'quiet', title: 'Go back to the example' });
    const onkeydown = (event) => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!this.#reply?.running) this.#send.click();
    };
    return h('div', { class: 'playground', onkeydown },
      h('h1', { class: 'unseen' }, 'Playground'),
      h('div', { class: 'toolbar' },
        h('div', { class: 'field' }, h('span', { 'aria-hidden': 'true' }, 'Format'), this.#format),
        field('Model', this.#models.element),
        field('Example', this.#example)),
      panel('request', 'Request', reset, this.#notice, this.#editor.parts, h('footer', {}, this.#code, this.#send)),
      this.#replyPanel.element,
      this.#preview.element);
  }

  forgetReply() {
    this.#reply?.stop();
    this.#reply = undefined;
    this.#replyPanel.clear();
    this.#preview.clear();
  }

  #choose(change) {
    fill(this.#notice);
    this.#drafts.choose(change);
    this.#show();
  }

  /** Makes a change that replaces some of the user's text, says so, and offers to undo it. */
  #change(message, change) {
    const restore = this.#drafts.checkpoint();
    const undo = () => {
      restore();
      fill(this.#notice);
      this.#show();
      this.#send.focus({ preventScroll: true });
    };
    change();
    fill(this.#notice, h('p', {}, message), button('Undo', undo, { id: 'undo' }));
    this.#show();
  }

  #reset() {
    if (this.#drafts.edited) this.#change('The example is back.', () => this.#drafts.reset());
  }

  #typed(text) {
    const drafts = this.#drafts;
    const before = drafts.text;
    drafts.write(text);
    fill(this.#notice);
    const likely = likelyFormats(drafts.parsed);
    // Only a text that has just come to look foreign is moved, so that Undo holds while it is edited.
    if (likely.includes(drafts.format) || String(likely) === String(this.#likely)) {
      this.#show(previewDelay);
      return;
    }
    const [format] = likely;
    this.#change(`This is a ${formats[format].title} request, so that is now the format.`,
      () => drafts.moveTo(format, before));
  }

  #switchTo(format) {
    const drafts = this.#drafts;
    const { edited, parsed, format: left } = drafts;
    if (edited && likelyFormats(parsed).includes(format)) {
      this.#change(`Your text is now sent as ${formats[format].title}.`, () => drafts.moveTo(format));
      return;
    }
    this.#choose({ format });
    if (edited) fill(this.#notice, h('p', {}, `Your request is kept under ${formats[left].title}.`));
  }

  #answer({ request, texts }) {
    openAnswerDialog(request, texts, (body) => {
      this.#change('The reply and your answer have been added.', () => {
        this.#drafts.choose({ format: request.format });
        this.#drafts.write(body);
      });
      this.#send.focus();
    });
  }

  /** Brings every control into line with the drafts. */
  #show(delay = 0) {
    const { format, example, model, text, parsed } = this.#drafts;
    this.#format.querySelector(`[value=${format}]`).checked = true;
    this.#example.value = example;
    this.#models.show(model);
    this.#editor.show(text);
    this.#request = parsed && { format, body: text.trim() };
    if (parsed) this.#likely = likelyFormats(parsed);
    this.#updateButtons();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#preview.update, delay);
  }

  #updateButtons() {
    const running = this.#reply?.running;
    this.#send.textContent = running ? 'Stop' : 'Send';
    this.#send.disabled = !this.#request && !running;
    this.#code.disabled = !this.#request;
  }

  async #sendOrStop() {
    if (this.#reply?.running) {
      this.#reply.stop();
      return;
    }
    const reply = new Reply(this.#request);
    this.#reply = reply;
    this.#replyPanel.show(reply);
    this.#preview.showSent(reply);
    this.#updateButtons();
    await reply.receive();
    if (reply !== this.#reply) return;
    this.#replyPanel.update();
    this.#updateButtons();

    reply.record = await findRecent(reply.id).catch(() => undefined) ?? null;
    if (reply !== this.#reply) return;
    this.#replyPanel.update();
    this.#preview.showSent(reply);
  }

  #showCode() {
    const { path, headers } = formats[this.#request.format];
    openSnippets({ url: address(path), headers, keyed: Boolean(key.get()), body: this.#request.body });
  }
}

const playground = new Playground();

/** Stops and removes the reply, which belongs to a key that has gone. The request stays. */
export const forgetReply = () => playground.forgetReply();

export async function playgroundPage({ session, signal }) {
  // An upstream that is slow to list its models, or cannot, may still answer for a typed name.
  const patience = AbortSignal.any([signal, AbortSignal.timeout(3000)]);
  const models = await listModels(session, patience).catch(() => []);
  signal.throwIfAborted(); // rendering would take the controls from a newer visit
  return playground.render(models.map((model) => model.id));
}
