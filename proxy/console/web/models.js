// The page "Models and pricing".

import { listModels } from './api.js';
import { badge, empty, h, heading, loader, table } from './dom.js';
import { aligner, count } from './numbers.js';

const prices = {
  input: 'Input', cached_input: 'Cached input', cache_write: 'Cache write', cache_write_1h: 'Cache write, 1 h',
  output: 'Output',
};

const none = (text) => h('span', { class: 'note' }, text);
const tokens = (n) => (n ? count(n) : none('unknown'));

function columns(models, published) {
  const priced = models.filter((model) => model.price);
  const align = aligner(priced.flatMap((model) => Object.values(model.price)));
  const price = ([name, title]) => ({
    title, numeric: true, cell: (model) => (model.price ? align(model.price[name]) : none('not priced')),
  });
  const aliases = (model) => h('span', { class: 'badges' }, model.aliases?.map((alias) => badge(alias, 'mono')) ?? none('none'));
  return [
    { title: 'Model', cell: (model) => h('code', { class: 'strong' }, model.id) },
    published && { title: 'Aliases', cell: aliases },
    { title: 'Context window', numeric: true, cell: (model) => tokens(model.context_window) },
    ...(priced.length > 0 ? Object.entries(prices).map(price) : []),
  ].filter(Boolean);
}

function footnote(session) {
  if (!session.models) return 'No models are configured, so this is what the upstream offers. Add a models section to the config for aliases and prices.';
  return 'An alias is another name for its model. A * in it stands for any text.';
}

export function modelsPage({ session }) {
  const list = h('div', { class: 'panel', id: 'model-list' });
  loader(list, 'The upstream’s models could not be listed', async (signal) => {
    const models = await listModels(session, signal);
    if (models.length === 0) return empty('No models', 'There is none that this key may use.');
    return table('Models', columns(models, Boolean(session.models)), models);
  })();
  const pricing = session.models?.some((model) => model.price) ? 'Prices are per million tokens.' : 'No prices are configured.';
  return h('div', { class: 'page' },
    heading('Models and pricing', `Every model answers in all three formats. ${pricing}`),
    list,
    h('p', { class: 'note' }, footnote(session)));
}
