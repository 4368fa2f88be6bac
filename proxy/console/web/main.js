// The frame around the pages: which one is shown, for whose key, and in which theme.

import { key } from './api.js';
import { loader } from './dom.js';
import { keyGate, openKeyDialog } from './keys.js';
import { livePage } from './live.js';
import { modelsPage } from './models.js';
import { forgetReply, playgroundPage } from './playground.js';
import { resumeRotation } from './rotation.js';
import { readSession, watchSession, whyRefused } from './session.js';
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

/** Takes away what the last key was shown outside the page itself. */
function signOut() {
  forgetReply();
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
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
    signOut();
    return keyGate(`${whyRefused()} Enter the one that you give to your SDK.`, refresh);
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
watchSession(() => keyButton.hidden || refresh());
await show();
keyInput()?.focus();
await resumeRotation().catch(() => false); // it is tried again if the key is refused
