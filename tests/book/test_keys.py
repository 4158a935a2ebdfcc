import hashlib

import msgspec
import pytest

from sette import v1 as pb
from sette_book import chain
from sette_book.keys import KEY_PURPOSE, BrokenSeal, KeyRing, SigningKey, is_chain, verifies
from tests.game.tables import refused

RING = KeyRing.generate()


def changed(ring, **fields):
    return KeyRing(msgspec.structs.replace(ring.file, **fields))


def test_a_signature_serves_one_message_and_one_purpose():
    (public,) = RING.public_keys
    key_id, signature = RING.sign("record", b"hash")
    assert key_id == public.key_id
    assert verifies(public.key, "record", b"hash", signature)
    assert not verifies(public.key, "record", b"other", signature)
    assert not verifies(public.key, "key", b"hash", signature)
    assert not verifies(b"short", "record", b"hash", signature)


def test_only_a_record_that_ends_or_begins_a_draw_is_signed():
    assert not chain.store(pb.Record(sequence=1), RING)[0].signature
    stored, digest = chain.store(pb.Record(carried={"table": {"draw": 1}}), RING)
    assert digest == hashlib.sha256(stored.body).digest()
    assert verifies(RING.public_keys[0].key, "record", digest, stored.signature)


def test_a_seal_opens_only_unaltered_for_its_own_book_and_purpose():
    sealed = RING.seal("table/a", b"snapshot", b"hidden cards")
    assert b"hidden" not in sealed
    assert sealed != RING.seal("table/a", b"snapshot", b"hidden cards")
    assert RING.unseal("table/a", b"snapshot", sealed) == b"hidden cards"
    for attempt in (
        ("table/b", b"snapshot", sealed),
        ("table/a", b"outcome", sealed),
        ("table/a", b"snapshot", sealed[:-1] + bytes([sealed[-1] ^ 1])),
        ("table/a", b"snapshot", sealed[:12]),
    ):
        with pytest.raises(BrokenSeal):
            RING.unseal(*attempt)


def test_a_new_sealing_key_keeps_old_seals_and_an_old_ring_asks_for_another_worker():
    newer = changed(RING, sealing=[*RING.file.sealing, bytes(range(32))], active_sealing=1)
    assert newer.unseal("table/a", b"", RING.seal("table/a", b"", b"old")) == b"old"
    with refused("WORKER_OUTDATED"):
        RING.unseal("table/a", b"", newer.seal("table/a", b"", b"new"))


def test_a_signing_key_is_trusted_only_if_its_predecessor_endorsed_it():
    heir = KeyRing.generate()
    for endorser, trusted in ((RING, True), (heir, False)):
        _, endorsement = endorser.sign(KEY_PURPOSE, heir.public_keys[0].key)
        signing = [*RING.file.signing, SigningKey(heir.file.signing[0].secret, endorsement)]
        assert is_chain(changed(RING, signing=signing).public_keys) == trusted


def test_opaque_ids_survive_storing_the_ring_and_differ_by_subject_and_ring():
    assert KeyRing.from_json(RING.to_json()).opaque_id("a") == RING.opaque_id("a")
    assert len({RING.opaque_id("a"), RING.opaque_id("b"), KeyRing.generate().opaque_id("a")}) == 3


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2, "signing": "a later form"}, "version is 2"),
        ({"active_signing": 1}, "active_signing"),
        ({"active_sealing": -1}, "active_sealing"),
        ({"sealing": [b""]}, "32 bytes"),
        ({"naming": b"x"}, "32 bytes"),
        ({"naming": None}, "naming"),
    ],
)
def test_a_damaged_ring_is_refused_with_the_cause(fields, cause):
    with pytest.raises(ValueError, match=cause):
        KeyRing.from_json(msgspec.json.encode(msgspec.structs.asdict(RING.file) | fields))
