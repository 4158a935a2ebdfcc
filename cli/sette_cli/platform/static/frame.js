// The game in a frame, and what it tells the page around it.

import { make } from "./basics.js";

/**
 * The balance is in minor units.
 * @typedef {{source: "sette", type: string, currency?: string, balance?: number}} GameMessage
 */

const TYPES = ["ready", "balance", "leave"];

/**
 * @param {string} url As `game/url` or `game/round` gave it.
 * @param {string} title
 * @param {(message: GameMessage) => void} hear
 * @param {AbortSignal} signal Ends the listening.
 * @returns {HTMLIFrameElement}
 */
export function gameFrame(url, title, hear, signal) {
  const frame = make("iframe", { src: url, title });
  const { origin } = new URL(url);
  addEventListener(
    "message",
    (event) => {
      // Any window can post to this one.
      if (event.origin !== origin || event.source !== frame.contentWindow) return;
      if (event.data?.source === "sette" && TYPES.includes(event.data.type)) hear(event.data);
    },
    { signal },
  );
  return frame;
}
