"""Files changed by someone who lacks the key, and files that are wrongly put together."""

import random
import secrets

import msgspec
import pytest
from google.protobuf.message import DecodeError

from sette import v1 as pb
from sette_audit import frames
from sette_audit.frames import Frame, Kind
from sette_audit.replay import replay
from sette_audit.verify import NotATrail
from sette_book import chain
from sette_book.keys import KEY_PURPOSE, KeyRing, SigningKey
from tests.audit.trails import KEY, KEYS, TABLE, Casino, join, reseal, split

pytestmark = pytest.mark.usefixtures("short_segments")
with_and_without_key = pytest.mark.parametrize("key", [KEY, None], ids=["key", "no key"])


@pytest.fixture(scope="module")
def casino():
    return Casino().open_table(players=["pa", "pb"]).play(1).deal()


def passes(check, trail, key):
    try:
        return check(trail, key).ok
    except NotATrail:
        return False


def edits(trail, at):
    yield trail[:at] + bytes([trail[at] ^ 1 << at % 8]) + trail[at + 1 :]
    yield trail[:at] + trail[at + 1 :]
    yield trail[: at + 1] + b"\x00" + trail[at + 1 :]
    swapped = trail[:at] + trail[at : at + 2][::-1] + trail[at + 2 :]
    if swapped != trail:
        yield swapped


@with_and_without_key
def test_no_byte_of_a_small_trail_can_be_changed_dropped_added_or_swapped(check, key):
    casino = Casino()
    casino.deposit("pa")
    trail = casino.trail()
    assert passes(check, trail, key)
    for at in range(len(trail)):
        assert not any(passes(check, edited, key) for edited in edits(trail, at)), at


@with_and_without_key
@pytest.mark.slow
def test_damage_anywhere_in_a_game_fails(check, casino, key):
    trail = casino.trail()
    assert passes(check, trail, key)
    for at in random.Random(str(bool(key))).sample(range(len(trail)), 100):
        assert not any(passes(check, edited, key) for edited in edits(trail, at)), at


@pytest.mark.slow
def test_random_records_under_true_signatures_never_raise(check, casino):
    chance, failures = random.Random(1), 0
    for _ in range(400):
        book = chance.choice([TABLE, *casino.stored])
        sequence = chance.randrange(len(casino.stored[book])) + 1
        body = bytearray(casino.stored[book][sequence - 1].body)
        body[chance.randrange(len(body))] ^= 1 << chance.randrange(8)
        try:
            record = pb.Record.FromString(bytes(body))
        except DecodeError:
            continue
        record.book, record.sequence = book, sequence
        failures += not check(casino.forge(record).trail()).ok
    assert failures > 200


def test_no_frame_can_be_dropped_repeated_or_moved_even_under_a_new_seal(check, casino):
    parts = split(casino.trail())
    for at in range(len(parts) - 1):
        before, (this, following, *after) = parts[:at], parts[at:]
        assert not check(join([*before, following, this, *after]), None).ok
        for edited in ([*before, following, *after], [*before, this, this, following, *after]):
            assert not check(join(edited), None).ok
            assert not check(reseal(edited)).ok


def test_a_file_cut_short_is_called_truncated(check, casino):
    trail = casino.trail()
    for size in (
        3,
        12,
        *(f.end + d for f in split(trail)[:-1] for d in (-9, 0, 2)),
        len(trail) - 1,
    ):
        failure = check(trail[:size]).failure
        assert failure.what == f"the file is truncated: it ends after {size} bytes, before its seal"


def test_an_oversized_length_is_refused_before_it_is_read(check):
    failure = check(frames.PREAMBLE + b"H\xff\xff\xff\xff").failure
    assert (failure.what, failure.found) == ("the frame at byte 12 is too long", str(2**32 - 1))
    with pytest.raises(ValueError, match="a frame holds"):
        Frame(Kind.SEGMENT, bytes(frames.MAX_FRAME_BYTES + 1)).encode()


def edit(parts, kind, change, nth=0):
    message = {Kind.HEADER: pb.TrailHeader, Kind.MANIFEST: pb.TrailManifest}.get(kind)
    at = [index for index, frame in enumerate(parts) if frame.kind is kind][nth]
    parsed = parts[at].parse(message or pb.TrailSegment)
    change(parsed)
    return [*parts[:at], Frame(kind, parsed.SerializeToString()), *parts[at + 1 :]]


def rewrite(stored, **fields):
    stored.body += pb.Record(**fields).SerializeToString()


