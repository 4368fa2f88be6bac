// What is being written in the playground: a draft for each example in each format.

import { exampleText } from './examples.js';
import { parseObject, setMember } from './json.js';

function tryParsing(text) {
  try {
    return parseObject(text);
  } catch {
    return undefined;
  }
}

export class Drafts {
  format = 'messages';
  example = 'text';
  model = '';
  #texts = new Map();

  get #name() {
    return `${this.format} ${this.example}`;
  }

  get #original() {
    return exampleText(this.example, this.format, this.model);
  }

  get text() {
    return this.#texts.get(this.#name) ?? this.#original;
  }

  get edited() {
    return this.text !== this.#original;
  }

  /** The text as an object, or undefined while it is not one. */
  get parsed() {
    return tryParsing(this.text);
  }

  write(text) {
    this.#texts.set(this.#name, text);
    const model = this.parsed?.model;
    if (typeof model === 'string') this.model = model;
  }

  /** Changes any of format, example and model. The model is the same in every draft. */
  choose(change) {
    Object.assign(this, change);
    this.#texts.set(this.#name, setMember(this.text, 'model', this.model));
  }

  reset() {
    this.#texts.delete(this.#name);
  }

  /** Takes the text to another format, and leaves the given one, or the example, in its place. */
  moveTo(format, left = this.#original) {
    const { text } = this;
    this.#texts.set(this.#name, left);
    this.format = format;
    this.write(text);
  }

  /** Returns a function that puts everything back as it is now. */
  checkpoint() {
    const { format, example, model } = this;
    const texts = new Map(this.#texts);
    return () => {
      Object.assign(this, { format, example, model });
      this.#texts = new Map(texts);
    };
  }
}
