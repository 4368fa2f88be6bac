// Amounts arrive as exact decimal text, and stay text.

import { h } from './dom.js';

export const count = (n) => n.toLocaleString('en');

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** Shows every digit of an amount, with those after the hundredths played down. */
export function amount(text) {
  const end = text.indexOf('.') + 3;
  return h('span', { class: 'amount' }, text.slice(0, end), h('small', {}, text.slice(end)));
}

/** Returns a function that pads any of the amounts with zeros, so that they line up in a column. */
export function aligner(amounts) {
  const decimals = (text) => text.length - text.indexOf('.');
  const most = Math.max(0, ...amounts.map(decimals));
  return (text) => text + '0'.repeat(most - decimals(text));
}

export function localTime(text) {
  const time = new Date(text);
  const year = time.getFullYear() === new Date().getFullYear() ? undefined : 'numeric';
  return h('time', { datetime: text }, time.toLocaleString('en', {
    year, month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
  }));
}