@pytest.mark.parametrize(
    ("kind", "nth", "change", "what"),
    [
        (Kind.HEADER, 0, lambda h: h.keys.pop(), "do not form a chain"),
        (Kind.HEADER, 0, lambda h: h.keys.append(KeyRing.generate().public_keys[0]), "a chain"),
        (Kind.SEGMENT, 0, lambda s: s.records[0].ClearField("signature"), "signature is false"),
        (Kind.SEGMENT, 0, lambda s: s.records[0].ClearField("key_id"), "no known key"),
        (Kind.SEGMENT, 0, lambda s: s.records.pop(), "a segment has no records"),
        (Kind.SEGMENT, 1, lambda s: s.opening.ClearField("signature"), "signature is false"),
        (Kind.SEGMENT, 1, lambda s: rewrite(s.opening, time_ms=1), "does not open with"),
        (Kind.SEGMENT, 1, lambda s: s.ClearField("opening"), "does not open with"),
        (Kind.SEGMENT, 1, lambda s: s.records.pop(0), "out of sequence"),
        (Kind.SEGMENT, 1, lambda s: rewrite(s.records[0], request_id="x"), "chain is broken"),
        (Kind.SEGMENT, 1, lambda s: rewrite(s.records[0], book="table/u"), "another book"),
        (Kind.SEGMENT, 1, lambda s: s.records[0].MergeFrom(SIGNED), "needs no signature"),
        (Kind.SEGMENT, 1, lambda s: s.records[0].MergeFrom(GARBAGE), "cannot be read"),
        (Kind.CONTINUATION, 0, lambda s: s.ClearField("book"), "does not continue"),
        (Kind.MANIFEST, 0, lambda m: m.heads.pop(), "missing from the manifest"),
        (Kind.MANIFEST, 0, lambda m: m.heads.add(book="table/u"), "the manifest lists a book"),
        (Kind.MANIFEST, 0, lambda m: m.heads[0].ClearField("hash"), "hash differs"),
        (Kind.MANIFEST, 0, lambda m: m.heads[0].ClearField("sequence"), "sequence differs"),
    ],
)
def test_a_sealed_file_must_still_be_well_formed(check, casino, kind, nth, change, what):
    assert what in check(reseal(edit(split(casino.trail()), kind, change, nth))).failure.what


SIGNED = pb.StoredRecord(signature=b"x")
GARBAGE = pb.StoredRecord(body=b"\xff")


def test_a_book_is_whole_and_in_one_place(check, casino):
    header, first, *rest = split(casino.trail())
    assert check(reseal([header, *rest])).failure.what == "the book's first records are missing"
    again = [header, first, *rest[:-2], first, *rest[-2:]]
    assert check(reseal(again)).failure.what == "a book appears in two places"


def test_an_opening_must_carry_a_state_that_makes_sense(casino):
    keys, records = {KEYS.public_keys[0].key_id: KEY}, casino.stored[TABLE]
    assert "carries no state" in replay(TABLE, records[1], records[2:], keys).failure.what
    created = casino.read()[0]
    created.carried.table.config.seats = 99
    opening, _ = chain.store(created, KEYS)
    assert "makes no sense" in replay(TABLE, opening, records[1:], keys).failure.what


def test_the_seal_covers_what_no_other_check_does(check, casino):
    trail = casino.trail()
    parts = split(trail)
    redated = edit(parts, Kind.HEADER, lambda header: header.ClearField("exported_ms"))
    for changed, what in [
        (join(redated), "the file was changed after it was sealed"),
        (trail + b"\n", "bytes follow the seal"),
        (trail[:-64] + bytes(64), "the seal's signature is false"),
        (join([*parts[:-1], Frame(Kind.SEAL, b"")]), "the seal has the wrong length"),
        (reseal(parts, KeyRing.generate()), "the file is sealed by the wrong key"),
    ]:
        assert check(changed, None).failure.what == what


def test_a_strangers_trail_passes_only_without_the_key(check):
    casino = Casino()
    casino.keys = KeyRing.generate()
    trail = casino.open_table().trail()
    unchecked = check(trail, None)
    assert (unchecked.ok, unchecked.signer_checked) == (True, False)
    assert check(trail).failure.what == "the trail is not signed with the given key"


def test_a_key_vouches_for_its_successors_but_not_its_predecessors(check):
    def ring(endorsement, active):
        signing = [*KEYS.file.signing, SigningKey(secret, endorsement)]
        return KeyRing(msgspec.structs.replace(KEYS.file, signing=signing, active_signing=active))

    secret = secrets.token_bytes(32)
    newer = ring(b"", 1).public_keys[1].key
    _, endorsement = KEYS.sign(KEY_PURPOSE, newer)
    casino = Casino().open_table().play(1)
    casino.keys = ring(endorsement, 0)
    assert check(casino.trail(), newer).failure.what == "the file is sealed by the wrong key"
    casino.keys = ring(endorsement, 1)
    trail = casino.play(1).trail()
    assert (check(trail, KEY).ok, check(trail, newer).ok) == (True, True)
