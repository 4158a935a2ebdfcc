// The page's client. Its address is relative, because a brand's page is served under a prefix.

import { Client } from "./lib/index.js";
import { sightings } from "./sightings.js";

/** Has an event for every refusal, named for its reason, whichever part of the page met it. */
export const refusals = new EventTarget();

class PageClient extends Client {
  /** @type {Client["call"]} */
  call(method, request, options) {
    return super.call(method, request, options).catch((error) => {
      if (error.reason && this === service) refusals.dispatchEvent(new Event(error.reason));
      throw error;
    });
  }
}

/** @type {Client} */
export let service;

/**
 * Each sign-in has a client of its own, so that no request is tried again as another player.
 * @param {string} token
 */
export function connectAs(token) {
  service = new PageClient({ url: new URL(".", import.meta.url), token, sightings });
}
