// The Connect protocol in JSON: a single try of a call or of a stream.

import { fromBase64, join, u32, utf8 } from "./bytes.js";
import { CODES, SetteError, malformed } from "./errors.js";
import { decode } from "./wire.js";

const END_OF_STREAM = 2;
const ERROR_INFO = { 1: ["reason", "text"] };
const RETRY_INFO = { 1: ["delay", { 1: ["seconds", "int"], 2: ["nanos", "int"] }] };

/**
 * @typedef {{url: string, token: string, table?: string, signal: AbortSignal}} Route
 *   `table` is a hint for proxies, already percent-encoded.
 */

/** @type {(route: Route, request: object) => Promise<any>} */
export async function unary(route, request) {
  return (await post(route, "json", toJson(request))).json();
}

/** @type {(route: Route, request: object) => AsyncGenerator<any>} */
export async function* stream(route, request) {
  const json = utf8(toJson(request));
  const response = await post(route, "connect+json", join([0], u32(json.length), json));
  if (!response.body) throw new SetteError();
  const reader = response.body.getReader();
  let held = new Uint8Array();

  /** @param {number} count */
  async function take(count) {
    while (held.length < count) {
      const { value, done } = await reader.read();
      if (done) throw new SetteError();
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
  if (response.ok) return response;
  const error = await response.json().catch(() => null);
  if (CODES.includes(error?.code)) throw refusalIn(error);
  // A proxy's error page counts as a lost connection, but waiting cures no wrong address.
  const code = [404, 405].includes(response.status) ? "unimplemented" : "unavailable";
  throw new SetteError({ code, message: `${url} answered with HTTP status ${response.status}` });
}

/** @param {object} request */
function toJson(request) {
  try {
    return JSON.stringify(request, (name, value) => {
      if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
        throw new RangeError(`${name} is ${value}, which is not exact; use a bigint`);
      }
      return typeof value === "bigint" ? String(value) : value;
    });
  } catch (cause) {
    throw malformed(cause);
  }
}

/** @type {(error: {code?: import("./errors.js").Code, message?: string, details?: any[]}) => SetteError} */
function refusalIn({ code, message, details = [] }) {
  /** @param {string} type */
  const detail = (type) => fromBase64(details.find((each) => each.type === type)?.value);
  const { reason } = decode(detail("google.rpc.ErrorInfo"), ERROR_INFO);
  const { seconds = 0, nanos = 0 } = decode(detail("google.rpc.RetryInfo"), RETRY_INFO).delay ?? {};
  return new SetteError({ code, reason, message, retryAfterMs: seconds * 1000 + nanos / 1e6 });
}
