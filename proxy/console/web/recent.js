// Finding one of the proxy's recent requests.

import { ask } from './api.js';

const waits = [0, 100, 300, 600, 1000];

/** Resolves to the newest request with the id, or to undefined. A request is listed just after it has ended. */
export async function findRecent(id, signal) {
  for (const wait of waits) {
    await new Promise((resolve) => { setTimeout(resolve, wait); });
    try {
      return await ask(`recent/request?${new URLSearchParams({ id })}`, { signal });
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  return undefined;
}
