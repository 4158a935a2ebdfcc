"""TypeScript's types for every message and call, in the form that protobuf's JSON gives them."""

import textwrap
from collections.abc import Iterator

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorSet,
)

from api_reference import ENUM, MEMBER, MESSAGE, SERVICE, comments_in
from js_schema import HEADER, is_stream, is_unary, type_name

_PREAMBLE = """
// JSON leaves out a field that is zero, false or empty, so every field is optional.

/** A 64-bit whole number in decimal. `BigInt(value ?? 0)` reads it exactly. */
export type Int64 = `${bigint}`;

/** Bytes in base64. */
export type Base64 = string;

/** A message as it may be sent: a 64-bit field also takes a bigint or a safe number. */
export type Input<T> = T extends Int64
  ? string | number | bigint
  : T extends object
    ? { [Field in keyof T]: Input<T[Field]> }
    : T;
"""
_SCALARS = {
    "bool": "boolean",
    "bytes": "Base64",
    "double": "number",
    "int32": "number",
    "int64": "Int64",
    "uint32": "number",
    "uint64": "Int64",
    # The message would hide TypeScript's own `Record`.
    "Record": "BookRecord",
}


def declarations(descriptors: FileDescriptorSet) -> str:
    lines, calls, streams = [HEADER, _PREAMBLE], list[str](), list[str]()
    for file in sorted(descriptors.file, key=lambda file: file.name):
        comments = comments_in(file)
        for index, message in enumerate(file.message_type):
            lines += _comment(comments[MESSAGE, index])
            lines.append(f"export interface {_SCALARS.get(message.name, message.name)} {{")
            for place, field in enumerate(message.field):
                lines += _comment(comments[MESSAGE, index, MEMBER, place], "  ")
                lines.append(f"  {field.json_name}?: {_type(field, message)};")
            lines += ["}", ""] if message.field else ["  [field: string]: never;", "}", ""]
        for index, enum in enumerate(file.enum_type):
            lines += [*_comment(comments[ENUM, index]), *_enum(enum), ""]
        for index, service in enumerate(file.service):
            for place, method in enumerate(service.method):
                if is_unary(method) or is_stream(method):
                    rows = calls if is_unary(method) else streams
                    request, response = (
                        name.rpartition(".")[2] for name in (method.input_type, method.output_type)
                    )
                    rows += _comment(comments[SERVICE, index, MEMBER, place], "  ")
                    rows.append(f"  {method.name}: {{ request: {request}; response: {response} }};")
    lines += ["/** Every call that is no stream. */", "export interface Calls {", *calls, "}", ""]
    lines += ["/** Those that `stream` makes. */", "export interface Streams {", *streams, "}", ""]
    return "\n".join(lines)


def _type(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for nested in message.nested_type:
        if nested.options.map_entry and field.type_name.endswith(f".{nested.name}"):
            return f"{{ [key: string]: {_type(nested.field[1], nested)} }}"
    name = _SCALARS.get(type_name(field), type_name(field))
    return f"{name}[]" if field.label == FieldDescriptorProto.LABEL_REPEATED else name


def _enum(enum: EnumDescriptorProto) -> Iterator[str]:
    yield f"export type {enum.name} ="
    yield "\n".join(f'  | "{value.name}"' for value in enum.value) + ";"


def _comment(words: str, indent: str = "") -> list[str]:
    rows = textwrap.wrap(words.replace("*/", "* /"), 92 - len(indent))
    if len(rows) == 1:
        return [f"{indent}/** {rows[0]} */"]
    return [f"{indent}/**", *(f"{indent} * {row}" for row in rows), f"{indent} */"]
