// The playground's controls for a request's text and its model.

import { fill, h } from './dom.js';
import { highlight, parseObject } from './json.js';

/** A text area with see-through text, over a coloured copy. */
export function createEditor(oninput) {
  const problem = h('p', { class: 'problem', id: 'editor-problem', role: 'status' });
  const colours = h('pre', { class: 'code', 'aria-hidden': 'true' });
  const input = h('textarea', {
    id: 'editor', class: 'code', spellcheck: 'false', autocapitalize: 'off', autocorrect: 'off',
    'aria-label': 'Request body, as JSON', 'aria-describedby': problem.id, oninput: () => oninput(input.value),
  });
  const scroller = h('div', { class: 'scroll' }, h('div', { class: 'editor' }, colours, input));
  function show(text) {
    if (input.value !== text) input.value = text;
    fill(colours, highlight(text), '\n');
    try {
      parseObject(text);
      fill(problem);
    } catch (error) {
      fill(problem, error.message);
    }
    input.ariaInvalid = String(problem.hasChildNodes());
  }
  return { show, parts: [scroller, problem] };
}

/** A list of the models, with any other name that the request has; with no list, a text box. */
export function createModelPicker(ids, onpick) {
  const pick = () => onpick(element.value);
  const element = ids.length > 0
    ? h('select', { id: 'model', onchange: pick })
    : h('input', { id: 'model', placeholder: 'Type its name', spellcheck: 'false', oninput: pick });
  function show(name) {
    if (ids.length > 0) fill(element, [...new Set([...ids, name])].map((id) => h('option', { value: id }, id)));
    if (element.value !== name) element.value = name;
  }
  return { element, show };
}
