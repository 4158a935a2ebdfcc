"""The API reference, as Markdown, from the comments in the .proto files."""

import re
from collections.abc import Iterator, Sequence

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

_PREAMBLE = """\
<!-- Generated from the .proto files by `make stubs`. Do not edit. -->

# API reference

The package `sette.v1`, from [`proto/`](../../proto/sette/v1). Start with the
[integration guide](../integrators/guide.md). Every error is listed under [Reason](#reason).

In protobuf's JSON, field names are in lowerCamelCase, 64-bit numbers are strings and bytes are
base64. A field at its default (0, empty or false) may be left out, and that includes seat 0.
"""
_PACKAGE = ".sette.v1."
# Where a comment is, as field numbers of descriptor.proto.
MESSAGE, ENUM, SERVICE, MEMBER = 4, 5, 6, 2

Comments = dict[tuple[int, ...], str]


def markdown(descriptors: FileDescriptorSet) -> str:
    files = [(file, comments_in(file)) for file in sorted(descriptors.file, key=lambda f: f.name)]
    lines = [_PREAMBLE, "## Services", ""]
    for file, comments in files:
        lines += _services(file, comments)
    for file, comments in files:
        lines += [f"## {file.name}", "", *_messages(file, comments), *_enums(file, comments)]
    return "\n".join(lines)


def comments_in(file: FileDescriptorProto) -> Comments:
    return {
        tuple(place.path): " ".join(place.leading_comments.split())
        for place in file.source_code_info.location
    }


def _services(file: FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for index, service in enumerate(file.service):
        rows = [
            (
                f"`{method.name}`",
                "stream of " * method.client_streaming + _link(method.input_type),
                "stream of " * method.server_streaming + _link(method.output_type),
                comments[SERVICE, index, MEMBER, place],
            )
            for place, method in enumerate(service.method)
        ]
        headings = ("Call", "Request", "Response", "What it does")
        yield from _section(service.name, comments[SERVICE, index], headings, rows)


def _messages(file: FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for index, message in enumerate(file.message_type):
        rows = [
            (f"`{field.name}`", _type_of(field, message), comments[MESSAGE, index, MEMBER, place])
            for place, field in enumerate(message.field)
        ]
        headings = ("Field", "Type", "Meaning")
        yield from _section(message.name, comments[MESSAGE, index], headings, rows)


def _enums(file: FileDescriptorProto, comments: Comments) -> Iterator[str]:
    for index, enum in enumerate(file.enum_type):
        rows = [
            (f"`{value.name}`", str(value.number), comments[ENUM, index, MEMBER, place])
            for place, value in enumerate(enum.value)
        ]
        yield from _section(enum.name, comments[ENUM, index], ("Value", "Number", "Meaning"), rows)


def _section(
    name: str, about: str, headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]
) -> Iterator[str]:
    yield from (f"### {name}", "", about, "")
    if rows:
        for row in (headings, ("---",) * len(headings), *rows):
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        yield ""


def _type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for nested in message.nested_type:
        if nested.options.map_entry and field.type_name.endswith(f".{message.name}.{nested.name}"):
            return "map of {} to {}".format(*(_type_of(part, nested) for part in nested.field))
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = _link(field.type_name) if field.type_name else scalar
    if field.label == FieldDescriptorProto.LABEL_REPEATED:
        return f"list of {name}"
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return name


def _link(full_name: str) -> str:
    name = full_name.removeprefix(_PACKAGE)
    return f"[{name}](#{name.lower()})" if re.fullmatch(r"\w+", name) else f"`{name.lstrip('.')}`"
