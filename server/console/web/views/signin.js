// The sign-in form, shown when the daemon requires a token.

import {hasToken, setToken} from '../api.js';
import {h} from '../dom.js';
import {renderCard, renderNotice} from '../components.js';

let isChecking = false;

export function renderSignIn(retryRequest) {
  const submitToken = async event => {
    event.preventDefault();
    setToken(event.target.elements.token.value.trim());
    isChecking = true;
    await retryRequest();
    isChecking = false;
  };
  return h('form.signin', {onsubmit: submitToken}, renderCard('This daemon requires a token', null,
    h('p.muted', 'A read-only token is sufficient. It is stored until this tab is closed.'),
    h('input', {type: 'password', name: 'token', 'aria-label': 'Token', required: true, autofocus: true, autocomplete: 'current-password'}),
    h('button.primary', 'Sign in'),
    hasToken() && !isChecking && renderNotice('error', 'The daemon has not accepted that token.')));
}
