// The SQL view: an editor, the query result as a table and a chart, and the query plan.

import {runQuery} from '../api.js';
import {renderChart, isNumericColumn, findPlottableColumns} from '../charts/result.js';
import {h, redrawPage} from '../dom.js';
import {renderEditor, quoteIdentifier} from '../editor.js';
import {formatDuration, formatCount, formatInteger} from '../format.js';
import {renderCard, renderEmptyState, renderProperties, renderNotice, renderTable} from '../components.js';

const rowsPerPage = 200;

export const title = 'SQL';

/** Runs the first example query on the first load. */
export function loadData(cube) {
  if (cube.sql) return;
  cube.sql = {text: buildExamples(cube)[0].text};
  executeQuery(cube.sql, false).finally(redrawPage);
}

const addAlias = measure => `${measure} as ${quoteIdentifier(measure.match(/[\p{L}\p{N}]+/gu).join('_'))}`;

function buildExamples({status, definition: {cube, dimensions, measures}}) {
  const simpleMeasures = measures.slice(1).filter(m => /^(count|sum|min|max|avg|approx_count_distinct)\(/.test(m));
  const selectedMeasures = [...new Set([simpleMeasures[0], simpleMeasures.find(m => m.includes('distinct'))])].filter(Boolean).map(addAlias);
  const formatSelect = columns => `select ${[[...columns, 'count(*) as events'].join(', '), ...selectedMeasures].join(',\n       ')}\nfrom ${quoteIdentifier(cube)}`;
  const isTimeDimension = d => d.type === 'timestamp' || d.type === 'date';
  const time = dimensions.findLast(isTimeDimension), others = dimensions.filter(d => !isTimeDimension(d)).slice(0, 3);
  const offsetClause = status.state === 'running' ? ' offset 1 -- the newest bucket is incomplete' : '';
  return [
    ...others.map(({name}) => ({name: `By ${name}`, text: `${formatSelect([quoteIdentifier(name)])}\ngroup by 1 order by 2 desc limit 12`})),
    time && {name: 'Over time', text: `${formatSelect([quoteIdentifier(time.name)])}\ngroup by 1 order by 1 desc limit 500${offsetClause}`},
    {name: 'Totals', text: formatSelect([])},
  ].filter(Boolean);
}

/** Runs the editor's text or its EXPLAIN, aborting any in-flight query. The result and the plan always belong to the same text. */
async function executeQuery(state, isPlanRequested) {
  state.abortController?.abort();
  const abortController = state.abortController = new AbortController(), text = state.text, startTime = performance.now();
  if (text !== state.submittedText) Object.assign(state, {submittedText: text, result: null, plan: null});
  state.error = null;
  const isExplain = /^\s*explain\b/i.test(text);
  try {
    const result = await runQuery(isPlanRequested && !isExplain ? `explain ${text}` : text, abortController.signal);
    state[isPlanRequested || isExplain ? 'plan' : 'result'] = {...result, seconds: (performance.now() - startTime) / 1000, visibleRowCount: rowsPerPage};
  } catch (error) {
    if (!abortController.signal.aborted) Object.assign(state, {error: error.message, result: null, plan: null});
  }
  if (state.abortController === abortController) state.abortController = null;
}

export function renderView(cube) {
  const state = cube.sql;
  if (!state) return null;
  const renderExample = ({name, text}) => h('button.chip', {onclick: () => executeQuery(Object.assign(state, {text}), false)}, name);
  return [
    renderCard('Query', h('span.chips', buildExamples(cube).map(renderExample)),
      renderEditor(state.text, text => { state.text = text; }, isPlanRequested => executeQuery(state, isPlanRequested)),
      h('div.actions',
        h('button.primary', {onclick: () => executeQuery(state, false), title: 'Ctrl-Enter'}, 'Run'),
        h('button', {onclick: () => executeQuery(state, true), title: 'Ctrl-Shift-Enter'}, 'Explain'),
        state.abortController && h('button', {onclick: () => state.abortController.abort()}, 'Cancel'),
        h('span.muted', {role: 'status'}, formatProgress(state))),
      state.error && renderNotice('error', state.error)),
    state.plan && renderPlanCard(state.plan),
    state.result && h('div.columns', {key: 'result'}, renderCard('Result', null, renderResultTable('Result', state.result)), renderChartCard(state)),
  ];
}

const formatProgress = ({abortController, result}) =>
  abortController ? 'Running…' : result ? `${formatCount(result.rows.length, 'row')} in ${formatDuration(result.seconds)}` : 'Ctrl-Enter runs it.';

function renderResultTable(label, result) {
  const columns = result.columns.map((column, i) => ({
    name: column.name, class: isNumericColumn(column) ? 'number' : 'value', cell: row => row[i] ?? h('i.muted', 'NULL'),
  }));
  const hiddenRowCount = result.rows.length - result.visibleRowCount;
  return [
    renderTable(label, columns, result.rows.slice(0, result.visibleRowCount)),
    result.rows.length === 0 && renderEmptyState('No rows.'),
    hiddenRowCount > 0 && h('p.pages', h('button.link', {onclick: () => { result.visibleRowCount += rowsPerPage; }},
      `Show more of the other ${formatInteger(hiddenRowCount)}`)),
  ];
}

function renderChartCard(state) {
  const {columns} = state.result, choices = findPlottableColumns(state.result);
  if (choices.length === 0) return renderCard('Chart', null, renderEmptyState('A chart needs a column to group by, then a number, and two rows.'));
  const valueIndex = choices.includes(state.plottedIndex) ? state.plottedIndex : choices[0];
  return renderCard('Chart',
    h('select', {'aria-label': 'Column to chart', value: valueIndex, onchange: event => { state.plottedIndex = Number(event.target.value); }},
      choices.map(i => h('option', {key: i, value: i}, columns[i].name))),
    renderChart(state.result, valueIndex));
}

function renderPlanCard(plan) {
  const getColumnValues = name => plan.rows.map(row => row[plan.columns.findIndex(c => c.name === name)]);
  const formatTotal = name => formatInteger(getColumnValues(name).reduce((sum, cell) => sum + Number(cell), 0));
  const prunedCount = getColumnValues('plan').filter(description => description.startsWith('pruned')).length;
  return renderCard('Plan', 'the smallest covering cuboid in each segment',
    renderProperties([
      ['Segments read', formatInteger(plan.rows.length - prunedCount)], ['Segments pruned', formatInteger(prunedCount)],
      ['Rows read', formatTotal('rows_read')], ['Events in the cube', formatTotal('events')],
    ]),
    renderResultTable('Plan', plan));
}
