// The token, and what its launch asked for. They last as long as the tab, and are never put in a
// request's address. The history entry holds them too, because a frame may be denied storage, and
// because two frames of one tab would share it.

/**
 * @typedef {object} Launch
 * @property {string} [currency]
 * @property {string} [lang]
 * @property {string} [lobbyUrl]
 * @property {string} [depositUrl]
 */

/**
 * What else must outlive a reload.
 * @typedef {object} Kept
 * @property {string} [language] As chosen from the menu since the launch.
 * @property {import("./tally.js").Tally} [tally]
 * @property {import("./payment.js").Payment | null} [payment]
 */
/** @typedef {{token: string, launch: Launch, kept?: Kept}} Held */

/** The brand under whose prefix the page is served, if any. */
export const brand = /\/platform\/([^/]+)\/[^/]*$/.exec(location.pathname)?.[1] ?? "";

const [TOKEN_KEY, LAUNCH_KEY, KEPT_KEY] = ["token", "launch", "kept"].map(
  (name) => `sette/1/${name}${brand && `/${brand}`}`,
);
const LAUNCH_FIELDS = ["token", "currency", "lang", "lobby_url", "deposit_url"];

/** @type {Held} */
let held = history.state?.signIn ?? stored();
// An older entry of the tab's history knows nothing of a later payment.
if (held.token && stored().token === held.token) held = stored();

/** @returns {Kept} */
export function kept() {
  return held.kept ?? {};
}

/** @param {Kept} changes */
export function keep(changes) {
  held = { ...held, kept: { ...held.kept, ...changes } };
  history.replaceState({ signIn: held }, "");
  if (stored().token === held.token) shareToken();
}

/** @returns {string} */
export function currentToken() {
  return held.token;
}

/** @returns {Launch} */
export function launch() {
  return held.launch;
}

/**
 * Takes a token and its launch out of the address bar, so that a link to the table can be shared.
 * @returns {URLSearchParams} The rest of the fragment.
 */
export function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (asked.has("token")) {
    const [token, currency, lang, lobby, deposit] = LAUNCH_FIELDS.map((name) => asked.get(name));
    const links = { lobbyUrl: webAddress(lobby), depositUrl: webAddress(deposit) };
    const { tally, payment, language } = kept();
    const isNew = cleaned(token) !== held.token;
    held = {
      token: cleaned(token),
      launch: { currency, lang, ...links },
      kept: {
        payment,
        tally: tally && isNew ? { ...tally, isOver: true } : tally,
        language: lang && isNew ? undefined : language,
      },
    };
  } else if (asked.has("lang")) keep({ language: asked.get("lang") });
  for (const name of LAUNCH_FIELDS) asked.delete(name);
  history.replaceState({ signIn: held }, "", `#${asked}`);
  return asked;
}

/**
 * Signs in with a token or a whole link. The page stays where it is, unless the link names a game.
 * @param {string} pasted
 * @returns {boolean} False if it holds no token.
 */
export function signInWith(pasted) {
  const fragment = pasted
    .replace(/\s/g, "")
    .replace(/["'>).,]+$/, "")
    .replace(/^[^#]*#/, "");
  const link = new URLSearchParams(fragment);
  const isLink = link.has("token") || /:\/\//.test(pasted);
  const token = cleaned(isLink ? (link.get("token") ?? "") : pasted);
  if (!token) return false;
  const { currency, lang, lobbyUrl, depositUrl } = held.launch;
  const present = Object.entries({ currency, lang, lobby_url: lobbyUrl, deposit_url: depositUrl });
  const asked = isLink ? link : new URLSearchParams(present.filter(([, value]) => value));
  // A bare token is no new launch, so the language stays.
  if (!isLink && kept().language) asked.set("lang", kept().language);
  if (!asked.has("table") && !asked.has("pool")) {
    for (const [name, value] of new URLSearchParams(location.hash.slice(1))) asked.set(name, value);
  }
  asked.set("token", token);
  location.replace(`#${asked}`);
  return true;
}

/** @param {string} token One that follows the present token, in the same sign-in. */
export function holdToken(token) {
  held = { ...held, token };
  history.replaceState({ signIn: held }, "");
}

/** Lets other pages of this tab use the token. Only call it once that is known to be a player's. */
export function shareToken() {
  try {
    sessionStorage.setItem(TOKEN_KEY, held.token);
    sessionStorage.setItem(LAUNCH_KEY, JSON.stringify(held.launch));
    sessionStorage.setItem(KEPT_KEY, JSON.stringify(kept()));
  } catch {
    // Storage is switched off.
  }
}

/** The launch stays, for its way back. */
export function dropToken() {
  const wasShared = stored().token === held.token;
  holdToken("");
  if (wasShared) shareToken();
}

/** For display only. It is the service that checks them. */
export function claims() {
  try {
    const payload = atob(held.token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (c) => c.charCodeAt(0))));
  } catch {
    return {};
  }
}

/** @returns {Held} */
function stored() {
  try {
    const keys = [TOKEN_KEY, LAUNCH_KEY, KEPT_KEY];
    const [token, launch, kept] = keys.map((key) => sessionStorage.getItem(key));
    return { token: token ?? "", launch: JSON.parse(launch) ?? {}, kept: JSON.parse(kept) ?? {} };
  } catch {
    return { token: "", launch: {} };
  }
}

/**
 * Takes a token as people paste it: in quotes, after `Bearer`, or broken over lines.
 * @param {string} pasted
 */
function cleaned(pasted) {
  return pasted.replace(/^[\s"']*bearer\s/i, "").replace(/[^\w.-]/g, "");
}

/** @param {string | null} text Anyone can write a fragment, so the service's check is not enough. */
function webAddress(text) {
  try {
    const { protocol, href } = new URL(text);
    return ["http:", "https:"].includes(protocol) ? href : undefined;
  } catch {
    return undefined;
  }
}
