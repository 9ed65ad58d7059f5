// The client-side state of each cube. Views store their state on the cube too, so that it survives navigation.

import {fetchCubeResource, getServerTime} from './api.js';

/** The number of poll samples that the sparklines show. */
const maxSamples = 60;
const rateIntervalMillis = 4000;

class Cube {
  samples = [];
  #commits = [];

  constructor(name) {
    this.name = name;
  }

  /** Reads the JSON at a path below this cube. */
  fetchResource(path, parameters) {
    return fetchCubeResource([this.name, ...path], parameters);
  }

  async loadDefinition() {
    if (this.definition?.definition !== this.status.definition) this.definition = await this.fetchResource([]);
  }

  async loadActivity() {
    this.activity = await this.fetchResource(['activity']);
  }

  updateStatus(status) {
    this.status = status;
    const committed = Date.parse(status.last_commit), age = Math.max(0, getServerTime() - committed) / 1000;
    if (committed && committed !== this.#commits.at(-1)?.at) {
      this.#commits = [...this.#commits.slice(1 - maxSamples), {at: committed, read: status.read}];
    }
    this.latest = {events: status.events, rate: this.#computeRate(), lag: status.lag, age: committed ? age : null};
    this.samples = [...this.samples.slice(1 - maxSamples), this.latest];
  }

  /** Returns records per second between two commits, as counters change only at commits. Null until two are observed. */
  #computeRate() {
    const last = this.#commits.at(-1);
    const first = this.#commits.findLast(commit => last.at - commit.at >= rateIntervalMillis) ?? this.#commits[0];
    if (first === last) return this.samples.length > 5 && this.status.lag === 0 ? 0 : null;
    const elapsedMillis = last.at - first.at;
    return getServerTime() - last.at > Math.max(rateIntervalMillis, 2 * (last.at - this.#commits.at(-2).at)) ? 0 : 1000 * (last.read - first.read) / elapsedMillis;
  }
}

/** The cubes by name, or undefined before the first response. */
export let cubes;

export async function loadCubes() {
  const statuses = await fetchCubeResource();
  cubes = new Map(statuses.map(status => {
    const existing = cubes?.get(status.cube);
    const cube = existing?.status.read <= status.read ? existing : new Cube(status.cube); // a lower count means that the cube was recreated
    cube.updateStatus(status);
    return [cube.name, cube];
  }));
}
