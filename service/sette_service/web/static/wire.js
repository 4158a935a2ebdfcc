// Just enough of protobuf's binary form to read what JSON carries as bytes: records, error details.

/**
 * Reads a message into the shape that JSON would give it. A schema maps field numbers to
 * `[name, type]`; a type is "int", "text", "bytes", a schema, or one of those in a list.
 */
export function decode(bytes, schema) {
  const message = {};
  let at = 0;

  function take(count) {
    if (at + count > bytes.length) throw new RangeError("a record is cut short");
    at += count;
    return bytes.subarray(at - count, at);
  }

  function varint() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const [byte] = take(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  while (at < bytes.length) {
    const tag = varint();
    const form = tag & 7;
    const raw = form === 0 ? varint() : take(form === 2 ? varint() : form === 1 ? 8 : 4);
    const [name, type] = schema[tag >> 3] ?? [];
    if (Array.isArray(type)) {
      message[name] ??= [];
      message[name].push(read(raw, type[0]));
    } else if (type) {
      message[name] = read(raw, type);
    }
  }
  return message;
}

function read(raw, type) {
  if (type === "text") return new TextDecoder().decode(raw);
  return typeof type === "object" ? decode(raw, type) : raw;
}
