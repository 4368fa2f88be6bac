// Calls to the proxy that served the page, and the key that they carry.

const mostOfBody = 4000;

const stored = (name) => ({
  get: () => sessionStorage.getItem(name) ?? '',
  set: (secret) => sessionStorage.setItem(name, secret),
});

/** The key lasts as long as the tab. It is never put in a cookie, an address or a snippet. */
export const key = stored('triglot-key');

/** The secret that a rotation asked for, until its holder has saved it. */
export const nextKey = stored('triglot-next-key');

/** Fires "unauthorized" when a call that carried the key in use gets a 401. */
export const refusals = new EventTarget();

/** Random characters of base32. */
export const randomText = (length) =>
  Array.from(crypto.getRandomValues(new Uint8Array(length)), (n) => 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'[n % 32]).join('');

/** Resolves a path against the proxy's root, which a server in front may have put under a prefix. */
export const address = (path) => new URL(`../${path}`, import.meta.url).href;

function errorIn(body) {
  try {
    return JSON.parse(body).error ?? {};
  } catch {
    return {}; // a server in front may answer in HTML
  }
}

/** How many seconds a reply asks its client to wait. Retry-After is a number or a date. */
function secondsToWait(headers) {
  const after = headers.get('retry-after');
  const seconds = Number(headers.get('retry-after-ms')) / 1000 || Number(after) || (Date.parse(after) - Date.now()) / 1000;
  return seconds > 0 ? Math.ceil(seconds) : undefined;
}

/** A reply with an error status. */
class StatusError extends Error {
  constructor({ status, headers }, body) {
    const { message, code } = errorIn(body);
    super(message ?? `The server answered with status ${status}.`);
    Object.assign(this, { status, headers, code, body: body.slice(0, mostOfBody) });
    this.requestID = headers.get('x-request-id');
    this.wait = secondsToWait(headers);
    this.final = headers.get('x-should-retry') === 'false';
    this.transient = !this.final && (status === 429 || status >= 500);
  }
}

/** A reply that never came, or that broke off. */
class ConnectionError extends Error {
  transient = true;
}

/** Resolves to a successful response, or throws the proxy's own words. A body makes it a POST. */
export async function call(path, { body, headers, signal, secret } = {}) {
  const bearer = secret ?? key.get();
  const response = await fetch(address(path), {
    method: body === undefined ? 'GET' : 'POST',
    headers: {
      ...(body !== undefined && { 'Content-Type': 'application/json' }),
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
      ...headers,
    },
    body,
    signal,
  }).catch(() => {
    throw new ConnectionError('The proxy did not answer. Check that it is running.');
  });
  if (response.ok) return response;
  if (response.status === 401 && secret === undefined) refusals.dispatchEvent(new Event('unauthorized'));
  throw new StatusError(response, await response.text().catch(() => ''));
}

/** Puts a failed read of a body into words. */
export function brokeOff() {
  throw new ConnectionError('The connection broke before the reply ended.');
}

export const ask = async (path, options) => (await call(`console/api/${path}`, options)).json().catch(brokeOff);

/** The published models, or where there are none, those that the upstream lists. */
export async function listModels(session, signal) {
  if (session.models) return session.models;
  const list = await (await call('v1/models', { signal })).json();
  return list.data.map((model) => ({
    id: model.id,
    context_window: model.context_window ?? model.max_model_len ?? model.context_length,
  }));
}
