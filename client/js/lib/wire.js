// Protobuf's binary form, and a reader for what JSON carries as bytes: records, error details.

export const [VARINT, FIXED_64, DELIMITED, FIXED_32] = [0, 1, 2, 5];

export class Reader {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  /** @returns {boolean} */
  get isDone() {
    return this.#at >= this.#bytes.length;
  }

  /** @returns {{number: number, form: number, raw: any}} `raw` is a varint's bigint, or bytes. */
  field() {
    const tag = Number(this.#varint());
    return { number: tag >>> 3, form: tag & 7, raw: this.#value(tag & 7) };
  }

  /** @type {(form: number) => Generator<bigint | Uint8Array>} */
  *packed(form) {
    while (!this.isDone) yield this.#value(form);
  }

  /** @type {(form: number) => bigint | Uint8Array} */
  #value(form) {
    if (form === VARINT) return this.#varint();
    if (form === DELIMITED) return this.#take(Number(this.#varint()));
    if (form === FIXED_64 || form === FIXED_32) return this.#take(form === FIXED_64 ? 8 : 4);
    throw new RangeError("a field is of an unknown form");
  }

  /** @returns {bigint} */
  #varint() {
    for (let value = 0n, shift = 0n; shift < 70n; shift += 7n) {
      const [byte] = this.#take(1);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new RangeError("a number has over ten bytes");
  }

  /** @type {(count: number) => Uint8Array} */
  #take(count) {
    if (this.#at + count > this.#bytes.length) throw new RangeError("a message is cut short");
    this.#at += count;
    return this.#bytes.subarray(this.#at - count, this.#at);
  }
}

/**
 * Reads a message into the shape that JSON would give it. A schema maps field numbers to
 * `[name, type]`; a type is "int", "text", "bytes", a schema, or one of those in a list.
 * @param {Uint8Array} bytes
 * @param {Record<number, any[]>} schema
 * @returns {any}
 */
export function decode(bytes, schema) {
  /** @type {Record<string, any>} */
  const message = {};
  for (const reader = new Reader(bytes); !reader.isDone; ) {
    const { number, raw } = reader.field();
    const [name, type] = schema[number] ?? [];
    if (Array.isArray(type)) {
      message[name] ??= [];
      message[name].push(read(raw, type[0]));
    } else if (type) {
      message[name] = read(raw, type);
    }
  }
  return message;
}

/** @type {(raw: any, type: any) => unknown} */
function read(raw, type) {
  if (type === "text") return new TextDecoder().decode(raw);
  if (type === "int") return Number(raw);
  return typeof type === "object" ? decode(raw, type) : raw;
}
