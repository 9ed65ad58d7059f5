// Plots segments by commit time and event count. Edges connect a merge's inputs to its output.

import {h} from '../dom.js';
import {formatTime, formatCompact, formatDateTime, formatCount} from '../format.js';
import {getCardWidth, handleNavigationKey} from '../components.js';
import {computeExtent, listMultiples, renderGridLine, createScale} from './axes.js';

const height = 230, left = 44, right = 20, top = 16, bottom = 26;
const pixelsPerSegment = 11;
const minMillisPerPixel = 16;
const tickSeconds = [5, 10, 15, 30, 60, 300, 900, 3600, 6 * 3600, 86400];

/** Draws as many of the newest segments as fit. */
export function renderTimeline(segments, selectedID, onSelect) {
  const width = getCardWidth(), visible = segments.slice(-Math.floor((width - left - right) / pixelsPerSegment));
  const from = visible[0].at, to = Math.max(visible.at(-1).at, from + minMillisPerPixel * width);
  const [minLogSize, maxLogSize] = computeExtent(visible.map(s => Math.log10(s.events)));
  const low = Math.min(minLogSize - 0.2, Math.round(minLogSize)), high = Math.max(maxLogSize + 0.2, low + 1.6);
  const x = createScale(from, to, left + 14, width - right), y = createScale(low, high, height - bottom, top);
  const positions = new Map(visible.map(s => [s.id, {x: x(s.at), y: y(Math.log10(s.events)),
    r: Math.min(11, 3.5 + 3 * (Math.log10(s.events) - minLogSize))}]));
  const tabStopID = positions.has(selectedID) ? selectedID : visible.find(s => s.id === document.activeElement.dataset?.id)?.id ?? visible.at(-1).id;
  return h('svg.timeline', {viewBox: `0 0 ${width} ${height}`, role: 'listbox', 'aria-label': 'Segments by time and size', onkeydown: handleNavigationKey},
    h('g', {'aria-hidden': true},
      computeSizeTicks(low, high).map(n => renderGridLine(formatCompact(n), y(Math.log10(n)), left, width)),
      computeTimeTicks(from, to, width).map(([at, label]) => h('text.tick', {x: x(at), y: height - 4}, label))),
    h('g', visible.flatMap(s => (s.inputs ?? []).filter(id => positions.has(id)).map(id => h('path.merge-edge', {
      key: `${id} ${s.id}`, class: [id, s.id].includes(selectedID) && 'selected', pathLength: 1, d: formatMergePath(positions.get(id), positions.get(s.id)),
    })))),
    h('g', visible.map(s => renderMark(s, positions.get(s.id), s.id === tabStopID, selectedID, onSelect))));
}

/** Returns round sizes between two powers of ten. */
const computeSizeTicks = (low, high) => listMultiples(1, low - 1, high)
  .flatMap(power => (high - low > 3 ? [1] : [1, 3]).map(n => n * 10 ** power))
  .filter(n => n >= Math.max(1, 10 ** low) && n <= 10 ** high);

function computeTimeTicks(from, to, width) {
  const hasDays = to - from > 86400e3, minStepMillis = (to - from) / (width / (hasDays ? 170 : 110));
  const step = 1000 * (tickSeconds.find(seconds => 1000 * seconds >= minStepMillis) ?? Math.ceil(minStepMillis / 86400e3) * 86400);
  return listMultiples(step, from, to - minStepMillis / 4).map(at => [at, hasDays ? formatDateTime(at).slice(0, 16) : formatTime(at)]);
}

const formatMergePath = (a, b) => `M${a.x},${a.y}C${a.x},${(a.y + b.y) / 2} ${(a.x + b.x) / 2},${b.y} ${b.x},${b.y}`;

function renderMark(s, {x, y, r}, isTabStop, selectedID, onSelect) {
  const tooltip = `Segment ${s.id}: ${formatCount(s.events, 'event')}${s.inputs ? `, merged from ${s.inputs.length}` : ''}`;
  return h('g.mark', {
    key: s.id, 'data-id': s.id, transform: `translate(${x},${y})`,
    class: [s.inputs ? 'merged' : 'built', !s.isLive && 'retired', s.job && 'merging'],
    role: 'option', 'aria-selected': s.id === selectedID, tabindex: isTabStop ? 0 : -1,
    onclick: () => onSelect(s.id), onfocus: () => selectedID && onSelect(s.id), onkeydown: event => event.key === 'Enter' && onSelect(s.id),
  }, h('title', tooltip), h('circle.halo', {r: r + 4}), h('circle.dot', {r}));
}
