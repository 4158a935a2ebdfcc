// Keeps a sign-in going where it can, and warns before it ends.

import { dialog, el } from "./dom.js";
import { pin } from "./notices.js";
import { service } from "./service.js";
import { brand } from "./session.js";
import { signInForm } from "./signin.js";
import { MINUTE_MS, every, timeOfDay } from "./times.js";
import { shell } from "./words/shell.js";

const WARNING_MS = 5 * MINUTE_MS;

/**
 * @param {import("./messages.js").GetSessionResponse} session
 * @param {(token: string) => void} onToken Gets each renewed token.
 * @param {AbortSignal} signal
 */
export function watchExpiry({ renewable, expiresMs }, onToken, signal) {
  if (renewable) {
    const warn = () => pin("expiry", () => [`${shell.sessionEnding()} ${shell.playsOn()}`]);
    service.keepSignedIn({ signal, onToken }).catch(() => signal.aborted || warn());
    return;
  }
  let isWarned = !expiresMs;
  // A timer for the very moment would stop while the device sleeps.
  every(1000, signal, () => {
    if (isWarned || Number(expiresMs) - service.nowMs() > WARNING_MS) return;
    isWarned = true;
    const onclick = () => dialog(shell.signInAgain(), el("p", shell.paste()), signInForm());
    pin("expiry", () => [
      `${shell.expiresAt({ time: timeOfDay(expiresMs) })} ${shell.playsOn()}`,
      !brand && el("button", { onclick }, shell.signInAgain()),
    ]);
  });
}
