// Renders a metric's recent values on a zero-based scale.

import {h} from '../dom.js';
import {computeExtent, formatPolyline, createScale} from './axes.js';

/** Skips null values. */
export function renderSparkline(values) {
  const nonNullValues = values.filter(value => value !== null);
  if (nonNullValues.length < 2) return null;
  const x = createScale(0, nonNullValues.length - 1, 0, 100), y = createScale(0, computeExtent(nonNullValues)[1] || 1, 29, 4);
  const line = formatPolyline(nonNullValues.map((value, i) => [x(i), y(value)]));
  return h('svg.sparkline', {viewBox: '0 0 100 30', preserveAspectRatio: 'none', 'aria-hidden': true},
    h('path.area', {d: `${line}V30H0z`}), h('path.line', {d: line}));
}
