// The Segments view: the timeline of builds and merges, and the step durations of each segment.

import {renderTimeline} from '../charts/timeline.js';
import {h} from '../dom.js';
import {formatBytes, formatTime, formatDuration, truncateToMinute, formatDateTime, formatCount, formatInteger} from '../format.js';
import {renderBadge, renderBar, renderCard, renderEmptyState, renderProperties, renderLegend, formatLink, renderNotice, renderTable} from '../components.js';

const maxTableRows = 200;

export const title = 'Segments';

export const loadData = cube => cube.loadActivity();

export function renderView(cube, id) {
  if (!cube.activity) return null;
  const segments = listSegments(cube.activity);
  const selected = id ? segments.find(s => s.id === id) ?? getCachedSegment(cube, id) : segments.findLast(s => s.inputs) ?? segments.at(-1);
  const selectSegment = id => history.replaceState(null, '', formatLink(cube.name, 'segments', id));
  cube.selectedSegment = selected;
  return [
    renderTimelineCard(cube, selectSegment, selected?.id),
    id && !selected && renderNotice('warning', `Segment ${id} is no longer known.`),
    selected && h('div.columns.aside-first', renderDetails(cube, selected, selectSegment),
      renderSegmentTable(segments.filter(s => s.isLive), selected, selectSegment)),
  ];
}

/** Returns the previously selected segment, so that it stays visible after the daemon stops reporting it. */
const getCachedSegment = ({selectedSegment: last}, id) => last?.id === id ? {...last, isLive: false} : null;

/** Returns the union of the live segments and those in recent events, oldest first. */
function listSegments({segments, events, jobs}) {
  const segmentsByID = new Map(events.filter(e => e.kind === 'built' || e.kind === 'merged').map(e => [e.id, {...e}]));
  for (const s of segments) segmentsByID.set(s.id, {...segmentsByID.get(s.id), ...s, isLive: true});
  const annotateSegments = (ids = [], properties) => ids.forEach(id => Object.assign(segmentsByID.get(id) ?? {}, properties));
  for (const e of events) annotateSegments(e.kind === 'merged' ? e.inputs : [], {successor: e.id});
  for (const job of jobs) annotateSegments(job.segments, {job});
  return [...segmentsByID.values()].map(s => ({...s, at: Date.parse(s.at)})).sort((a, b) => a.at - b.at || a.id - b.id);
}

/** A click or Enter calls onSelect. If selectedID is set, focusing a segment does too. */
export function renderTimelineCard(cube, onSelect, selectedID) {
  if (!cube.activity) return null;
  const segments = listSegments(cube.activity);
  return renderCard('Builds and merges', renderLegend([['built', 'built'], ['merged', 'merged'], ['merging', 'being merged'], ['retired', 'retired']]),
    segments.length > 0 ? [renderTimeline(segments, selectedID, onSelect), h('p.muted.caption', formatMergeStatus(cube.activity))]
      : renderEmptyState('No segment has been built yet.'));
}

function formatMergeStatus({jobs, events}) {
  const job = jobs.find(job => job.state === 'running') ?? jobs[0], last = events.findLast(e => e.kind === 'merged');
  if (job) return `A merge of ${formatCount(job.segments?.length ?? 0, 'segment')} is ${job.state}${job.cause ? `, and last failed: ${job.cause}` : '.'}`;
  if (!last) return 'Each batch becomes a segment. Small ones are merged once there are enough.';
  return `At ${formatTime(last.at)}, ${formatCount(last.inputs.length, 'segment')} merged into one of ${formatCount(last.events, 'event')}.`;
}

const renderStateBadge = s => !s.isLive ? renderBadge('idle', 'retired') : s.job ? renderBadge('merging', 'being merged') : renderBadge('ok', 'ready');

function renderDetails(cube, s, onSelect) {
  const verb = s.inputs ? 'Merged' : s.kind ? 'Built' : 'Committed';
  return h('section.card', {key: 'details', 'aria-label': 'Segment'},
    h('header', h('h2', `Segment ${s.id}`), renderStateBadge(s)),
    renderProperties([
      ['Events', formatInteger(s.events)], ['Cells', formatInteger(s.cells)], ['Size', formatBytes(s.bytes)],
      ['Cuboids', s.isLive ? h('a', {href: formatLink(cube.name, 'cuboids', s.id)}, formatInteger(s.cuboids)) : formatInteger(s.cuboids)],
      [verb, formatDateTime(s.at)],
      s.inputs && ['From', formatCount(s.inputs.length, 'segment')],
      s.successor && ['Merged into', h('button.link', {onclick: () => onSelect(s.successor)}, `segment ${s.successor}`)],
    ]),
    renderSteps(s.steps ?? [], s.inputs ? 'merged' : 'built'));
}

function renderSteps(steps, kind) {
  const total = steps.reduce((sum, step) => sum + step.seconds, 0);
  let elapsed = 0;
  return [
    h('h3', `Steps, in ${formatDuration(total)}`),
    h('div.bars.steps', steps.map(step => h('div',
      h('span', step.name.replaceAll('_', ' ')), renderBar(elapsed / total, (elapsed += step.seconds) / total, kind),
      h('span.number', formatDuration(step.seconds))))),
  ];
}

function renderSegmentTable(liveSegments, selected, onSelect) {
  const timeRanges = liveSegments.filter(s => s.start).map(s => [Date.parse(s.start), Date.parse(s.end)]);
  const first = timeRanges.reduce((min, [start]) => Math.min(min, start), Infinity);
  const last = timeRanges.reduce((max, [, end]) => Math.max(max, end), -Infinity);
  const toFraction = time => (Date.parse(time) - first) / (last - first);
  const renderTimeRange = s => s.start && h('span.span', renderBar(toFraction(s.start), toFraction(s.end), s.inputs ? 'merged' : 'built'),
    `${truncateToMinute(s.start)} – ${truncateToMinute(s.end)}`);
  const visible = liveSegments.toSorted((a, b) => a.id - b.id).slice(-maxTableRows);
  const total = formatInteger(liveSegments.length);
  return renderCard('Segments now', visible.length < liveSegments.length ? `the newest ${maxTableRows} of ${total}` : total, renderTable('Segments', [
    {name: 'Segment', cell: s => h('button.link', {onclick: () => onSelect(s.id)}, s.id)},
    timeRanges.length > 0 && {name: 'Event time', cell: renderTimeRange},
    {name: 'Events', class: 'number', cell: s => formatInteger(s.events)},
    {name: 'Size', class: 'number', cell: s => formatBytes(s.bytes)},
    {name: 'State', cell: renderStateBadge},
  ].filter(Boolean), visible, s => ({key: s.id, class: s.id === selected.id && 'selected'})));
}
