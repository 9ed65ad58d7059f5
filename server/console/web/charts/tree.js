// Renders the cuboid tree from left to right. A lattice can have 32,768 cuboids, so only a subset is rendered.

import {h} from '../dom.js';
import {truncateText, formatCompact, formatCount} from '../format.js';
import {getCardWidth, handleNavigationKey} from '../components.js';

const maxVisibleNodes = 96, maxHitPaths = 16;
const rowHeight = 34, left = 56, top = 26, right = 56;
const maxParentRowOffset = 4; // rows from a first child down to its parent; keeps the root in the viewport
const minColumnWidth = 108, maxColumnWidth = 190;

/** Returns {svg, nodeCount}. hitNodes lists the cuboids that queries have read, by descending query count. */
export function renderTree(root, {selected, hitNodes, onSelect, onOpen}) {
  const visible = selectVisibleNodes(root, [selected, ...hitNodes.slice(0, maxHitPaths)]);
  const {positions, rowCount, depth} = computeLayout(root, visible, hitNodes.slice(0, maxHitPaths));
  const availableWidth = getCardWidth() - (getCardWidth() > 910 ? 376 : 0); // beside the other cards, as in page.css
  const columnWidth = Math.max(minColumnWidth, Math.min(maxColumnWidth, (availableWidth - left - right - 16) / (depth || 1)));
  const getCoordinates = node => ({x: left + columnWidth * positions.get(node).depth, y: top + rowHeight * positions.get(node).row});
  const computeRadius = node => 3.5 + 10 * Math.sqrt(node.rows / root.rows);
  const nodes = [...positions.keys()], path = new Set(listPathToRoot(selected));
  const renderMark = node => h('g.mark', {
    key: node.key, class: node.queries > 0 ? 'hit' : 'cuboid', transform: `translate(${getCoordinates(node).x},${getCoordinates(node).y})`,
    role: 'treeitem', 'aria-level': positions.get(node).depth + 1, 'aria-selected': node === selected, tabindex: node === selected ? 0 : -1,
    onclick: () => onSelect(node), onfocus: () => onSelect(node), ondblclick: () => onOpen(node),
    onkeydown: event => event.key === 'Enter' && onOpen(node === root ? node.parent ?? node : node),
  },
  h('title', `${node.dimensions.join(', ') || 'Grand total'}: ${formatCount(node.rows, 'row')}, ${formatCount(node.queries, 'query', 'queries')}`),
  h('circle.halo', {r: computeRadius(node) + 4}), h('circle.dot', {r: computeRadius(node)}),
  node !== root && h('text.dropped', {x: -computeRadius(node) - 7, y: -5},
    truncateText(`− ${listDroppedDimensions(node).join(', ')}`, Math.floor(columnWidth / 8.5))),
  h('text.rows', {x: -computeRadius(node) - 7, y: node === root ? 4 : 13},
    node.queries > 0 && [h('tspan.queries', `×${formatCompact(node.queries)}`), ' · '], formatCompact(node.rows)),
  positions.get(node).hiddenCount > 0 && h('text.more',
    node.children.some(child => visible.has(child)) ? {x: computeRadius(node), y: -9} : {x: computeRadius(node) + 7, y: 4},
    `+${formatCompact(positions.get(node).hiddenCount)}`));
  const svg = h('svg.tree', {width: left + columnWidth * depth + right, height: top + rowHeight * rowCount,
    role: 'tree', 'aria-label': 'Cuboids', onkeydown: handleNavigationKey},
    h('g', nodes.slice(1).map(node => h('path.branch', {key: node.key, class: path.has(node) && 'selected',
      d: formatBranchPath(getCoordinates(node.parent), getCoordinates(node))}))),
    h('g', nodes.map(renderMark)));
  return {svg, nodeCount: nodes.length};
}

/** Returns a cuboid, its parent, and so on. */
const listPathToRoot = node => node ? [node, ...listPathToRoot(node.parent)] : [];

/** Selects requiredNodes and their ancestors, plus the nodes nearest the root. */
function selectVisibleNodes(root, requiredNodes) {
  const paths = requiredNodes.map(listPathToRoot).filter(path => path.includes(root));
  const visible = new Set([root, ...paths.flatMap(path => path.slice(0, path.indexOf(root)))]);
  const nearest = new Set([root]);
  for (const node of nearest) {
    for (const child of node.children.slice(0, maxVisibleNodes - nearest.size)) nearest.add(child);
  }
  return new Set([...visible, ...nearest]);
}

/**
 * Assigns each leaf a row, and each parent the midpoint of its children's rows, at most maxParentRowOffset below the first.
 * Paths to hitNodes are ordered first. hiddenCount is the total size of a node's omitted child subtrees.
 */
function computeLayout(root, visible, hitNodes) {
  const positions = new Map(), hitPathNodes = new Set(hitNodes.flatMap(listPathToRoot));
  let rowCount = 0, maxDepth = 0;
  const positionNode = (node, depth) => {
    const position = {depth, hiddenCount: node.children.reduce((sum, child) => visible.has(child) ? sum : sum + 1 + child.descendants, 0)};
    positions.set(node, position);
    maxDepth = Math.max(maxDepth, depth);
    const children = node.children.filter(child => visible.has(child)).sort((a, b) => hitPathNodes.has(b) - hitPathNodes.has(a))
      .map(child => positionNode(child, depth + 1));
    position.row = children.length > 0 ? Math.min(children[0].row + maxParentRowOffset, (children[0].row + children.at(-1).row) / 2) : rowCount++;
    return position;
  };
  positionNode(root, 0);
  return {positions, rowCount, depth: maxDepth};
}

const listDroppedDimensions = node => node.parent.dimensions.filter(name => !node.dimensions.includes(name));

function formatBranchPath(a, b) {
  const bend = a.x + 0.36 * (b.x - a.x), middle = (a.x + bend) / 2;
  return `M${a.x},${a.y}C${middle},${a.y} ${middle},${b.y} ${bend},${b.y}H${b.x}`;
}
