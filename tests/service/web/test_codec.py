"""The JavaScript client's protobuf codec, in a real browser, against Python's protobuf library."""

import base64
import json
import math
from random import Random

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.json_format import MessageToDict
from playwright.async_api import Error

from sette import v1 as pb

# JSON text crosses to the page and back, as Playwright's own form is slow and alters numbers.
BOTH_WAYS = """async ([type, cases]) => {
  const { decode, encode } = await import("/lib/codec.js");
  const { fromBase64, toBase64 } = await import("/lib/bytes.js");
  return JSON.stringify(JSON.parse(cases).map(([bytes, object]) => {
    const decoded = decode(type, fromBase64(bytes));
    return [decoded, toBase64(encode(type, object ?? { ...decoded }))];
  }));
}"""
EDGES = {
    Field.TYPE_BOOL: [False, True],
    Field.TYPE_INT32: [0, 1, -1, 127, 128, 2**31 - 1, -(2**31)],
    Field.TYPE_UINT32: [0, 1, 2**32 - 1],
    Field.TYPE_INT64: [0, 1, -1, 2**53 + 1, 2**63 - 1, -(2**63)],
    Field.TYPE_UINT64: [0, 1, 2**53 + 1, 2**64 - 1],
    Field.TYPE_DOUBLE: [0.0, -0.1, 1e300, math.inf, -math.inf],
    Field.TYPE_STRING: ["", "0", "7d", "\ufeffé\0🂡", "x" * 130],
    Field.TYPE_BYTES: [b"", b"\0", b"\xfb\xff", bytes(range(130))],
}


@pytest.fixture(scope="module")
async def both_ways(browser, web):
    page = await browser.new_page()
    await page.goto(web.url)

    async def convert(kind, cases):
        """For each pair of bytes and object: the one decoded, and the other encoded and parsed."""
        sent = json.dumps([[base64.b64encode(data).decode(), value] for data, value in cases])
        found = json.loads(await page.evaluate(BOTH_WAYS, [kind.__name__, sent]))
        return [(value, kind.FromString(base64.b64decode(data))) for value, data in found]

    yield convert
    await page.close()


def fill(message, random):
    message.SetInParent()
    fields = list(message.DESCRIPTOR.fields)
    for field in random.sample(fields, len(fields)):
        oneof = field.containing_oneof
        if random.random() < 0.25 or (oneof and message.WhichOneof(oneof.name)):
            continue
        own = getattr(message, field.name)
        for _ in range(random.randint(1, 3) if field.is_repeated else 1):
            if field.message_type:
                fill(own.add() if field.is_repeated else own, random)
                continue
            enum = field.enum_type
            value = random.choice(list(enum.values_by_number) if enum else EDGES[field.type])
            own.append(value) if field.is_repeated else setattr(message, field.name, value)
    return message


def fields_of(descriptor):
    inner = (fields_of(field.message_type) for field in descriptor.fields if field.message_type)
    return {field.full_name for field in descriptor.fields}.union(*inner)


def fields_in(message):
    for field, value in message.ListFields():
        yield field.full_name
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                yield from fields_in(inner)


@pytest.mark.parametrize("kind", [pb.PlayRequest, pb.PlayResponse])
async def test_random_messages_with_every_field_agree_both_ways(both_ways, kind):
    random, messages, unseen = Random(7), [], fields_of(kind.DESCRIPTOR)
    while unseen or len(messages) < 50:
        messages.append(fill(kind(), random))
        unseen -= set(fields_in(messages[-1]))
    cases = [(message.SerializeToString(), MessageToDict(message)) for message in messages]
    assert await both_ways(kind, cases) == [(MessageToDict(each), each) for each in messages]


async def test_a_message_sent_in_parts_or_with_its_zeros_is_merged(both_ways):
    random = Random(7)
    parts = [fill(pb.Answer(), random).SerializeToString() for _ in range(40)]
    joined = [a + b for a, b in zip(parts[::2], parts[1::2], strict=True)] + [b"\x08\x05\x08\x00"]
    wholes = [pb.Answer.FromString(data) for data in joined]
    found = await both_ways(pb.Answer, [(data, None) for data in joined])
    assert found == [(MessageToDict(whole), whole) for whole in wholes]


async def test_what_a_newer_service_adds_is_passed_over_and_sent_back(both_ways):
    # Field 1000 in each of the four forms.
    added = b"\xc0\x3e\x81\x01" + b"\xc1\x3e12345678" + b"\xc2\x3e\x02ab" + b"\xc5\x3e1234"
    data = added + pb.Action(kind=999, round=3).SerializeToString()
    [(decoded, returned)] = await both_ways(pb.Action, [(data, None)])
    assert decoded == {"kind": "999", "round": "3"}
    assert returned == pb.Action.FromString(data)


@pytest.mark.parametrize(
    ("data", "value", "complaint"),
    [
        (b"\x12\x05ab", {}, "cut short"),
        (b"\x18" + b"\xff" * 11, {}, "over ten bytes"),
        (b"\x0b", {}, "unknown form"),
        (b"", {"amout": "1"}, "has no field amout"),
        (b"", {"amount": str(2**63)}, "no exact whole number"),
        (b"", {"amount": 2**53 + 2}, "no exact whole number"),
    ],
)
async def test_bad_bytes_and_bad_objects_are_refused(both_ways, data, value, complaint):
    with pytest.raises(Error, match=complaint):
        await both_ways(pb.SitRequest, [(data, value)])
