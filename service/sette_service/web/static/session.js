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

/** The brand under whose prefix the page is served, if any. */
export const brand = /\/platform\/([^/]+)\/[^/]*$/.exec(location.pathname)?.[1] ?? "";

const [TOKEN_KEY, LAUNCH_KEY] = ["token", "launch"].map(
  (name) => `sette/1/${name}${brand && `/${brand}`}`,
);
const LAUNCH_FIELDS = ["token", "currency", "lang", "lobby_url", "deposit_url"];

/** @type {{token: string, launch: Launch}} */
let held = history.state?.signIn ?? stored();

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
    held = { token: cleaned(token), launch: { currency, lang, ...links } };
    for (const name of LAUNCH_FIELDS) asked.delete(name);
  }
  history.replaceState({ signIn: held }, "", `#${asked}`);
  return asked;
}

/** @param {string} pasted */
export function holdToken(pasted) {
  held = { ...held, token: cleaned(pasted) };
  history.replaceState({ signIn: held }, "");
}

/** Lets other pages of this tab use the token. Only call it once that is known to be a player's. */
export function shareToken() {
  try {
    sessionStorage.setItem(TOKEN_KEY, held.token);
    sessionStorage.setItem(LAUNCH_KEY, JSON.stringify(held.launch));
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

/** @returns {{token: string, launch: Launch}} */
function stored() {
  try {
    const [token, launch] = [TOKEN_KEY, LAUNCH_KEY].map((key) => sessionStorage.getItem(key));
    return { token: token ?? "", launch: JSON.parse(launch) ?? {} };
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
