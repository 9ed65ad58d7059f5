// The daemon's HTTP API. URLs are relative, so that a proxy may put the daemon under any path.

const tokenKey = 'streamcube token';
const requestTimeoutMillis = 15_000;
const maxResultMiB = 16;

/** An error response from the daemon. */
export class HTTPError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = token => sessionStorage.setItem(tokenKey, token);
export const clearToken = () => sessionStorage.removeItem(tokenKey);

async function sendRequest(url, options) {
  const headers = hasToken() ? {Authorization: `Bearer ${encodeHeaderValue(sessionStorage.getItem(tokenKey))}`} : {};
  const response = await fetch(url, {...options, headers, cache: 'no-store'}).catch(error => {
    throw error.name === 'AbortError' ? error : new Error('Cannot connect to the daemon.');
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new HTTPError(response.status, body.error ?? `The request failed with HTTP status ${response.status}.`);
}

/** Returns one character per UTF-8 byte, which is the encoding that fetch requires for header values. */
const encodeHeaderValue = text => String.fromCharCode(...new TextEncoder().encode(text));

let clockSkewMillis = 0;

/** Returns the current time on the daemon's clock, in milliseconds. */
export const getServerTime = () => Date.now() + clockSkewMillis;

/** Reads the JSON at /v1/cubes/PATH. */
export async function fetchCubeResource(path = [], parameters = {}) {
  const url = `${['v1/cubes', ...path.map(encodeURIComponent)].join('/')}?${new URLSearchParams(parameters)}`;
  const response = await sendRequest(url, {signal: AbortSignal.timeout(requestTimeoutMillis)});
  const offsetMillis = Date.parse(response.headers.get('Date')) + 500 - Date.now(); // the header is truncated to seconds
  clockSkewMillis = Math.abs(offsetMillis) > 2000 ? offsetMillis : 0;
  return response.json();
}

/** Runs SQL. Each result cell is null or a string, so that numbers keep their full precision. */
export async function runQuery(sql, signal) {
  if (!JSON.rawJSON) throw new Error('This browser lacks JSON.rawJSON and would round large numbers: use a newer browser.');
  const response = await sendRequest('v1/query?format=json', {method: 'POST', body: sql, signal});
  const {columns, rows} = JSON.parse(await readResponseText(response),
    (_, value, context) => typeof value === 'number' ? JSON.rawJSON(context.source) : value);
  return {columns, rows: rows.map(row => row.map(cell => cell === null || typeof cell === 'string' ? cell : JSON.stringify(cell)))};
}

async function readResponseText(response) {
  const reader = response.body.getReader(), chunks = [];
  for (let byteCount = 0; byteCount <= maxResultMiB << 20; byteCount += chunks.at(-1).length) {
    const {done, value} = await reader.read();
    if (done) return new Blob(chunks).text();
    chunks.push(value);
  }
  await reader.cancel();
  throw new Error(`The result exceeds ${maxResultMiB} MiB: add a LIMIT, or use \`streamcube query\`.`);
}
