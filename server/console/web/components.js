// UI components shared by the views.

import {h} from './dom.js';

/** Returns the URL fragment for a cube, a view and an optional argument. */
export const formatLink = (...parts) => `#/${parts.map(encodeURIComponent).join('/')}`;

export const renderCard = (title, aside, ...content) =>
  h('section.card', {key: title, 'aria-label': title}, h('header', h('h2', title), h('div.aside', aside)), content);

export const renderEmptyState = (...content) => h('p.empty', content);

export const renderNotice = (kind, ...content) => h('p.notice', {class: kind, role: kind === 'error' ? 'alert' : 'status'}, content);

export const renderBadge = (kind, content) => h('span.badge', {class: kind}, content);

export const renderChips = names => h('span.chips', names.map(name => h('code.chip', name)));

export const renderProperties = pairs => h('dl.properties', pairs.filter(Boolean).map(([name, value]) => h('div', h('dt', name), h('dd', value))));

export const renderLegend = pairs => h('span.legend', pairs.map(([kind, label]) => h('span', h('i.swatch', {class: kind}), label)));

/** Renders a bar that spans the fractions [from, to] of its track. */
export const renderBar = (from, to, kind) =>
  h('span.track', h('span.fill', {class: kind, style: {left: `${100 * from}%`, width: `${100 * (to - from)}%`}}));

/** Renders a table. Each column is {name, cell(row), class}, and getRowProps(row) returns a row's properties. */
export const renderTable = (label, columns, rows, getRowProps = () => ({})) =>
  h('div.scroll', {tabindex: 0, role: 'group', 'aria-label': label}, h('table',
    h('thead', h('tr', columns.map(column => h('th', {class: column.class, scope: 'col'}, column.name)))),
    h('tbody', rows.map(row => h('tr', getRowProps(row), columns.map(column => h('td', {class: column.class}, column.cell(row))))))));

/** Returns the width in pixels inside a card that spans the page. */
export function getCardWidth() {
  const pageWidth = document.documentElement.clientWidth;
  return Math.min(pageWidth, 1320) - (pageWidth > 700 ? 90 : 54); // as in page.css
}

/** Moves the focus within a group of marks on arrow, Home and End keys. The group has a single tab stop. */
export function handleNavigationKey(event) {
  const marks = [...event.currentTarget.querySelectorAll('[tabindex]')], index = marks.indexOf(event.target);
  const nextIndex = {ArrowLeft: index - 1, ArrowUp: index - 1, ArrowRight: index + 1, ArrowDown: index + 1, Home: 0, End: marks.length - 1}[event.key];
  if (nextIndex === undefined || event.altKey) return;
  event.preventDefault();
  marks[nextIndex]?.focus();
}
