// The dialog in which a reply is answered.

import { failure, field, h, openDialog } from './dom.js';
import { nextTurn } from './turns.js';

function answerForm({ calls, body }, done) {
  const labels = calls.map(({ id, name }) => ['Result of ', h('code', {}, name), ' (', h('code', {}, id), ')']);
  if (calls.length === 0) labels.push('Your next message');
  const inputs = labels.map((_, i) => h('textarea', { id: `answer-${i}`, rows: 3, required: calls.length === 0 }));
  const onsubmit = (event) => {
    event.preventDefault();
    done(body(inputs.map((input) => input.value)));
  };
  return h('form', { class: 'stack', onsubmit },
    h('p', {}, 'The reply and your answer are added to the request that was sent. Nothing is sent yet.'),
    inputs.map((input, i) => field(labels[i], input)),
    h('div', { class: 'actions' }, h('button', { class: 'primary', id: 'add-turn' }, 'Add to the request')));
}

/** Gives use the request's text with the reply, whose JSON texts are given, and the answer. */
export function openAnswerDialog(request, texts, use) {
  let content;
  try {
    content = answerForm(nextTurn(request, texts), (body) => {
      dialog.close();
      use(body);
    });
  } catch (error) {
    content = h('div', { class: 'stack' }, failure('This reply cannot be sent back', error));
  }
  const dialog = openDialog('Answer the reply', content);
  dialog.querySelector('textarea')?.focus();
}
