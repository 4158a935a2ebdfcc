// What the page shows when it has no token.

import { el } from "./dom.js";
import { exitLink } from "./exits.js";
import { banner } from "./lobby.js";
import { explain } from "./notices.js";
import { brand } from "./session.js";

/**
 * @param {HTMLElement} main
 * @param {import("./lib/errors.js").SetteError | undefined} refusal Of the last token.
 * @param {(pasted: string) => void} signIn
 */
export function showSignIn(main, refusal, signIn) {
  if (brand) {
    // A casino's players never see their token, so they cannot paste one.
    const why = refusal?.reason === "TOKEN_EXPIRED" ? "has ended" : "is not signed in";
    const words = `This session ${why}. Open it from the casino again.`;
    const safe = "A hand in play is played out, and money at a table goes back to its wallet.";
    const back = exitLink("Back to the casino");
    main.replaceChildren(el("div.lobby", banner(words), el("p.faint", safe), back));
    return;
  }
  const input = el("input", { type: "password", required: true, autocomplete: "off" });
  const trouble = el("p.failed", { role: "alert" }, refusal && explain(refusal));
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (/[\w.-]/.test(input.value)) signIn(input.value);
    else trouble.textContent = "That is not a token.";
  };
  const form = el(
    "form.sign-in",
    { onsubmit },
    el("label", "Your token", input),
    el("button.primary", "Sign in"),
  );
  const words = "Paste the token that this casino gave you. It is kept until you close this tab.";
  main.replaceChildren(el("div.lobby", banner(words), form, trouble));
  input.focus();
}
