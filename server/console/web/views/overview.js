// The Overview view: a cube's status and metrics, and a summary of all cubes.

import {renderSparkline} from '../charts/sparkline.js';
import {cubes} from '../cubes.js';
import {h} from '../dom.js';
import {formatBytes, formatDuration, formatPercent, formatCount, formatDecimal, formatInteger} from '../format.js';
import {renderBadge, renderCard, renderChips, renderProperties, formatLink, renderNotice, renderTable} from '../components.js';
import {renderTimelineCard} from './segments.js';

export const title = 'Overview';

export const loadData = cube => cube.loadActivity();

export const renderView = cube => [
  renderNotices(cube.status),
  renderMetrics(cube),
  renderTimelineCard(cube, id => location.assign(formatLink(cube.name, 'segments', id))),
  h('div.columns', renderRecordOutcomes(cube), renderDefinition(cube)),
  cubes.size > 1 && renderCubeTable(),
];

const renderNotices = ({problems = [], warnings = []}) => [
  problems.map(problem => renderNotice('error', problem)),
  warnings.map(warning => renderNotice('warning', warning)),
];

const renderStateBadge = status => renderBadge(!status.healthy ? 'error' : status.state === 'running' ? 'ok' : 'idle', status.state);
const formatRate = ({latest}) => latest.rate === null ? '–' : latest.rate < 100 ? formatDecimal(latest.rate) : formatInteger(latest.rate);
const formatAge = ({latest}) => latest.age === null ? '–' : formatDuration(latest.age);

function renderMetrics(cube) {
  const {status, samples} = cube, renderTrend = name => renderSparkline(samples.map(sample => sample[name]));
  return h('div.metrics',
    renderMetric('Events', formatInteger(status.events), `${formatCount(status.segments, 'segment')} · ${formatBytes(status.bytes)}`,
      [renderStateBadge(status), renderTrend('events')]),
    renderMetric('Rate', formatRate(cube), 'records a second', renderTrend('rate')),
    renderMetric('Lag', formatInteger(status.lag), 'offsets to commit', renderTrend('lag')),
    renderMetric('Freshness', formatAge(cube), 'since the last commit', renderTrend('age')));
}

const renderMetric = (name, value, caption, decorations) =>
  h('section.card.metric', {'aria-label': name}, h('h2', name), h('strong', value), h('span.muted', caption), decorations);

function renderRecordOutcomes({name, status}) {
  const outcomes = [
    ['kept', 'Kept', status.dropped > 0 && `${formatInteger(status.dropped)} since dropped by retention`],
    ['filtered', 'Filtered', status.expired > 0 && `${formatInteger(status.expired)} already past retention`],
    ['rejected', h('a', {href: formatLink(name, 'rejects')}, 'Rejected')],
    ['tombstones', 'Tombstones'],
  ];
  const formatFraction = n => n > 0 && n < status.read / 1000 ? '< 0.1%' : formatPercent(n / (status.read || 1));
  return renderCard('Every record accounted for', `${formatInteger(status.read)} read`,
    h('div.stack', outcomes.map(([outcome]) => status[outcome] > 0 && h('span', {class: outcome, style: {flex: status[outcome]}}))),
    h('dl.outcomes', outcomes.map(([outcome, label, note]) => h('div',
      h('dt', h('i.swatch', {class: outcome}), label, note && h('span.muted', note)),
      h('dd', formatInteger(status[outcome])), h('dd.muted', formatFraction(status[outcome]))))));
}

const renderDefinition = ({name, definition: d}) =>
  renderCard('Definition', [`version ${d.definition} · ${d.zone} · `, h('a', {href: formatLink(name, 'cuboids')}, formatCount(d.cuboids, 'cuboid'))],
    h('div.stacked', renderProperties([
      d.topics.length > 0 && ['Topics', renderChips(d.topics)],
      ['Dimensions', renderChips(d.dimensions.map(dimension => dimension.name))],
      d.derived.length > 0 && ['Derived', renderChips(d.derived)],
      ['Measures', renderChips(d.measures)],
    ])));

const createCounterColumn = name => ({name, class: 'number', cell: cube => formatInteger(cube.status[name.toLowerCase()])});

const renderCubeTable = () => renderCard('All cubes', null, renderTable('Cubes', [
  {name: 'Cube', cell: cube => h('a', {href: formatLink(cube.name, 'overview')}, cube.name)},
  {name: 'State', cell: cube => renderStateBadge(cube.status)},
  {name: 'Records/s', class: 'number', cell: formatRate},
  createCounterColumn('Lag'),
  {name: 'Freshness', class: 'number', cell: formatAge},
  ['Read', 'Kept', 'Filtered', 'Rejected', 'Tombstones'].map(createCounterColumn),
].flat(), [...cubes.values()], cube => ({key: cube.name})));
