// A game's return to player, as the service works it out.

import { el } from "./dom.js";
import { locale } from "./language.js";
import { explain } from "./notices.js";
import { service } from "./service.js";
import { words } from "./words/odds.js";

/** @import { GetOddsRequest, GetOddsResponse } from "./messages.js" */

/** @type {(value: number, leastDecimals?: number) => string} 5 gives "5%". */
export function percent(value, leastDecimals = 0) {
  const digits = { minimumFractionDigits: leastDecimals, maximumFractionDigits: 2 };
  return (value / 100).toLocaleString(locale(), { style: "percent", ...digits });
}

/** @type {(game: GetOddsRequest, houseBanked?: boolean) => HTMLElement} */
export function returnToPlayer(game, houseBanked) {
  const figure = el("p", { role: "status" }, words.working());
  const terms = el(
    "p.faint",
    { hidden: true },
    words.terms(),
    !houseBanked && ` ${words.byRote()}`,
  );
  service.call("GetOdds", game).then(
    (odds) => {
      [figure.textContent, terms.hidden] = [oddsWords(odds), false];
    },
    (error) => {
      figure.textContent = explain(error);
    },
  );
  return el("div.odds", el("h3", words.title()), figure, terms);
}

/** @param {GetOddsResponse} odds */
function oddsWords({ returnPercent = 0, ceilingPercent = 0 }) {
  const [least, most] = [percent(returnPercent, 2), percent(ceilingPercent, 2)];
  return least === most ? words.exact({ share: least }) : words.between({ least, most });
}
