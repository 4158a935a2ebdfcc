// The Connect protocol in JSON: a single try of a call or of a stream.

import { fromBase64, join, u32, utf8 } from "./bytes.js";
import { Refusal } from "./refusal.js";
import { decode } from "./wire.js";

const END_OF_STREAM = 2;

/**
 * @typedef {{url: string, token: string, table?: string, signal: AbortSignal}} Route
 *   `table` is a hint for proxies, already percent-encoded.
 */

/** @type {(route: Route, request: object) => Promise<any>} */
export async function unary(route, request) {
  return (await post(route, "json", JSON.stringify(request))).json();
}

/** @type {(route: Route, request: object) => AsyncGenerator<any>} */
export async function* stream(route, request) {
  const json = utf8(JSON.stringify(request));
  const response = await post(route, "connect+json", join([0], u32(json.length), json));
  const reader = response.body.getReader();
  let held = new Uint8Array();

  async function take(count) {
    while (held.length < count) {
      const { value, done } = await reader.read();
      if (done) throw new Refusal();
      held = join(held, value);
    }
    const taken = held.slice(0, count);
    held = held.subarray(count);
    return taken;
  }

  for (;;) {
    const head = new DataView((await take(5)).buffer);
    const message = JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))));
    if (!(head.getUint8(0) & END_OF_STREAM)) yield message;
    else if (message.error) throw refusalIn(message.error);
    else return;
  }
}

/** @type {(route: Route, type: string, body: BodyInit) => Promise<Response>} */
async function post({ url, token, table, signal }, type, body) {
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": `application/${type}`,
    "connect-protocol-version": "1",
    ...(table && { "sette-table": table }),
  };
  const response = await fetch(url, { method: "POST", headers, body, signal });
  // A proxy's error page is no JSON, and counts as a lost connection.
  if (!response.ok) throw refusalIn(await response.json());
  return response;
}

/** @type {(error: {code?: string, message?: string, details?: any[]}) => Refusal} */
function refusalIn({ code, message, details = [] }) {
  const info = details.find((detail) => detail.type === "google.rpc.ErrorInfo");
  const { reason } = decode(fromBase64(info?.value), { 1: ["reason", "text"] });
  return new Refusal({ code, reason, message });
}
