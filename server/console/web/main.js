// The entry point: routes the URL fragment to a view, and polls the daemon for its data.

import {clearToken, hasToken} from './api.js';
import {cubes, loadCubes} from './cubes.js';
import {h, mountRoot, redrawPage} from './dom.js';
import {renderCard, renderEmptyState, formatLink, renderNotice} from './components.js';
import * as cuboids from './views/cuboids.js';
import * as overview from './views/overview.js';
import * as rejects from './views/rejects.js';
import * as segments from './views/segments.js';
import {renderSignIn} from './views/signin.js';
import * as sql from './views/sql.js';

// A view exports title, loadData(cube, argument), which each poll calls, and renderView(cube, argument).
const views = new Map(Object.entries({overview, segments, cuboids, sql, rejects}));
const pollIntervalMillis = 1000;

let pollError, isPaused = false, pollTimer, pollQueue = Promise.resolve();

/** Parses the URL fragment #/CUBE/VIEW/ARGUMENT. */
function parseRoute() {
  const [name, view, argument] = location.hash.split('/').slice(1).map(part => new URLSearchParams(`p=${part}`).get('p'));
  const cube = name ? cubes?.get(name) : cubes?.values().next().value;
  return {name, cube, view: views.has(view) ? view : 'overview', argument};
}

/** Queues a poll after any in-flight poll, so that responses are applied in order. */
function enqueuePoll() {
  return pollQueue = pollQueue.then(pollDaemon).catch(reportError);
}

async function pollDaemon() {
  clearTimeout(pollTimer);
  try {
    await loadCubes();
    const {cube, view, argument} = parseRoute();
    if (cube) await cube.loadDefinition().then(() => views.get(view).loadData(cube, argument));
    pollError = null;
  } catch (error) {
    pollError = error;
  }
  if (!isPaused && !document.hidden && !needsToken()) pollTimer = setTimeout(enqueuePoll, pollIntervalMillis);
  redrawPage();
}

const needsToken = () => pollError?.status === 401;

function togglePause() {
  isPaused = !isPaused;
  if (isPaused) clearTimeout(pollTimer);
  else enqueuePoll();
}

function renderPage() {
  const route = parseRoute(), isCubeVisible = route.cube && !needsToken();
  document.title = isCubeVisible ? `${views.get(route.view).title} · ${route.cube.name} · streamcube` : 'streamcube';
  return [
    h('header.top', h('div.page',
      h('a.brand', {href: '#/'}, h('img', {src: 'console/logo.svg', alt: '', width: 24, height: 24}), 'streamcube'),
      isCubeVisible && [renderCubeSelector(route), renderTabs(route)],
      !needsToken() && renderToolbar())),
    h('main.page', {key: `${route.cube?.name}/${route.view}`}, needsToken() ? renderSignIn(enqueuePoll) : [
      pollError && renderNotice('error', pollError.message, cubes && h('span.muted', '\nWhat is shown may be out of date.')),
      renderContent(route),
    ]),
  ];
}

const renderCubeSelector = ({cube, view}) =>
  h('select', {'aria-label': 'Cube', value: cube.name, onchange: event => location.assign(formatLink(event.target.value, view))},
    [...cubes.keys()].map(name => h('option', {key: name, value: name}, name)));

const renderTabs = route => h('nav', {'aria-label': 'Views'}, [...views].map(([name, view]) =>
  h('a', {href: formatLink(route.cube.name, name), 'aria-current': name === route.view ? 'page' : null}, view.title)));

function renderToolbar() {
  const [kind, label] = isPaused ? ['idle', 'Paused'] : pollError ? ['error', 'Retrying'] : ['ok', 'Live'];
  return h('div.tools', {key: 'tools'},
    h('button.quiet', {onclick: togglePause, title: isPaused ? 'Resume the updates' : 'Pause the updates'},
      h('i.swatch', {class: kind}), label),
    hasToken() && h('button.quiet', {onclick: () => { clearToken(); location.reload(); }}, 'Sign out'));
}

function renderContent({name, cube, view, argument}) {
  if (cube?.definition) return [h('h1.visually-hidden', document.title), views.get(view).renderView(cube, argument)];
  if (cube || !cubes) return null;
  return name
    ? renderCard('No such cube', null, renderEmptyState('There is no cube named ', h('code', name), '. ', h('a', {href: '#/'}, 'See the existing cubes.')))
    : renderCard('No cubes yet', null, renderEmptyState('Give ', h('code', 'streamcube run'), ' a cube file, or fill a cube with ', h('code', 'streamcube load'), '.'));
}

mountRoot(document.getElementById('console'), renderPage);
addEventListener('hashchange', () => { redrawPage(); enqueuePoll(); });
addEventListener('resize', redrawPage);
document.addEventListener('visibilitychange', () => isPaused || document.hidden || enqueuePoll());
enqueuePoll();
