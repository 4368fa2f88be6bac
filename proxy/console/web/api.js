// Calls to the proxy that served the page, and the key that they carry.

const storageName = 'triglot-key';

/** The key lasts as long as the tab. It is never put in a cookie, an address or a snippet. */
export const key = {
  get: () => sessionStorage.getItem(storageName) ?? '',
  set: (secret) => sessionStorage.setItem(storageName, secret),
};

/** Resolves a path against the proxy's root, which a server in front may have put under a prefix. */
export const address = (path) => new URL(`../${path}`, import.meta.url).href;

class CallError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    this.transient = !status || status === 429 || status >= 500;
  }
}

/** Resolves to a successful response, or throws the proxy's own words. A body makes it a POST. */
export async function call(path, { body, headers, signal, secret = key.get() } = {}) {
  const response = await fetch(address(path), {
    method: body === undefined ? 'GET' : 'POST',
    headers: {
      ...(body !== undefined && { 'Content-Type': 'application/json' }),
      ...(secret && { Authorization: `Bearer ${secret}` }),
      ...headers,
    },
    body,
    signal,
  }).catch(() => {
    throw new CallError('The proxy did not answer. Check that it is running.');
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => undefined);
  throw new CallError(reply?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
}

export const ask = async (path, options) => (await call(`console/api/${path}`, options)).json();

/** The published models, or where there are none, those that the upstream lists. */
export async function listModels(session, signal) {
  if (session.models) return session.models;
  const list = await (await call('v1/models', { signal })).json();
  return list.data.map((model) => ({
    id: model.id,
    context_window: model.context_window ?? model.max_model_len ?? model.context_length,
  }));
}
