// The choice of language, and the words of the page's frame.

import { el } from "./dom.js";
import { LANGUAGES, chooseLanguage, language } from "./language.js";
import { keep, kept, launch } from "./session.js";
import { common } from "./words/common.js";
import { shell } from "./words/shell.js";

const KEY = "sette/1/language";
const menu = /** @type {HTMLSelectElement} */ (document.getElementById("language"));

/** @param {() => void} redraw */
export function offerLanguages(redraw) {
  for (const [value, { name, locale }] of Object.entries(LANGUAGES)) {
    menu.append(el("option", { value, lang: locale }, name));
  }
  menu.addEventListener("change", () => {
    keep({ language: menu.value });
    try {
      localStorage.setItem(KEY, menu.value);
    } catch {
      // It still lasts as long as the tab.
    }
    redraw();
  });
}

/** A launch outranks what was chosen before it, but not what is chosen after. */
export function speak() {
  chooseLanguage([kept().language, launch().lang, remembered(), ...navigator.languages]);
  menu.value = language();
  document.title = common.game();
  menu.setAttribute("aria-label", shell.language());
  document.querySelector(".brand").setAttribute("aria-label", shell.lobby());
  document.getElementById("account").setAttribute("aria-label", shell.account());
}

function remembered() {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null;
  }
}
