"""A player's export as one JSON document, written as its parts arrive."""

import json
from collections.abc import AsyncIterator

from sette import v1 as pb
from sette_cli.render.answers import as_object

VERSION = 1
_NOTE = "Amounts are in a currency's minor units, and times in milliseconds since 1970 UTC."
# In the order in which the service sends them.
_LISTS = ("records", "rounds", "refused")


async def document(parts: AsyncIterator[pb.ExportPlayerResponse]) -> AsyncIterator[bytes]:
    """An item of a long list takes one line."""
    present = {k: v for k, v in as_object(await anext(parts)).items() if k not in _LISTS}
    head = json.dumps({"version": VERSION, "note": _NOTE, **present}, indent=2)
    yield head.removesuffix("\n}").encode()
    part: pb.ExportPlayerResponse | None = pb.ExportPlayerResponse()
    for name in _LISTS:
        yield f',\n  "{name}": ['.encode()
        comma = ""
        # Until a part belongs to a later list.
        while part is not None and ((items := getattr(part, name)) or not part.ListFields()):
            for item in items:
                yield f"{comma}\n    {json.dumps(as_object(item))}".encode()
                comma = ","
            part = await anext(parts, None)
        yield b"\n  ]"
    yield b"\n}\n"
