// The auditable shuffle, version 1, from its description alone and on WebCrypto alone.

import { join, u32, u64, utf8 } from "./bytes.js";

/**
 * All that decides a round's cards.
 * @typedef {object} Draw
 * @property {string} tableId
 * @property {string | number | bigint} number The round's.
 * @property {Uint8Array<ArrayBuffer>} seed
 * @property {{seat: number, value: Uint8Array}[]} cuts
 */

export const STANDARD_ORDER = [..."dhsc"].flatMap((suit) => [..."A234567JQK"].map((r) => r + suit));

const BLOCK_BYTES = 16;

/** @param {Uint8Array} bytes */
const field = (bytes) => join(u32(bytes.length), bytes);

/** @param {...Uint8Array} parts */
async function sha256(...parts) {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", join(...parts)));
}

/** @param {Draw} draw */
export function commitmentOf({ tableId, number, seed }) {
  return sha256(field(utf8("sette/v1/commit")), field(utf8(tableId)), u64(number), field(seed));
}

/** @param {Draw} draw */
export function packOf(draw) {
  return shuffle(draw, "pack", STANDARD_ORDER);
}

/** @type {(draw: Draw, nth: number, discards: string[]) => Promise<string[]>} */
export function reshuffleOf(draw, nth, discards) {
  const ordered = STANDARD_ORDER.filter((card) => discards.includes(card));
  return shuffle(draw, `reshuffle/${nth}`, ordered);
}

/** @type {(draw: Draw, purpose: string, cards: string[]) => Promise<string[]>} */
async function shuffle(draw, purpose, cards) {
  const nextByte = await keystream(draw, purpose);
  const pack = [...cards];
  for (let i = pack.length - 1; i >= 1; i--) {
    const j = await below(nextByte, i + 1);
    [pack[i], pack[j]] = [pack[j], pack[i]];
  }
  return pack;
}

/** @type {(nextByte: () => Promise<number>, n: number) => Promise<number>} */
async function below(nextByte, n) {
  for (;;) {
    const byte = await nextByte();
    if (byte < 256 - (256 % n)) return byte % n;
  }
}

/** @type {(draw: Draw, purpose: string) => Promise<() => Promise<number>>} */
async function keystream(draw, purpose) {
  const cuts = [...draw.cuts].sort((a, b) => a.seat - b.seat);
  const salt = await sha256(
    field(utf8("sette/v1/cuts")),
    field(await commitmentOf(draw)),
    ...cuts.map((cut) => join(u32(cut.seat), field(cut.value))),
  );
  const key = await crypto.subtle.deriveKey(
    { name: "HKDF", hash: "SHA-256", salt, info: utf8(`sette/v1/${purpose}`) },
    await crypto.subtle.importKey("raw", draw.seed, "HKDF", false, ["deriveKey"]),
    { name: "AES-CTR", length: 256 },
    false,
    ["encrypt"],
  );
  let [blocks, unread] = [0, new Uint8Array()];
  return async () => {
    if (!unread.length) {
      const mode = { name: "AES-CTR", counter: join(u64(0), u64(blocks++)), length: 64 };
      const block = await crypto.subtle.encrypt(mode, key, new Uint8Array(BLOCK_BYTES));
      unread = new Uint8Array(block);
    }
    const [byte] = unread;
    unread = unread.subarray(1);
    return byte;
  };
}
