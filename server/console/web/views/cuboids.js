// The Cuboids view: each cuboid of a segment, with its parent, row count and query count.

import {renderTree} from '../charts/tree.js';
import {h} from '../dom.js';
import {formatBytes, formatPercent, formatCount, formatInteger} from '../format.js';
import {renderCard, renderChips, renderEmptyState, renderProperties, renderLegend, formatLink, renderNotice, renderTable} from '../components.js';

const maxTableRows = 50;

export const title = 'Cuboids';

/** Loads the segment with the given id, or else the largest. Its cuboids are immutable, so they are fetched once. */
export async function loadData(cube, id) {
  const state = cube.cuboids ??= {requiredDimensions: new Set()};
  const [hits] = await Promise.all([cube.fetchResource(['hits']), cube.loadActivity()]);
  const segments = cube.activity.segments;
  const segment = id ? segments.find(s => s.id === id) : segments.reduce((a, b) => b.events > a.events ? b : a, segments[0]);
  if (segment && segment.id !== state.segment?.id) {
    const cuboids = await cube.fetchResource(['segments', segment.id, 'cuboids']).catch(ignoreNotFound);
    if (cuboids) Object.assign(state, {segment, nodes: buildCuboidTree(cuboids)});
  }
  const queryCounts = new Map(hits.map(hit => [getCuboidKey(hit), hit.queries]));
  state.nodes?.forEach(node => { node.queries = queryCounts.get(node.key) ?? 0; });
  state.ranked = state.nodes && [...state.nodes.values()].sort(compareByRelevance);
  state.loadedFor = id ?? 'largest';
}

function ignoreNotFound(error) {
  if (error.status !== 404) throw error;
}

const compareByRelevance = (a, b) => b.queries - a.queries || a.dimensions.length - b.dimensions.length || a.rows - b.rows;

const getCuboidKey = cuboid => JSON.stringify(cuboid.dimensions.toSorted());

/** Returns the cuboids by key, the base first, each with its parent, children and number of descendants. */
function buildCuboidTree(cuboids) {
  const byID = new Map(cuboids.map(c => [c.id, {...c, key: getCuboidKey(c), children: [], descendants: 0}]));
  for (const node of [...byID.values()].reverse()) {
    node.parent = node.parent === node.id ? null : byID.get(node.parent);
    if (node.parent) {
      node.parent.children.push(node);
      node.parent.descendants += 1 + node.descendants;
    }
  }
  return new Map([...byID.values()].map(node => [node.key, node]));
}

export function renderView(cube, id) {
  const state = cube.cuboids;
  if (state?.loadedFor !== (id ?? 'largest')) return null;
  const largestSegmentLink = h('a', {href: formatLink(cube.name, 'cuboids')}, 'See the largest segment.');
  if (id && state.segment?.id !== id) return renderNotice('warning', `There is no segment ${id}: it may have been merged. `, largestSegmentLink);
  if (!state.nodes) return renderCard('Cuboids', null, renderEmptyState('No segment has been built yet.'));
  const {ranked} = state, [base] = state.nodes.values();
  const root = state.nodes.get(state.root) ?? base, selected = state.nodes.get(state.selected) ?? ranked[0];
  const selectNode = node => {
    state.selected = node.key;
    if (!isInSubtree(node, root)) state.root = null;
    requestAnimationFrame(scrollToSelection);
  };
  const openNode = node => {
    Object.assign(state, {root: node.key, selected: node.key});
    requestAnimationFrame(scrollToSelection);
  };
  const tree = renderTree(root, {selected, hitNodes: ranked.filter(node => node.queries > 0), onSelect: selectNode, onOpen: openNode});
  return h('div.columns.aside-last',
    renderCard('Cuboid tree', renderLegend([['cuboid', 'sized by rows'], ['hit', '×N: read by N queries']]),
      h('p.muted.caption', `Segment ${state.segment.id}, of ${formatCount(state.segment.events, 'event')}: `,
        tree.nodeCount < ranked.length && `${formatInteger(tree.nodeCount)} of `,
        `${formatCount(ranked.length, 'cuboid')}, each rolled up from the one to its left. `,
        tree.nodeCount < ranked.length && 'Double-click one with +N, or press Enter, for those below it. ',
        root !== base && h('button.link', {onclick: () => { state.root = null; }}, 'Back to the base cuboid')),
      h('div.scroll.tall', tree.svg)),
    h('div.card-stack', renderDetails(selected, base, selected !== root && openNode), renderSearchCard(cube, ranked, selected, selectNode)));
}

const scrollToSelection = () => document.querySelector('.tree [aria-selected=true]')?.scrollIntoView({block: 'nearest', inline: 'nearest'});

const isInSubtree = (node, root) => node === root || Boolean(node.parent) && isInSubtree(node.parent, root);

const renderDimensions = node => node.dimensions.length > 0 ? renderChips(node.dimensions) : h('span.muted', 'no dimension: the grand total');

const renderDetails = (node, base, onOpen) => h('section.card', {'aria-label': 'Cuboid'},
  h('header', h('h2', node === base ? 'Base cuboid' : `Cuboid ${node.id}`),
    onOpen && node.descendants > 0 && h('button.link', {onclick: () => onOpen(node)}, `Show the ${formatInteger(node.descendants)} below it`)),
  h('p', renderDimensions(node)),
  renderProperties([
    ['Rows', formatInteger(node.rows)], ['Of the base', formatPercent(node.rows / base.rows)],
    ['Size', formatBytes(node.bytes)], ['Queries', formatInteger(node.queries)],
  ]));

function renderSearchCard({definition, cuboids: {requiredDimensions}}, ranked, selected, onSelect) {
  const names = [...requiredDimensions], matches = ranked.filter(node => names.every(name => node.dimensions.includes(name)));
  const toggleDimension = name => requiredDimensions.delete(name) || requiredDimensions.add(name);
  return renderCard('Find a cuboid', matches.length > maxTableRows ? `${maxTableRows} of ${formatInteger(matches.length)}` : formatInteger(matches.length),
    h('p.chips', {role: 'group', 'aria-label': 'Dimensions that it must have'}, definition.dimensions.map(({name}) =>
      h('button.chip', {'aria-pressed': requiredDimensions.has(name), onclick: () => toggleDimension(name)}, name))),
    renderTable('Cuboids, the most read first', [
      {name: 'Dimensions', class: 'wrap', cell: node => h('button.link', {onclick: () => onSelect(node)}, node.dimensions.join(', ') || 'grand total')},
      {name: 'Rows', class: 'number', cell: node => formatInteger(node.rows)},
      {name: 'Queries', class: 'number', cell: node => node.queries > 0 && formatInteger(node.queries)},
    ], matches.slice(0, maxTableRows), node => ({key: node.key, class: node === selected && 'selected'})));
}
