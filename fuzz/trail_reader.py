"""Fuzzing the trail reader: any file must end in a verdict. Run from the root, as `make fuzz`.

Arguments go to libFuzzer. Bytes changed at random seldom get past a length, a hash or a signature,
so most mutations change one frame or one record and then mend those, as a key's holder could.
"""

import contextlib
import random
import sys
import tempfile
from pathlib import Path

import atheris
from google.protobuf.message import DecodeError

with atheris.instrument_imports(
    include=["sette_audit", "sette_book", "sette_game", "sette_ledger"]
):
    from sette import v1 as pb
    from sette_audit import checkpoint, frames
    from sette_audit.frames import Frame, Kind
    from sette_audit.verdict import Fault
    from sette_audit.verify import NotATrail, verify
    from sette_book import chain
    from tests.audit.trails import KEYS, TABLE, Casino, reseal, split, wallet

MAX_INPUT_BYTES = 2**15


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    chance = random.Random(seed)
    if chance.random() < 0.8:
        with contextlib.suppress(Fault, DecodeError, IndexError):
            return _mutate_frame(split(data), chance)[:max_size]
    return bytes(atheris.Mutate(data, max_size))


def _mutate_frame(parts: list[Frame], chance: random.Random) -> bytes:
    at = chance.choice(range(len(parts)))
    kind, payload, _ = parts[at]
    if kind is Kind.SEGMENT and chance.random() < 0.8:
        payload = _mutate_record(parts[at].parse(pb.TrailSegment), chance).SerializeToString()
    else:
        payload = atheris.Mutate(payload, len(payload) + 64)
    parts[at] = Frame(kind, payload)
    return _mend(parts)


def _mutate_record(segment: pb.TrailSegment, chance: random.Random) -> pb.TrailSegment:
    links = [*[segment.opening] * segment.HasField("opening"), *segment.records]
    changed = chance.choice(links)
    changed.body = atheris.Mutate(changed.body, len(changed.body) + 16)
    digest = b""
    for stored in links:
        record = pb.Record.FromString(stored.body)
        record.previous_hash = digest or record.previous_hash
        signed, digest = chain.store(record, KEYS)
        stored.CopyFrom(signed)
    return segment


def _mend(parts: list[Frame]) -> bytes:
    """List the true heads and seal again, so that a change may get to the final report."""
    heads = {}
    for frame in parts:
        if frame.kind is Kind.SEGMENT and (segment := frame.parse(pb.TrailSegment)).records:
            body = segment.records[-1].body
            sequence = pb.Record.FromString(body).sequence
            head = pb.BookHead(book=segment.book, sequence=sequence, hash=chain.hash_of(body))
            heads[segment.book] = head
    manifest = Frame(Kind.MANIFEST, pb.TrailManifest(heads=heads.values()).SerializeToString())
    parts = [manifest if frame.kind is Kind.MANIFEST else frame for frame in parts]
    return bytes(reseal(parts, purpose=frames.seal_purpose(parts[0].parse(pb.TrailHeader))))


def main() -> None:
    casino = Casino().open_table(players=["pa", "pb"]).archive()
    old = checkpoint.parse(casino.note())
    casino.play(1).archive().deal().send("pa", top_up=True)
    opening = max(record.sequence for record in casino.read() if record.HasField("carried"))
    spans = {TABLE: (opening, len(casino.stored[TABLE])), wallet("pa"): (1, 4)}
    seeds = [casino.trail(), casino.part(spans), casino.part({TABLE: (1, opening)})]
    with tempfile.TemporaryDirectory() as folder:
        path, corpus = Path(folder, "trail.sette"), Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)

        def check(data: bytes) -> None:
            path.write_bytes(data)
            with contextlib.suppress(NotATrail):
                verdict = verify(path, jobs=1)
                for balance in verdict.trial_balance:
                    assert balance.due == balance.held, balance
                if verdict.ok and not verdict.partial:
                    verify(path, checkpoint=old, jobs=1)

        # A file among the arguments is an input to run again, which libFuzzer takes alone.
        given = [argument for argument in sys.argv[1:] if not argument.startswith("-")]
        options = [f"-max_len={MAX_INPUT_BYTES}", "-max_total_time=60", "-timeout=20"]
        arguments = [sys.argv[0], *options, *sys.argv[1:], *([] if given else [str(corpus)])]
        atheris.Setup(arguments, check, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
