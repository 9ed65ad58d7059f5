// Formats numbers, sizes and times for display.

const createFormatter = options => new Intl.NumberFormat('en', options).format;

export const formatInteger = createFormatter({maximumFractionDigits: 0});
export const formatCompact = createFormatter({notation: 'compact', maximumSignificantDigits: 3});
export const formatPercent = createFormatter({style: 'percent', maximumSignificantDigits: 3, roundingMode: 'trunc'});
export const formatDecimal = createFormatter({maximumSignificantDigits: 3});

export const formatCount = (n, singular, plural = `${singular}s`) => `${formatInteger(n)} ${n === 1 ? singular : plural}`;

export function formatBytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4), size = n / 1024 ** power;
  return `${(size < 100 ? formatDecimal : formatInteger)(size)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

const durationUnits = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's'], [1e-3, 'ms']];

export function formatDuration(seconds) {
  const [size, unit] = durationUnits.find(([size]) => seconds >= size) ?? durationUnits.at(-1);
  return `${formatDecimal(Math.round(100 * seconds / size) / 100)} ${unit}`;
}

/** Returns an instant's time of day, in the browser's zone. */
export const formatTime = instant => new Date(instant).toLocaleTimeString('sv');

/** Returns an instant's date and time in the browser's zone. The Swedish locale uses the ISO 8601 order. */
export const formatDateTime = instant => new Date(instant).toLocaleString('sv');

/** Truncates an RFC 3339 timestamp to the minute, without changing its zone. */
export const truncateToMinute = text => text.slice(0, 16).replace('T', ' ');

/** Truncates text to maxLength characters, because SVG has no text-overflow. */
export function truncateText(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join('')}…` : text;
}
