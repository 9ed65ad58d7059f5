// Scales and axes.

import {h} from '../dom.js';

/** Returns a linear map from [from, to] to [low, high]. If from equals to, it returns the midpoint. */
export const createScale = (from, to, low, high) => value => low + (high - low) * (to === from ? 0.5 : (value - from) / (to - from));

/** Returns the [min, max] of numbers. */
export const computeExtent = numbers => numbers.reduce(([min, max], n) => [Math.min(min, n), Math.max(max, n)], [Infinity, -Infinity]);

/** Returns the multiples of a step within a range. */
export function listMultiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({length: Math.floor(to / step) - first + 1}, (_, i) => (first + i) * step + 0); // + 0 normalizes -0
}

/** Returns a round tick step that divides length into at most five intervals. */
export function computeTickStep(length) {
  const unit = 10 ** Math.floor(Math.log10(length / 5));
  return unit * [1, 2, 5, 10].find(n => 5 * n * unit >= length);
}

/** Renders a labelled horizontal grid line. */
export const renderGridLine = (label, y, left, right) =>
  h('g.axis', h('line', {x1: left, x2: right, y1: y, y2: y}), h('text', {x: left - 8, y: y + 4, 'text-anchor': 'end'}, label));

export const formatPolyline = points => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join('L')}`;
