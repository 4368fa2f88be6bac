// Entering and forgetting a key.

import { ask, key, nextKey } from './api.js';
import { button, field, h, openDialog } from './dom.js';

function useKey(secret) {
  key.set(secret);
  nextKey.set('');
}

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
      const session = await ask('session', { secret });
      if (session.key_unknown) throw new Error('This proxy did not issue that key. Copy it again.');
      useKey(secret);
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
    useKey('');
    finish();
  };
  const dialog = openDialog(key.get() ? 'Change key' : 'Use a key', h('div', { class: 'stack' },
    h('p', {}, 'Enter the key that you give to your SDK. A proxy with no keys of its own may pass it on to the upstream.'),
    keyForm('dialog-key', finish, key.get() && button('Forget the current key', forget))));
  dialog.querySelector('input').focus();
}
