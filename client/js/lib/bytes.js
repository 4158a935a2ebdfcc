// Bytes, and the base64 in which JSON carries them.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

/** @type {(text?: string) => Bytes} */
export const fromBase64 = (text = "") => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
/** @type {(bytes: Uint8Array) => string} */
export const toBase64 = (bytes) => btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""));
/** @type {(bytes: Uint8Array) => string} */
export const toHex = (bytes) => Array.from(bytes, (b) => b.toString(16).padStart(2, "0")).join("");
/** @type {(text: string) => Bytes} */
export const utf8 = (text) => new TextEncoder().encode(text);
/** @type {(count: number) => Bytes} */
export const randomBytes = (count) => crypto.getRandomValues(new Uint8Array(count));

/** @param {...ArrayLike<number>} parts */
export function join(...parts) {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** @param {number} number */
export function u32(number) {
  const bytes = new Uint8Array(4);
  new DataView(bytes.buffer).setUint32(0, number);
  return bytes;
}

/** @param {number | string | bigint} number */
export function u64(number) {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(number));
  return bytes;
}

/**
 * A random UUID, also outside a secure context. The service unseats a barred player under one,
 * and at a table whose players used another form that would stand out.
 * @returns {string}
 */
export function uuid() {
  const bytes = randomBytes(16);
  bytes[6] = 0x40 | (bytes[6] & 0x0f);
  bytes[8] = 0x80 | (bytes[8] & 0x3f);
  return toHex(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
