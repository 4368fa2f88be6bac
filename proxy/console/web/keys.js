// Entering, forgetting and rotating a key.

import { ask, key } from './api.js';
import { button, copyButton, failure, field, fill, h, openDialog } from './dom.js';

function keyForm(id, done, ...actions) {
  const problem = h('p', { class: 'problem', id: `${id}-problem`, role: 'alert' });
  const input = h('input', {
    id, type: 'password', required: true, autocomplete: 'off', 'aria-describedby': problem.id,
  });
  async function onsubmit(event) {
    event.preventDefault();
    const secret = input.value.trim();
    try {
      if (!/^[ -~]+$/.test(secret)) throw new Error('A key has only plain letters, digits and signs. Copy it again.');
      await ask('session', { secret });
      key.set(secret);
      done();
    } catch (error) {
      problem.textContent = error.message;
      input.ariaInvalid = 'true';
      input.select();
    }
  }
  return h('form', { class: 'stack', onsubmit },
    field('API key', input),
    problem,
    h('div', { class: 'actions' }, actions, h('button', { class: 'primary' }, 'Use this key')),
    h('p', { class: 'note' }, 'It is kept in this tab only, and sent only to this proxy.'));
}

/** Stands in for a page that cannot be shown without a key. */
export const keyGate = (why, done) =>
  h('div', { class: 'gate stack' }, h('h1', {}, 'Enter your key'), h('p', {}, why), keyForm('gate-key', done));

export function openKeyDialog(done) {
  const finish = () => {
    dialog.close();
    done();
  };
  const forget = () => {
    key.set('');
    finish();
  };
  const dialog = openDialog(key.get() ? 'Change key' : 'Use a key', h('div', { class: 'stack' },
    h('p', {}, 'Enter the key that you give to your SDK. A proxy with no keys of its own may pass it on to the upstream.'),
    keyForm('dialog-key', finish, key.get() && button('Forget the current key', forget))));
  dialog.querySelector('input').focus();
}

export function openRotateDialog() {
  const problem = h('div');
  const confirm = button('Rotate now', rotate, { id: 'confirm-rotate', class: 'danger' });
  const body = h('div', { class: 'stack' },
    h('p', {}, 'The current secret stops working, for every program that uses it. The balance and the history stay.'),
    problem,
    h('div', { class: 'actions' }, confirm));
  const dialog = openDialog('Rotate this key', body);

  async function rotate() {
    confirm.disabled = true;
    try {
      const { secret } = await ask('rotate', { body: '{}' });
      key.set(secret);
      dialog.close();
      showSecret(secret); // in a dialog of its own, in case this one was closed meanwhile
    } catch (error) {
      fill(problem, failure('The key could not be rotated', error));
      confirm.disabled = false;
    }
  }
}

function showSecret(secret) {
  const text = h('code', { id: 'new-key', class: 'secret' }, secret);
  const copy = copyButton(text);
  openDialog('Your new key', h('div', { class: 'stack' },
    h('p', {}, 'Copy it now: it cannot be shown again. This tab already uses it.'),
    text,
    h('div', { class: 'actions' }, copy)));
  copy.focus();
}
