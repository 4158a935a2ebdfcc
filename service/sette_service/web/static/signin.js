// What the page shows when it has no token.

import { banner } from "./banner.js";
import { el } from "./dom.js";
import { exitLink } from "./exits.js";
import { explain } from "./notices.js";
import { brand, signInWith } from "./session.js";
import { shell } from "./words/shell.js";

/**
 * @param {HTMLElement} main
 * @param {import("./lib/errors.js").SetteError | undefined} refusal Of the last token.
 */
export function showSignIn(main, refusal) {
  const hasExpired = refusal?.reason === "TOKEN_EXPIRED";
  const safe = el("p.faint", shell.moneyIsSafe());
  if (brand) {
    // A casino's players never see their token, so they cannot paste one.
    const words = hasExpired ? shell.sessionEnded() : shell.notSignedIn();
    main.replaceChildren(el("div.lobby", banner(words), safe, exitLink(shell.backToCasino())));
    return;
  }
  const form = signInForm(refusal && explain(refusal));
  main.replaceChildren(el("div.lobby", banner(shell.paste()), form, hasExpired && safe));
  main.querySelector("input").focus();
}

/** @type {(complaint?: string) => HTMLElement} */
export function signInForm(complaint) {
  const input = el("input", { type: "password", autocomplete: "off" });
  const trouble = el("p.failed", { role: "alert" }, complaint);
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (!signInWith(input.value)) trouble.textContent = shell.noToken();
  };
  const fields = [el("label", shell.yourToken(), input), el("button.primary", shell.signIn())];
  return el("div", el("form.sign-in", { onsubmit }, fields), trouble);
}
