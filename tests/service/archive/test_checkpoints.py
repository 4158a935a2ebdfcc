"""Checkpoints and partial exports, from a running service."""

import asyncio
import contextlib
import json

import pytest

from sette import v1 as pb
from sette_audit import checkpoint, merkle
from sette_audit.frames import Kind
from sette_audit.verify import verify
from sette_book import chain, names
from sette_cli.args.dates import format_time
from sette_client import SetteError
from sette_service.archive import checkpoints
from tests.audit.trails import events, split
from tests.service.api.test_recall import sette
from tests.service.casino import inside, refused, until


async def covering(casino, book, sequence=1):
    """The first checkpoint that covers this record."""

    async def probe():
        note = (await casino.operator.call(pb.GetCheckpointRequest())).note
        with contextlib.suppress(SetteError):
            found = checkpoint.parse(note)
            request = pb.GetInclusionProofRequest(book=book, sequence=sequence, size=found.size)
            return found.size and await casino.operator.call(request) and found

    return await until(probe)


async def test_the_log_grows_in_steps_and_proves_itself(
    bare_on_each_archive, monkeypatch, tmp_path
):
    monkeypatch.setattr(checkpoints, "LEAVES_PER_COMMIT", 2)
    monkeypatch.setattr(checkpoints, "HEADS_PER_FRAME", 3)
    async with inside(bare_on_each_archive) as (casino, services):
        seen = [checkpoint.parse(await checkpoints.latest(services.archive, services.keys))]
        for _ in range(3):
            books = [names.table_book(await casino.table()) for _ in range(3)]
            await casino.archived()
            await asyncio.gather(
                *(checkpoints.advance(services.archive, services.keys) for _ in range(3))
            )
            seen.append(await covering(casino, books[-1]))
        new = seen[-1]
        assert new.size >= 9
        assert new.signer([casino.stack.public_key])

        proof = await casino.operator.call(pb.GetInclusionProofRequest(book=books[0], sequence=1))
        [stored] = [stored async for stored in services.history.records(books[0], 0, 1)]
        leaf = checkpoint.leaf(books[0], 1, chain.hash_of(stored.body))
        assert merkle.proves_inclusion(leaf, proof.position, new.size, new.root, proof.hashes)
        (trail := tmp_path / "trail").write_bytes(await casino.trail())
        for old in seen:
            proof = await casino.operator.call(pb.GetConsistencyProofRequest(old_size=old.size))
            assert merkle.proves_consistency(old.size, old.root, new.size, new.root, proof.hashes)
            assert verify(trail, checkpoint=old).failure is None

        rotated = services.keys.with_new_keys(signing=True, sealing=False).with_newest_active()
        again = checkpoint.parse(await checkpoints.latest(services.archive, rotated))
        assert (again.text, bool(again.signer([rotated.public_keys[1].key]))) == (new.text, True)

        for request in (
            pb.GetInclusionProofRequest(book=books[0], sequence=2**64 - 1),
            pb.GetInclusionProofRequest(book=books[0], sequence=1, size=1),
            pb.GetConsistencyProofRequest(old_size=new.size + 1),
            pb.GetConsistencyProofRequest(old_size=1, size=2**64 - 1),
        ):
            with refused("UNKNOWN_LEAF"):
                await casino.operator.call(request)


async def test_a_saved_checkpoint_is_replaced_only_by_one_that_extends_it(bare, tmp_path):
    async with inside(bare) as (casino, services):
        file = tmp_path / "checkpoint.txt"
        first = await covering(casino, names.table_book(await casino.table()))
        done = await sette(casino, "checkpoint", file)
        assert checkpoint.verifier_key(first.origin, bare.public_key) in done.stdout
        await covering(casino, names.table_book(await casino.table()))
        answer = json.loads((await sette(casino, "checkpoint", file, "--json")).stdout)
        assert (answer["ok"], answer["extends"]) == (True, [first.size])

        for size, what in [(first.size, "rewritten"), (1000, "shrunk")]:
            note = checkpoint.sign(first.origin, size, bytes(32), services.keys)
            file.write_text(note, "utf-8")
            done = await sette(casino, "checkpoint", file)
            assert (done.exit_code, what in done.stdout) == (1, True)
            assert file.read_text("utf-8") == note
            assert checkpoint.parse((tmp_path / "checkpoint.txt.rejected").read_text("utf-8")).size

        file.write_text("my notes")
        assert (await sette(casino, "checkpoint", file)).exit_code == 2
        assert file.read_text() == "my notes"


async def test_a_table_or_a_period_is_exported_in_whole_draws(casino, tmp_path):
    table, players = await casino.seated()
    for _ in range(3):
        await casino.play_round(table, players)
    file, book = tmp_path / "part.sette", names.table_book(table)
    assert "partial" in (await sette(casino, "export", file, "--table", f" {table}")).stdout
    verdict = verify(file, casino.stack.public_key)
    assert (verdict.ok, verdict.covers, verdict.rounds) == (True, f"table {table}", 3)
    assert (verdict.books, len(verdict.crossings)) == (1, 2)

    records = [
        pb.Record.FromString(stored.body)
        for frame in split(file.read_bytes())
        if frame.kind is Kind.SEGMENT
        for stored in frame.parse(pb.TrailSegment).records
    ]
    carrying = [record.sequence for record in records if record.HasField("carried")]
    moment = records[carrying[-3] + 1].time_ms
    request = pb.ExportRequest(table_ids=[table], from_ms=moment, to_ms=moment + 1)
    file.write_bytes(b"".join([part.chunk async for part in casino.operator.stream(request)]))
    verdict = verify(file)
    [extent] = verdict.extents
    assert extent.first - 1 in carrying[1:-2]
    assert extent.last in carrying[-2:]
    assert (verdict.ok, verdict.in_play) == (True, [])

    since = format_time(records[0].time_ms, "Asia/Tokyo")[:19]
    await sette(casino, "export", file, "--since", since, "--zone", "Asia/Tokyo")
    verdict = verify(file)
    assert (verdict.failure, verdict.partial) == (None, True)
    wallets = {events(record, "transfer_received")[0].transfer.source for record in records[1:3]}
    assert {book, *wallets} <= {extent.book for extent in verdict.extents}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"table_ids": ["no such table"]}, "UNKNOWN_TABLE"),
        ({"table_ids": [""]}, "INVALID_ID"),
        ({"table_ids": ["t"] * 1001}, "MALFORMED_REQUEST"),
        ({"from_ms": 5, "to_ms": 5}, "MALFORMED_REQUEST"),
        ({"to_ms": 2**62}, "MALFORMED_REQUEST"),
    ],
)
async def test_an_export_of_nothing_possible_is_refused(casino, fields, reason):
    with refused(reason):
        await anext(casino.operator.stream(pb.ExportRequest(**fields)))
