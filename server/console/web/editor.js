// The SQL editor: a transparent text area over a syntax-highlighted copy of its text.

import {h} from './dom.js';

// PostgreSQL's reserved words, which must be quoted to be used as column names.
const reservedWords = new Set(`all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate
  collation column concurrently constraint create cross current_catalog current_date current_role current_schema current_time
  current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze from full grant
  group having ilike in initially inner intersect into is isnull join lateral leading left like limit localtime localtimestamp
  natural not notnull null offset on only or order outer overlaps placing primary references returning right select session_user
  similar some symmetric system_user table tablesample then to trailing true union unique user using variadic verbose when where
  window with`.split(/\s+/));
const keywords = new Set([...reservedWords, 'between', 'by', 'explain', 'filter', 'interval', 'over', 'partition']);

/** Returns name as an SQL identifier, quoted if necessary. */
export const quoteIdentifier = name => /^[a-z_][a-z0-9_]*$/.test(name) && !reservedWords.has(name) ? name : `"${name.replaceAll('"', '""')}"`;

const tokenPattern = /(?<comment>--.*)|(?<literal>'[^']*'?|\d[\d.]*)|"[^"]*"?|(?<call>\w+(?=\())|(?<word>\w+)|[^-'"\w]+|-/g;
const maxHighlightLength = 20_000;

const highlightSQL = text => text.length > maxHighlightLength ? text : [...text.matchAll(tokenPattern)].map(({0: token, groups}) => {
  const kind = keywords.has(token.toLowerCase()) ? 'keyword' : ['comment', 'literal', 'call'].find(kind => groups[kind]);
  return kind ? h('span', {class: kind}, token) : token;
});

/** Ctrl-Enter or ⌘-Enter calls onSubmit(isShiftPressed). Tab keeps its default action of moving the focus. */
export function renderEditor(text, onChange, onSubmit) {
  const onkeydown = event => {
    if (event.key !== 'Enter' || !event.ctrlKey && !event.metaKey) return undefined;
    event.preventDefault();
    return onSubmit(event.shiftKey);
  };
  return h('div.editor',
    h('pre', {'aria-hidden': true}, highlightSQL(text), '\n'),
    h('textarea', {'aria-label': 'SQL', value: text, spellcheck: 'false', autocapitalize: 'off', oninput: event => onChange(event.target.value), onkeydown}));
}
