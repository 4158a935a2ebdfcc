// The service's time, as its views show it. This device's own clock may be wrong by hours.

let offsetMs = null;

export function nowMs() {
  return offsetMs === null ? Date.now() : Math.round(performance.now() + offsetMs);
}

/** A view from a stream may have lain unread, so only a fresh one can put the clock back. */
export function setClock(view, { fresh }) {
  const found = Number(view.nowMs) - performance.now();
  if (fresh || offsetMs === null || found > offsetMs) offsetMs = found;
}
