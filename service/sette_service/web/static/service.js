// The page's client. Its address is relative, because a brand's page is served under a prefix.

import { Client } from "./lib/index.js";
import { sightings } from "./sightings.js";

/** @type {Client} */
export let service;

/**
 * Each sign-in has a client of its own, so that no request is tried again as another player.
 * @param {string} token
 */
export function connectAs(token) {
  service = new Client({ url: new URL(".", import.meta.url), token, sightings });
}
