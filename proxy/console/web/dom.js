// The pieces that pages are built from. Strings only ever become text nodes.

/** Makes an element. An attribute named on… is a listener; false and undefined are left out, among children too. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, attributes) => h('button', { type: 'button', onclick, ...attributes }, label);

export const field = (label, control) =>
  h('div', { class: 'field' }, h('label', { for: control.id }, label), control);

/** A row of radio buttons, from an object of labels by value. */
export function choice(name, label, options, chosen, onchange) {
  const radio = ([value, text]) => h('label', {},
    h('input', { type: 'radio', name, value, checked: value === chosen, onchange: () => onchange(value) }),
    h('span', {}, text));
  return h('div', { class: 'choice', role: 'radiogroup', 'aria-label': label }, Object.entries(options).map(radio));
}

export const heading = (title, lead, ...actions) =>
  h('div', { class: 'heading' }, h('div', {}, h('h1', {}, title), h('p', {}, lead)), actions);

export const panel = (id, title, tools, ...body) =>
  h('section', { class: 'panel', id, 'aria-label': title }, h('header', {}, h('h2', {}, title), tools), ...body);

export const badge = (text, tone = '', title) => h('span', { class: `badge ${tone}`, title }, text);

export const empty = (title, ...text) => h('div', { class: 'state' }, h('h3', {}, title), h('p', {}, ...text));

export const loading = () => h('div', { class: 'state', role: 'status' }, h('span', { class: 'spinner' }), h('p', {}, 'Loading…'));

function advice({ wait, final }) {
  if (wait) return `Wait ${wait} s before you try again.`;
  return final && 'Sending it again as it is will not help.';
}

/** Shows an error, with all that its reply said if it had one. */
export const failure = (title, error, retry) => h('div', { class: 'failure', role: 'alert' },
  h('h3', {}, title),
  h('p', {}, error.message),
  advice(error) && h('p', { class: 'strong' }, advice(error)),
  error.requestID && h('p', { class: 'note' }, 'Request id ', h('code', {}, error.requestID)),
  error.body && h('details', { open: error.status === 429 || error.status >= 500 },
    h('summary', { class: 'note' }, 'The reply’s body'), h('pre', { class: 'code' }, error.body)),
  retry && button('Try again', retry));

/** Returns a function that fills the element with what draw makes of its arguments, unless they are as before. */
export function painter(element, draw) {
  let shown;
  return (...data) => {
    const text = JSON.stringify(data);
    if (text !== shown) fill(element, draw(...data)); // which would lose the focus and the selection
    shown = text;
  };
}

/** Runs a task after each interval while the tab can be seen, until the signal aborts. */
export async function poll(task, interval, signal) {
  for (;;) {
    await new Promise((resolve) => { setTimeout(resolve, interval); });
    if (signal?.aborted) return;
    if (!document.hidden) await task();
  }
}

/**
 * Returns a function that fills the element with what view resolves to, or with its error.
 * A call abandons the one before it, so that a slow answer never replaces a newer one.
 */
export function loader(element, failureTitle, view) {
  let latest;
  return async function load() {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    if (!element.hasChildNodes()) fill(element, loading());
    element.ariaBusy = 'true';
    const content = await view(signal).catch((error) => failure(failureTitle, error, error.transient && load));
    if (signal.aborted) return;
    element.ariaBusy = 'false';
    fill(element, content);
  };
}

/** A table that becomes a list of cards on a narrow screen. A column is {title, cell(row), numeric}. */
export function table(label, columns, rows) {
  const kind = (column) => column.numeric && 'numeric';
  const cells = (row) => columns.map((column) => h('td', { class: kind(column), 'data-title': column.title }, column.cell(row)));
  return h('table', { 'aria-label': label },
    h('thead', {}, h('tr', {}, columns.map((column) => h('th', { scope: 'col', class: kind(column) }, column.title)))),
    h('tbody', {}, rows.map((row) => h('tr', {}, cells(row)))));
}

/** Opens a modal dialog, which leaves the page when it closes. */
export function openDialog(title, ...body) {
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() },
    h('header', {}, h('h2', {}, title), button('Close', () => dialog.close(), { class: 'quiet' })),
    ...body);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Copies an element's text. Over plain HTTP browsers have no clipboard, so there it is selected instead. */
export function copyButton(source) {
  const copy = button('Copy', async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      copy.textContent = 'Copied';
    } catch {
      getSelection().selectAllChildren(source);
      copy.textContent = 'Selected: copy it now';
    }
    setTimeout(() => { copy.textContent = 'Copy'; }, 2500);
  }, { class: 'primary', 'aria-live': 'polite' });
  return copy;
}
