// The messages of Play between protobuf's binary form and the objects that Connect's JSON gives:
// 64-bit numbers as strings, bytes as base64, enums by name, and no field that is zero or empty.

import { fromBase64, join, toBase64, utf8 } from "./bytes.js";
import { ENUMS, MESSAGES } from "./schema.js";
import { DELIMITED, FIXED_64, Reader, VARINT } from "./wire.js";

// Fields of a newer service are kept out of sight, so that a legal action goes back whole.
const UNKNOWN = Symbol("unknown fields");
const TEXT = new TextDecoder("utf-8", { ignoreBOM: true });

/**
 * `raw` is what the wire holds: a bigint for a varint, and else bytes.
 * @typedef {{form: number, read: (raw: any) => any, write: (value: any) => any}} Scalar
 * @type {Record<string, Scalar>}
 */
const SCALARS = {
  bool: { form: VARINT, read: Boolean, write: BigInt },
  int32: integer(BigInt.asIntN, 32, Number),
  uint32: integer(BigInt.asUintN, 32, Number),
  int64: integer(BigInt.asIntN, 64, String),
  uint64: integer(BigInt.asUintN, 64, String),
  string: { form: DELIMITED, read: (raw) => TEXT.decode(raw), write: utf8 },
  bytes: { form: DELIMITED, read: toBase64, write: fromBase64 },
  double: {
    form: FIXED_64,
    read(raw) {
      const value = new DataView(raw.buffer, raw.byteOffset).getFloat64(0, true);
      return Number.isFinite(value) ? value : String(value);
    },
    write(value) {
      const raw = new Uint8Array(8);
      new DataView(raw.buffer).setFloat64(0, Number(value), true);
      return raw;
    },
  },
};

// A value of a newer service has no name here, so its number stands in as one.
for (const [type, names] of Object.entries(ENUMS)) {
  const numbers = new Map(Object.entries(names).map(([number, name]) => [name, number]));
  SCALARS[type] = {
    form: VARINT,
    read: (raw) => names[SCALARS.int32.read(raw)] ?? String(SCALARS.int32.read(raw)),
    write: (name) => SCALARS.int32.write(numbers.get(name) ?? name),
  };
}

/**
 * @param {string} type The name of a message.
 * @param {Uint8Array} bytes
 * @param {any} message What came before: a message that is sent in parts is merged.
 * @returns {any}
 */
export function decode(type, bytes, message = {}) {
  const fields = MESSAGES[type];
  for (const reader = new Reader(bytes); !reader.isDone; ) {
    const { number, form, raw } = reader.field();
    const [name, kind, label] = fields[number] ?? [];
    const scalar = SCALARS[kind];
    const fits = name && form === (scalar?.form ?? DELIMITED);
    if (label === "repeated" && (fits || form === DELIMITED)) {
      for (const item of fits ? [raw] : new Reader(raw).packed(scalar.form)) {
        message[name] ??= [];
        message[name].push(scalar ? scalar.read(item) : decode(kind, item));
      }
    } else if (fits) {
      const value = scalar ? scalar.read(raw) : decode(kind, raw, message[name]);
      if (label && label !== "optional") {
        for (const [other, , oneof] of Object.values(fields)) {
          if (oneof === label) delete message[other];
        }
      }
      if (scalar && !label && isZero(form, raw)) delete message[name];
      else message[name] = value;
    } else {
      message[UNKNOWN] = join(message[UNKNOWN] ?? [], field(number, form, raw));
    }
  }
  return message;
}

/**
 * Throws on a field that the message lacks, and on a number that its field cannot hold.
 * @param {string} type The name of a message.
 * @param {any} message
 * @returns {Uint8Array<ArrayBuffer>}
 */
export function encode(type, message) {
  const fields = Object.entries(MESSAGES[type]);
  const parts = [];
  for (const [name, value] of Object.entries(message)) {
    if (value === undefined || value === null) continue;
    const found = fields.find(([, [known]]) => known === name);
    if (!found) throw new TypeError(`${type} has no field ${name}`);
    const [number, [, kind, label]] = found;
    const scalar = SCALARS[kind];
    for (const item of label === "repeated" ? value : [value]) {
      const raw = scalar ? scalar.write(item) : encode(kind, item);
      parts.push(field(Number(number), scalar?.form ?? DELIMITED, raw));
    }
  }
  return join(...parts, message[UNKNOWN] ?? []);
}

/**
 * @param {(bits: number, value: bigint) => bigint} wrap
 * @param {number} bits
 * @param {(value: bigint) => number | string} show
 * @returns {Scalar}
 */
function integer(wrap, bits, show) {
  return {
    form: VARINT,
    read: (raw) => show(wrap(bits, raw)),
    write(value) {
      const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
      if (isRounded || wrap(bits, BigInt(value)) !== BigInt(value)) {
        throw new RangeError(`${value} is no exact whole number of its field's ${bits} bits`);
      }
      return BigInt.asUintN(64, BigInt(value));
    },
  };
}

/** @type {(form: number, raw: any) => boolean} */
function isZero(form, raw) {
  if (form === VARINT) return raw === 0n;
  return form === DELIMITED ? !raw.length : !raw.some(Boolean);
}

/** @type {(number: number, form: number, raw: any) => Uint8Array} */
function field(number, form, raw) {
  const tag = varint(BigInt(number * 8 + form));
  if (form === VARINT) return join(tag, varint(raw));
  return join(tag, form === DELIMITED ? varint(BigInt(raw.length)) : [], raw);
}

/** @type {(value: bigint) => number[]} */
function varint(value) {
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];
}
