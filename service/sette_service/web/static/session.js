// The player's token. It lasts as long as the tab, and is never put in a request's address.

const KEY = "sette/1/token";
let token = "";
try {
  token = sessionStorage.getItem(KEY) ?? "";
} catch {
  // Storage is switched off, so a reload will ask again.
}

export function currentToken() {
  return token;
}

/** Takes a token as people paste it: in quotes, after `Bearer`, or broken over lines. */
export function keepToken(pasted) {
  token = pasted.replace(/^[\s"']*bearer\s/i, "").replace(/[^\w.-]/g, "");
  try {
    sessionStorage.setItem(KEY, token);
  } catch {
    // As above.
  }
}

/** For display only. It is the service that checks them. */
export function claims() {
  try {
    const payload = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (c) => c.charCodeAt(0))));
  } catch {
    return {};
  }
}
