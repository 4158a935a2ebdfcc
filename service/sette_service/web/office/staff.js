// Who is at the console. The token lasts as long as the tab, and the table's page never reads it.

import { connectAs, service } from "../service.js";

const KEY = "sette/1/office";

let token = stored();
/** @type {{token: string, session: import("../messages.js").GetSessionResponse} | undefined} */
let known;

export function staff() {
  return known.session;
}

export function mayOperate() {
  return staff().role === "ROLE_OPERATOR";
}

/** @param {string} pasted A token or a link, as people paste it. Empty to sign out. */
export function holdToken(pasted) {
  const bare = /[#&]token=([^&]*)/.exec(pasted)?.[1] ?? pasted.replace(/^[\s"']*bearer\s/i, "");
  token = bare.replace(/[^\w.-]/g, "");
  known = undefined;
  try {
    sessionStorage.setItem(KEY, token);
  } catch {
    // It lasts until the next reload.
  }
}

/**
 * Throws if the token is refused, or is a player's.
 * @param {() => void} onClient Called when there is a new client.
 * @returns {Promise<boolean>} False if there is no token.
 */
export async function signIn(onClient) {
  const tried = token;
  if (!tried || known?.token === tried) return Boolean(tried);
  connectAs(tried);
  onClient();
  const session = await service.call("GetSession");
  if (tried !== token) throw new Error("Another token has been given.");
  if (session.role === "ROLE_PLAYER") {
    holdToken("");
    throw new Error("That is a player's token. The back office is for operators and auditors.");
  }
  known = { token, session };
  return true;
}

function stored() {
  try {
    return sessionStorage.getItem(KEY) ?? "";
  } catch {
    return "";
  }
}
