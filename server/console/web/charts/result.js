// Renders a query result as a line chart if it has a time column, and otherwise as a bar chart.

import {h} from '../dom.js';
import {formatCompact, truncateToMinute, formatInteger} from '../format.js';
import {renderBar, getCardWidth, renderEmptyState, renderLegend} from '../components.js';
import {computeExtent, listMultiples, formatPolyline, computeTickStep, renderGridLine, createScale} from './axes.js';

const maxBars = 30, maxLines = 6, maxPointMarkers = 60;
const height = 380, left = 48, right = 10, top = 12, bottom = 28;

export const isNumericColumn = column => /^(int|float|decimal)/.test(column.type);
const isTimeColumn = column => column.type === 'timestamp' || column.type === 'date';

/** Returns the indexes of the columns that a chart can show. The first column is always a label. */
export const findPlottableColumns = ({columns, rows}) => rows.length < 2 ? [] : [...columns.keys()].filter(i => i > 0 && isNumericColumn(columns[i]));

/** Plots the column at valueIndex. The first column and the non-numeric columns are the labels. */
export function renderChart({columns, rows}, valueIndex) {
  const labelIndexes = [...columns.keys()].filter(i => i === 0 || !isNumericColumn(columns[i]));
  const timeIndex = labelIndexes.find(i => isTimeColumn(columns[i]));
  const formatLabel = (row, indexes) => indexes.map(i => row[i] ?? 'NULL').join(' · ');
  if (timeIndex === undefined) return renderBarChart(rows, row => formatLabel(row, labelIndexes), valueIndex);
  const points = rows.filter(row => row[valueIndex] !== null && Number.isFinite(Date.parse(row[timeIndex]))).map(row => ({
    time: Date.parse(row[timeIndex]), timeLabel: truncateToMinute(row[timeIndex]), value: Number(row[valueIndex]),
    text: row[valueIndex], series: formatLabel(row, labelIndexes.filter(i => i !== timeIndex)),
  }));
  return points.length > 0 ? renderLineChart(points, columns[valueIndex].name) : renderEmptyState('There are no non-NULL values to plot.');
}

const renderTruncationNote = (maxCount, totalCount, noun) => totalCount > maxCount && h('p.muted.caption', `The first ${maxCount} of ${formatInteger(totalCount)} ${noun}.`);

function renderBarChart(allRows, getLabel, valueIndex) {
  const rows = allRows.slice(0, maxBars), [min, max] = computeExtent([0, ...rows.map(row => Number(row[valueIndex]))]);
  const x = createScale(min, max, 0, 1);
  return [
    h('div.bars', rows.map(row => h('div',
      h('span', {title: getLabel(row)}, getLabel(row)),
      renderBar(x(Math.min(0, row[valueIndex])), x(Math.max(0, row[valueIndex])), 'series0'),
      h('span.number', {title: row[valueIndex]}, row[valueIndex] === null ? 'NULL' : formatCompact(Number(row[valueIndex])))))),
    renderTruncationNote(maxBars, allRows.length, 'rows'),
  ];
}

function renderLineChart(allPoints, label) {
  const allSeries = [...Map.groupBy(allPoints, point => point.series)], series = allSeries.slice(0, maxLines);
  const points = series.flatMap(([, points]) => points.sort((a, b) => a.time - b.time)).sort((a, b) => a.time - b.time);
  const width = getCardWidth() > 910 ? (getCardWidth() - 58) / 2 : getCardWidth(); // beside the table, as in page.css
  const [min, max] = computeExtent([0, ...points.map(point => point.value)]), step = computeTickStep(max - min || 1);
  const low = Math.floor(min / step) * step, high = Math.ceil(max / step) * step || (low < 0 ? 0 : step);
  const x = createScale(points[0].time, points.at(-1).time, left + 6, width - right), y = createScale(low, high, height - bottom, top);
  const renderSeries = ([name, points], i) => {
    const d = formatPolyline(points.map(point => [x(point.time), y(point.value)]));
    return h('g', {class: `series${i}`},
      series.length === 1 && h('path.area', {d: `${d}V${y(0)}H${x(points[0].time)}z`}), h('path.line', {d}),
      points.length <= maxPointMarkers && points.map(point =>
        h('circle.point', {cx: x(point.time), cy: y(point.value), r: 3}, h('title', `${point.timeLabel} ${name}: ${point.text}`))));
  };
  return [
    h('svg.lines', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': `${label} over time`},
      listMultiples(step, low - step / 2, high + step / 2).map(value => renderGridLine(formatCompact(value), y(value), left, width - right)),
      h('text.tick.first', {x: left, y: height - 6}, points[0].timeLabel),
      h('text.tick.last', {x: width - right, y: height - 6}, points.at(-1).timeLabel),
      series.map(renderSeries)),
    allSeries.length > 1 && renderLegend(series.map(([name], i) => [`series${i}`, name])),
    renderTruncationNote(maxLines, allSeries.length, 'series'),
  ];
}
