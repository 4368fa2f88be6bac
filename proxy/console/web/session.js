// Whether the proxy takes the key in use, which can stop being so at any time.

import { ask, key, nextKey, refusals } from './api.js';
import { poll } from './dom.js';
import { resumeRotation } from './rotation.js';

const checkInterval = 5000;

let refusal = 'This proxy needs a key.';

/** Says why there is no session. */
export const whyRefused = () => refusal;

/** Resolves to undefined if the proxy wants a key that we do not have. It forgets one that is refused. */
export async function readSession(signal) {
  const secret = key.get();
  if (document.documentElement.dataset.keyRequired === 'true' && !secret) return undefined;
  try {
    const session = await ask('session', { secret, signal });
    refusal = 'This proxy needs a key.';
    return session;
  } catch (error) {
    if (error.status !== 401) throw error;
    if (await resumeRotation() || key.get() !== secret) return readSession(signal);
    const expired = error.code === 'key_expired';
    if (secret) refusal = expired ? `${error.message}.` : 'The key in use has been rotated or revoked.';
    key.set('');
    nextKey.set('');
    return undefined;
  }
}

/** Calls onended when the session is found to be gone. A 401 may be an upstream's, so it only prompts a look. */
export function watchSession(onended) {
  async function check() {
    const gone = await readSession().then((session) => !session, () => false);
    if (gone) onended();
  }
  refusals.addEventListener('unauthorized', check);
  poll(() => key.get() && check(), checkInterval);
}
