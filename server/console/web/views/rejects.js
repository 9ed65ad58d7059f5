// The Rejects view: rejected records and their causes.

import {h} from '../dom.js';
import {formatBytes, formatDateTime, formatInteger} from '../format.js';
import {renderCard, renderEmptyState, formatLink} from '../components.js';

export const title = 'Rejects';

export async function loadData(cube, before) {
  const page = await cube.fetchResource(['rejects'], before ? {before} : {}).catch(error => {
    if (error.status === 403) return {isForbidden: true};
    throw error;
  });
  cube.rejects = {before, ...page};
}

export function renderView({name, status, rejects: page}, before) {
  if (!page || page.before !== before) return null;
  const counts = `${formatInteger(status.rejected)} of ${formatInteger(status.read)} read`;
  if (page.isForbidden) {
    return renderCard('Rejected records', counts,
      renderEmptyState('The read-only token cannot see rejected records. Sign in with the daemon’s ', h('code', '--token'), ' to see them.'));
  }
  return renderCard('Rejected records', counts,
    page.rejects.length === 0 ? renderEmptyState(status.rejected > 0 ? 'No more are kept.' : 'No record has been rejected.') : [
      h('p.muted.caption', 'Newest first. Once the cube file is fixed, ', h('code', 'streamcube rejects CUBE.yaml --replay'), ' reads them again.'),
      h('ol.rejects', page.rejects.map(renderReject)),
    ],
    h('p.pages',
      before && h('a', {href: formatLink(name, 'rejects')}, '← Newest'),
      page.more && h('a', {href: formatLink(name, 'rejects', page.rejects.at(-1).id)}, 'Older →')));
}

const formatPosition = reject => reject.partition < 0 ? `${reject.origin}:${reject.offset}` : `${reject.origin}/${reject.partition}@${reject.offset}`;

const renderReject = reject => h('li', {key: reject.id},
  h('div', h('strong', reject.cause), h('span.muted', h('bdi', formatPosition(reject)), reject.time && ` · ${formatDateTime(reject.time)}`)),
  h('pre', h('bdi', reject.excerpt), reject.truncated && h('span.muted', ` … ${formatBytes(reject.bytes)} in all`)));
