// The client counts the service's time with a clock that stops while the device sleeps.

import { service } from "./service.js";
import { every } from "./times.js";

const JUMP_MS = 3000;

/** @param {AbortSignal} signal Ends with the sign-in. */
export function watchForSleep(signal) {
  const lead = () => Date.now() - performance.now();
  let knownMs = lead();
  every(500, signal, () => {
    if (Math.abs(lead() - knownMs) < JUMP_MS) return;
    knownMs = lead();
    // Its answer sets the clock. The network may come back only after the device does.
    service.call("GetSession", {}, { signal }).catch((error) => {
      if (error.mayPass) knownMs = 0;
    });
  });
}
