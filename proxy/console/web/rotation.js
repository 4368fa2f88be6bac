// Rotating a key. The new secret is made here and kept before it is sent, so no lost reply can lose it.

import { ask, key, nextKey, randomText } from './api.js';
import { button, copyButton, failure, fill, h, openDialog } from './dom.js';

const newSecret = () => `sk-triglot-${randomText(26)}`;

/** Finishes a rotation that took effect, if its key has not been saved yet. Resolves to whether there was one. */
export async function resumeRotation() {
  const secret = nextKey.get();
  if (!secret) return false;
  try {
    await ask('session', { secret });
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
  adopt(secret);
  return true;
}

function adopt(secret) {
  key.set(secret);
  document.querySelector('#confirm-rotate')?.closest('dialog').close();
  if (nextKey.get() === secret && !document.querySelector('#new-key')) showSecret(secret);
}

function notRotated(error, secret) {
  if (!error.transient) return failure('The key was not rotated', error);
  return [
    failure('It is not known whether the key was rotated', error),
    h('p', {}, 'It is safe to try again. If it was rotated, this is the new key:'),
    h('code', { class: 'secret' }, secret),
  ];
}

export function openRotateDialog() {
  const problem = h('div', { class: 'stack' });
  const confirm = button('Rotate now', rotate, { id: 'confirm-rotate', class: 'danger' });
  openDialog('Rotate this key', h('div', { class: 'stack' },
    h('p', {}, 'The current secret stops working, for every program that uses it. The balance and the history stay.'),
    problem,
    h('div', { class: 'actions' }, confirm)));

  async function rotate() {
    const secret = nextKey.get() || newSecret();
    nextKey.set(secret);
    confirm.disabled = true;
    try {
      await ask('rotate', { body: JSON.stringify({ secret }) });
      adopt(secret);
    } catch (error) {
      if (await resumeRotation().catch(() => false)) return;
      fill(problem, notRotated(error, secret));
      confirm.disabled = false;
    }
  }
}

function showSecret(secret, warning) {
  const text = h('code', { id: 'new-key', class: 'secret' }, secret);
  const copy = copyButton(text);
  const saved = button('I have saved it', () => {
    nextKey.set('');
    dialog.close();
  }, { id: 'saved' });
  const dialog = openDialog('Your new key', h('div', { class: 'stack' },
    h('p', {}, 'Copy it now: the proxy cannot show it again. This tab already uses it.'),
    text,
    warning && h('p', { class: 'problem', role: 'alert' }, warning),
    h('div', { class: 'actions' }, saved, copy)));
  // A browser does not let a page refuse every Esc, so the dialog is opened again instead.
  dialog.addEventListener('close', () => {
    if (nextKey.get() === secret) showSecret(secret, 'Have you saved it? The old key no longer works.');
  });
  copy.focus();
}
