// A bar for each day's spending. The pointer or the arrow keys choose the day that is read out.

import { h } from './dom.js';
import { plural } from './numbers.js';

const dayName = (day) => new Date(day.date).toLocaleDateString('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

/** The least round number that is at least n, and whose half is round too. */
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * unit).find((top) => top >= n) ?? n;
}

export function chart(days) {
  const top = ceiling(Math.max(...days.map((day) => Number(day.cost))) || 1);
  const last = days.length - 1;
  const readout = h('p', { class: 'readout' });
  const bars = days.map((day, i) => {
    const bar = h('div', { class: Number(day.cost) > 0 && 'spent', onpointerenter: () => choose(i) });
    bar.style.setProperty('--share', Number(day.cost) / top);
    return bar;
  });
  const plot = h('div', {
    class: 'bars', tabindex: 0, role: 'slider', 'aria-label': 'Spending by day', 'aria-valuemin': 0, 'aria-valuemax': last, onkeydown,
  }, bars);

  let chosen = last;
  function choose(i) {
    bars[chosen].classList.remove('chosen');
    chosen = Math.min(Math.max(i, 0), last);
    bars[chosen].classList.add('chosen');
    const day = days[chosen];
    readout.textContent = plot.ariaValueText = `${dayName(day)}: ${day.cost} for ${plural(day.requests, 'request')}`;
    plot.ariaValueNow = chosen;
  }
  function onkeydown(event) {
    const next = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    choose(next);
  }
  choose(last);

  const axis = (name, labels) => h('div', { class: name, 'aria-hidden': 'true' }, labels.map((label) => h('span', {}, label)));
  return h('div', { class: 'chart' },
    readout,
    axis('scale', [top, top / 2, 0].map((n) => n.toLocaleString('en', { maximumSignificantDigits: 3 }))),
    plot,
    axis('dates', [0, last >> 1, last].map((i) => dayName(days[i]))));
}
