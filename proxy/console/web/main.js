// The frame around the pages: which one is shown, for whose key, and in which theme.

import { ask, key } from './api.js';
import { loader } from './dom.js';
import { keyGate, openKeyDialog } from './keys.js';
import { livePage } from './live.js';
import { modelsPage } from './models.js';
import { playgroundPage } from './playground.js';
import { usagePage } from './usage.js';

const pages = new Map([
  ['#playground', { title: 'Playground', render: playgroundPage }],
  ['#live', { title: 'Requests', render: livePage }],
  ['#models', { title: 'Models and pricing', render: modelsPage }],
  ['#usage', { title: 'Keys and usage', render: usagePage }],
]);

const root = document.documentElement;
const main = document.querySelector('main');
const keyButton = document.querySelector('#key');
const keyInput = () => main.querySelector('#gate-key');

/** Resolves to undefined if the proxy wants a key that we do not have. */
async function readSession(signal) {
  if (root.dataset.keyRequired === 'true' && !key.get()) return undefined;
  try {
    return await ask('session', { signal });
  } catch (error) {
    if (error.status === 401) return undefined;
    throw error;
  }
}

/** `triglot run` prints an address with its one-off key after the #, which is sent to no server. */
function takeKeyFromAddress() {
  const [hash, secret] = location.hash.split('?key=');
  if (!secret) return;
  if (/^triglot-\w+$/.test(secret)) key.set(secret);
  history.replaceState(null, '', hash);
}

const show = loader(main, 'The console could not load', async (signal) => {
  takeKeyFromAddress();
  const hash = pages.has(location.hash) ? location.hash : '#playground';
  const page = pages.get(hash);
  document.title = `${page.title} · triglot`;
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === hash ? 'page' : null;

  const session = await readSession(signal);
  keyButton.hidden = !session;
  if (!session) {
    const why = key.get() ? 'The key in use has been rotated or revoked.' : 'This proxy needs a key.';
    key.set('');
    return keyGate(`${why} Enter the one that you give to your SDK.`, refresh);
  }
  keyButton.firstChild.textContent = key.get() ? `Key: ${session.key_name || 'set'}` : 'Use a key';
  return page.render({ session, signal, refresh });
});

async function refresh() {
  await show();
  (keyInput() ?? main).focus({ preventScroll: true });
}

function setUpTheme() {
  const storageName = 'triglot-theme';
  const toggle = document.querySelector('#theme');
  const system = matchMedia('(prefers-color-scheme: dark)');
  const apply = () => {
    root.dataset.theme = localStorage.getItem(storageName) ?? (system.matches ? 'dark' : 'light');
    toggle.ariaPressed = String(root.dataset.theme === 'dark');
  };
  toggle.addEventListener('click', () => {
    const dark = root.dataset.theme !== 'dark';
    if (dark === system.matches) localStorage.removeItem(storageName);
    else localStorage.setItem(storageName, dark ? 'dark' : 'light');
    apply();
  });
  system.addEventListener('change', apply);
  apply();
}

setUpTheme();
keyButton.addEventListener('click', () => openKeyDialog(refresh));
addEventListener('hashchange', refresh);
show().then(() => keyInput()?.focus());
