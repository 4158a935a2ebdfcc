// The auditable shuffle, version 1, from its description alone and on WebCrypto alone.

import { join, u32, u64, utf8 } from "./bytes.js";

export const STANDARD_ORDER = [..."dhsc"].flatMap((suit) => [..."A234567JQK"].map((r) => r + suit));

const BLOCK_BYTES = 16;

const field = (bytes) => join(u32(bytes.length), bytes);

async function sha256(...parts) {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", join(...parts)));
}

/** A draw is `{tableId, number, seed, cuts}`, and a cut is `{seat, value}`. */
export function commitmentOf({ tableId, number, seed }) {
  return sha256(field(utf8("sette/v1/commit")), field(utf8(tableId)), u64(number), field(seed));
}

export function packOf(draw) {
  return shuffle(draw, "pack", STANDARD_ORDER);
}

export function reshuffleOf(draw, nth, discards) {
  const ordered = STANDARD_ORDER.filter((card) => discards.includes(card));
  return shuffle(draw, `reshuffle/${nth}`, ordered);
}

async function shuffle(draw, purpose, cards) {
  const nextByte = await keystream(draw, purpose);
  const pack = [...cards];
  for (let i = pack.length - 1; i >= 1; i--) {
    const j = await below(nextByte, i + 1);
    [pack[i], pack[j]] = [pack[j], pack[i]];
  }
  return pack;
}

async function below(nextByte, n) {
  for (;;) {
    const byte = await nextByte();
    if (byte < 256 - (256 % n)) return byte % n;
  }
}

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
  let [blocks, unread] = [0, []];
  return async () => {
    if (!unread.length) {
      const mode = { name: "AES-CTR", counter: join(u64(0), u64(blocks++)), length: 64 };
      const block = await crypto.subtle.encrypt(mode, key, new Uint8Array(BLOCK_BYTES));
      unread = [...new Uint8Array(block)];
    }
    return unread.shift();
  };
}
