"""An erasure leaves a player's subject and name in no answer and in no file."""

import asyncio
import contextlib
import functools
import json
import random
import re
import sqlite3

import pytest

from sette import v1 as pb
from sette_book.keys import BrokenSeal
from sette_book.refusal import Refusal
from sette_cli.local.redis_server import LocalRedis
from sette_service import worker
from sette_service.archive import database, people, scrubbing
from sette_service.auth import keyfiles
from sette_service.jobs import erasure
from sette_service.store.side_records import Person
from tests.service.casino import do, inside, refused, until
from tests.service.commands import sette
from tests.service.platforms.world import CENT, world

pytestmark = pytest.mark.slow

SUBJECT, NAME = "zq-subject-4471", "Wilhelmína Xylander"
# The index keeps them folded.
TRACES = re.compile(rb"zq-subject|wilhelm|xylander", re.IGNORECASE)
BY_HAND = {"archive_after_s": 3600}


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(erasure, "SETTLE_S", 0)


def erase(client, subject=SUBJECT, reason="asked to be forgotten", brand="", **fields):
    name = {"player": subject, "brand": brand}
    return client.call(pb.ErasePlayerRequest(player=name, reason=reason, **fields))


def in_plain(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.name for path in files if TRACES.search(path.read_bytes())}


def sealed_in(folder, keys, places):
    """The purposes under which Redis's files hold a trace, for one who has the key ring.

    It tries to open whatever begins like a seal, at each length that Redis's formats could mean.
    """
    ring, found = keyfiles.read_ring(keys), set()
    header = re.escape(ring.seal("", b"", b"")[:5])
    for path in (*folder.rglob("*.aof"), *folder.rglob("*.rdb")):
        data = path.read_bytes()
        for start in (match.start() for match in re.finditer(header, data)):
            before = data[max(start - 8, 0) : start]
            one, two = before[-1], before[-2]
            sizes = {one, one & 63, (two & 63) << 8 | one, (two & 15) << 8 | one}
            sizes.update(map(int, re.findall(rb"\$(\d+)\r\n$", before)))
            for size in sizes:
                for book, purpose in places:
                    with contextlib.suppress(BrokenSeal, Refusal):
                        if TRACES.search(ring.unseal(book, purpose, data[start : start + size])):
                            found.add(purpose)
    return found


async def known(services, subject=SUBJECT):
    found = await services.people.lookup([services.id_of(subject, "")])
    return [(person.subject, person.name) for person in found.values()]


async def visit(casino, **options):
    """They are known by name, and hold nothing."""
    player = casino.client("player", SUBJECT, name=NAME, **options)
    with refused("UNKNOWN_TABLE"):
        await player.sit("nowhere", 500, "EUR")
    return player


async def test_no_answer_and_no_file_holds_them_and_their_exclusion_stands(own_casino, tmp_path):
    casino, stack, staff = own_casino, own_casino.stack, own_casino.operator
    casino.redis().config_set("rdbcompression", "no")
    table, friend = await casino.table(), await casino.player(name="Friend")
    player = casino.client("player", SUBJECT, name=NAME, at=1)
    player_id = (await staff.deposit(SUBJECT, 5000, "EUR", reference="in")).owner_id
    for each in (player, friend):
        await each.sit(table, 1000, "EUR")
    number = (await casino.reaches(table, pb.PHASE_STARTING)).round
    await casino.play_round(table, [player, friend])
    with refused("PLAYER_ACTIVE"):
        await erase(staff)
    await do(player, table, "LEAVE")
    await staff.withdraw(SUBJECT, await casino.balance(player), "EUR", reference="out")
    await sette(stack, "player", "exclude", SUBJECT, "--reason", "asked")
    await casino.archived()
    places = [("people", player_id.encode()), (f"table/{table}", b"snapshot")]
    assert in_plain(stack.folder)
    assert sealed_in(stack.redis.folder, stack.keys, places) == {player_id.encode(), b"snapshot"}

    desk = ["--token", stack.token("operator", "desk")]
    done = await sette(stack, "player", "erase", SUBJECT, "--reason", "case 7", "--json", *desk)
    assert done == {"ok": True, "player_id": player_id, "warnings": []}
    assert in_plain(stack.folder) == sealed_in(stack.redis.folder, stack.keys, places) == set()

    answers = [page async for page in staff.feed(follow=False)]
    for request in (
        pb.GetRoundRequest(table_id=table, round=number),
        pb.ListRoundsRequest(),
        pb.FindPlayersRequest(),
        pb.GetPeopleRequest(ids=[player_id]),
        pb.GetTableRequest(table_id=table),
    ):
        answers.append(await staff.call(request))
    told = b"".join(answer.SerializeToString() for answer in answers)
    assert (b"Friend" in told, TRACES.search(told)) == (True, None)
    assert "An erased player" in await sette(stack, "player", "show", SUBJECT)
    assert (await casino.verified()).rounds == 1
    report = await sette(stack, "report", "events", "--json")
    [row] = [row for row in report["rows"] if row["what"] == "erase_player"]
    assert (row["actor_subject"], row["player"], row["detail"]) == ("desk", player_id, "case 7")
    assert not TRACES.search(json.dumps(report).encode())

    # Both workers had sent their name already, under these very tokens.
    with refused("PLAYER_BARRED"):
        await staff.deposit(SUBJECT, 100, "EUR", reference="back")
    with refused("NOT_SEATED"):
        await player.top_up(table, 100, "EUR")
    [back] = (await staff.call(pb.GetPeopleRequest(ids=[player_id]))).people
    assert (back.subject, back.name) == (SUBJECT, NAME)


async def test_a_platforms_player_loses_their_launches_and_the_tokens_of_their_bets(bare, hasty):
    async with world(bare) as w:
        w.casino.redis().config_set("rdbcompression", "no")
        table, yen = await w.casino.table(), await w.casino.table(currency="JPY")
        w.lido.books.open_account(SUBJECT, "EUR", 5000 * CENT)
        player = await w.launch(w.lido, table, SUBJECT)
        await w.launch(w.lido, yen, SUBJECT, currency="JPY")
        await player.sit(table, 1000, "EUR")
        with refused("PLAYER_ACTIVE"):
            await erase(w.operator, brand="lido")
        await do(player, table, "LEAVE")
        await w.settled()
        name = {"player": SUBJECT, "brand": "lido"}
        parts = [part async for part in w.operator.stream(pb.ExportPlayerRequest(player=name))]
        assert [launch.game_code for launch in parts[0].launches] == [table, yen]
        assert player.platform_token not in str(parts)
        wallets = [f"wallet/{parts[0].person.id}/{currency}" for currency in ("EUR", "JPY")]
        places = [(book, purpose) for book in wallets for purpose in (b"launch", b"snapshot")]
        assert sealed_in(bare.redis.folder, bare.keys, places) == {b"launch", b"snapshot"}
        assert not (await erase(w.operator, brand="lido")).warnings
        assert in_plain(bare.folder) == sealed_in(bare.redis.folder, bare.keys, places) == set()


async def test_it_is_refused_while_any_money_is_anywhere(bare, monkeypatch, hasty):
    async with inside(bare) as (casino, services):
        staff, table = casino.operator, await casino.table()
        player = casino.client("player", SUBJECT, name=NAME)

        async def is_refused_for(words):
            with refused("PLAYER_ACTIVE", "FAILED_PRECONDITION") as caught:
                await erase(staff)
            assert words in str(caught.value)

        await staff.deposit(SUBJECT, 500, "EUR", reference="in")
        await is_refused_for("wallet in EUR that holds money")
        await player.sit(table, 500, "EUR")
        await is_refused_for("a seat")

        def lost(caller, request, submit=services.books.submit):
            if request.command.HasField("receive"):
                raise Refusal(pb.REASON_STORE_UNAVAILABLE, "as if its worker had died")
            return submit(caller, request)

        with monkeypatch.context() as patch:
            patch.setattr(services.books, "submit", lost)
            await do(player, table, "LEAVE")
            await is_refused_for("on its way")
        await until(lambda: casino.balance(player))
        await staff.withdraw(SUBJECT, 500, "EUR", reference="out")
        await staff.deposit(None, 9, "USD", reference="float", owner_id="house")
        with monkeypatch.context() as patch:
            patch.setattr(services.books, "submit", lost)
            wallet = {"player": SUBJECT, "currency": "USD"}
            await staff.call(
                pb.AdjustWalletRequest(wallet=wallet, amount=9, reference="r", reason="r")
            )
            await is_refused_for("on its way")
        assert await known(services) == [(SUBJECT, NAME)]
        assert not await services.history.sequence(f"player/{services.id_of(SUBJECT, '')}")


async def test_slips_are_refused(bare):
    async with inside(bare) as (casino, services):
        staff = casino.operator
        await visit(casino)
        for reason, client, fields in (
            ("UNKNOWN_PLAYER", staff, {"subject": "misspelt"}),
            ("MALFORMED_REQUEST", staff, {"reason": " "}),
            ("INVALID_TEXT", staff, {"reason": "WILHELMINA XYLANDER asked"}),
            ("INVALID_TEXT", staff, {"reason": f"for {SUBJECT}."}),
            ("WRONG_ROLE", staff, {"subject": staff.subject}),
            ("WRONG_ROLE", casino.client("auditor", "a"), {}),
            (
                "UNKNOWN_PLAYER",
                casino.client("operator", "o", brand="default"),
                {"subject": staff.subject},
            ),
        ):
            with refused(reason):
                await erase(client, **fields)
        assert await known(services) == [(SUBJECT, NAME)]


async def test_an_archiver_that_read_a_name_before_the_erasure_does_not_save_it(
    bare_on_each_archive, unheard, hasty
):
    async with inside(bare_on_each_archive) as (casino, services):
        player = await visit(casino)
        player_id = services.id_of(SUBJECT, "")
        read = list((await services.people.lookup([player_id])).items())
        [waiting] = [
            s for s in await services.backlog.side_records([player_id]) if player_id.encode() in s
        ]
        await services.archiver.flush()
        await services.backlog.add_side_record(player_id, waiting)
        await services.backlog.set_aside(services.store.shard_of(player_id), [waiting])
        done = await erase(casino.operator)
        assert ["VACUUM FULL" in each for each in done.warnings] == [True] * (
            not services.archive.is_sqlite
        )
        assert waiting not in await services.backlog.every_side_record(player_id)

        await services.archive.write(lambda db: people.save(db, read))
        await services.backlog.add_side_record(player_id, waiting)
        for _ in ("in Redis", "in the archive"):
            assert await known(services) == []
            await services.archiver.flush()
        assert not (await casino.operator.call(pb.FindPlayersRequest(query="xyl"))).people

        with refused("UNKNOWN_TABLE"):
            await player.sit("nowhere", 500, "EUR")
        await services.archiver.flush()
        assert (await casino.operator.call(pb.FindPlayersRequest(query="xyl"))).people


@pytest.mark.parametrize("dies_in", ["erase", "drop_waiting"])
async def test_one_that_was_cut_short_is_finished_by_another_worker(
    bare, monkeypatch, hasty, dies_in
):
    async with (
        inside(bare, **BY_HAND) as (casino, services),
        worker.running(bare.settings(**BY_HAND)) as other,
    ):
        await visit(casino)
        await services.archiver.flush()

        async def die(*_):
            raise Refusal(pb.REASON_INTERNAL, "as if it had died")

        monkeypatch.setattr(services.people, dies_in, die)
        with refused("INTERNAL"):
            await erase(casino.operator, request_id="one")
        assert in_plain(bare.folder)
        staff = casino.client("operator", casino.operator.subject, at=other.address)
        done = await erase(staff, request_id="one")
        assert in_plain(bare.folder) == set()

        # A late copy spares someone who has come back.
        await visit(casino)
        await services.archiver.flush()
        with refused("PLAYER_ACTIVE"):
            await erase(staff, request_id="one")
        assert await known(services) == [(SUBJECT, NAME)]
        assert await services.history.sequence(f"player/{done.player_id}") == 1


async def test_a_deposit_that_races_it_leaves_no_money_without_an_owner(bare, monkeypatch, hasty):
    async with inside(bare) as (casino, services):
        await visit(casino)
        erase_rows = services.people.erase

        async def late(*args):
            await casino.operator.deposit(SUBJECT, 5, "EUR", reference="in")
            await services.archiver.flush()
            await erase_rows(*args)

        monkeypatch.setattr(services.people, "erase", late)
        with refused("PLAYER_ACTIVE"):
            await erase(casino.operator)
        assert await known(services) == [(SUBJECT, "")]


async def test_it_does_not_claim_success_if_a_call_made_them_known_again(bare, monkeypatch, hasty):
    async with inside(bare) as (casino, services):
        await visit(casino)
        erase_rows = services.people.erase

        async def then_visit(*args):
            await erase_rows(*args)
            await visit(casino)

        monkeypatch.setattr(services.people, "erase", then_visit)
        said = await sette(bare, "player", "erase", SUBJECT, "--reason", "asked", code=2)
        assert ("come back" in said, "Erased" in said) == (True, False)
        assert await known(services) == [(SUBJECT, NAME)]


async def test_a_subject_or_a_name_that_staff_typed_into_a_record_is_pointed_out(bare, hasty):
    async with inside(bare) as (casino, services):
        staff, player_id = casino.operator, services.id_of(SUBJECT, "")
        await visit(casino)
        for currency, reference in (("EUR", f"out_{SUBJECT}_1"), ("USD", f"{SUBJECT}0")):
            await staff.deposit(SUBJECT, 5, currency, reference="in")
            await staff.withdraw(SUBJECT, 5, currency, reference=reference)
        await sette(bare, "player", "exclude", SUBJECT, "--reason", "Wilhelmina Xylander asked")
        assert [each.partition("see ")[2] for each in (await erase(staff)).warnings] == [
            f"record 1 of player/{player_id}",
            f"record 2 of wallet/{player_id}/EUR",
        ]


async def test_play_goes_on_and_the_command_waits_while_files_are_rewritten(
    bare, monkeypatch, hasty
):
    monkeypatch.setattr(erasure, "ANSWER_WITHIN_S", 0.05)
    monkeypatch.setattr(database, "_BUSY_S", 0.05)
    entered, go_on, rewrite = asyncio.Event(), asyncio.Event(), scrubbing._rewrite
    loop, runs = asyncio.get_running_loop(), []

    def slow(db):
        loop.call_soon_threadsafe(entered.set)
        asyncio.run_coroutine_threadsafe(go_on.wait(), loop).result()
        runs.append(1)
        return rewrite(db)

    monkeypatch.setattr(scrubbing, "_rewrite", slow)
    async with inside(bare) as (casino, services):
        await visit(casino)
        erasing = asyncio.create_task(sette(bare, "player", "erase", SUBJECT, "--reason", "asked"))
        try:
            await asyncio.wait_for(entered.wait(), 30)
            # More writers than the archive has threads.
            waiting = asyncio.gather(*(services.archiver.flush() for _ in range(5)))
            await casino.play_round(*await casino.seated(2))
            status = await casino.operator.call(pb.GetStatusRequest())
            assert not [each for each in status.problems if "archive" in each.kind]
        finally:
            go_on.set()
        await waiting
        assert "Erased" in await erasing
        assert runs == [1]


@pytest.mark.parametrize("made_by", ["this release", "0.1.0"])
async def test_copies_that_sqlite_left_when_it_moved_rows_are_cleared(
    bare, unheard, hasty, made_by
):
    def churn(seen, db):
        people.save(db, seen)
        for player_id, _ in seen[::2]:
            people._erase(player_id, 1, db)

    chance = random.Random(1)
    async with inside(bare) as (casino, services):
        ids = []
        for _ in range(20):
            seen = [
                (f"p{chance.getrandbits(96):024x}", Person(str(chance.random()), name, True))
                for name in (NAME, "") * 500
            ]
            ids += (player_id for player_id, _ in seen)
            await services.archive.write(functools.partial(churn, seen))
            await services.archive.maintain(scrubbing._empty_log)
            if in_plain(bare.folder):
                break
        if made_by == "0.1.0":
            with contextlib.closing(sqlite3.connect(bare.archive)) as db:
                db.executescript(
                    "PRAGMA user_version = 0; PRAGMA secure_delete = OFF; CREATE TABLE freed AS "
                    "SELECT zeroblob(2000), 'Xylander' FROM people; DROP TABLE freed"
                )
        assert in_plain(bare.folder), "deleting the rows is not enough"
        await casino.operator.deposit(SUBJECT, 1, "EUR", reference="in")
        await casino.operator.withdraw(SUBJECT, 1, "EUR", reference="out")
        assert not (await erase(casino.operator)).warnings
        assert in_plain(bare.folder) == set()
        assert len(await services.people.lookup(ids)) == len(ids) // 2


async def test_each_copy_that_could_not_be_cleared_is_named(bare, monkeypatch, hasty):
    monkeypatch.setattr(scrubbing, "CHECKPOINT_TRIES", 1)
    monkeypatch.setattr(scrubbing, "MAX_VACUUMED_BYTES", 0)
    async with inside(bare) as (casino, _):
        await visit(casino)
        store = casino.redis()
        with contextlib.closing(sqlite3.connect(bare.archive)) as backup:
            backup.executescript("PRAGMA user_version = 0; BEGIN; SELECT * FROM archive")
            store.execute_command("ACL", "SETUSER", "default", "-bgrewriteaof")
            said = await sette(bare, "player", "erase", SUBJECT, "--reason", "asked")
            assert all(words in said for words in ("VACUUM", "a backup", "Run BGREWRITEAOF"))
            backup.executescript("PRAGMA user_version = 1")
        store.execute_command("ACL", "SETUSER", "default", "+bgrewriteaof")
        store.save()
        [warning] = (await erase(casino.operator)).warnings
        assert "dump.rdb" in warning


async def test_a_replicas_files_and_snapshots_are_rewritten_too(bare, tmp_path, hasty):
    following = ["--replicaof", "127.0.0.1", str(bare.redis.port), "--rdbcompression", "no"]
    async with inside(bare, **BY_HAND) as (casino, services):
        store = casino.redis()
        store.config_set(
            "rdbcompression", "no", "repl-diskless-sync-delay", 0, "shutdown-timeout", 0
        )
        with LocalRedis(tmp_path / "replica", extra_args=following, password=bare.redis.password):

            async def is_followed():
                info = store.info("replication", "persistence")
                is_online = info.get("slave0", {}).get("state") == "online"
                return is_online and not info["rdb_bgsave_in_progress"]

            await until(is_followed)
            await visit(casino)
            store.save()
            places = [("people", services.id_of(SUBJECT, "").encode())]
            await until(
                lambda: asyncio.sleep(0, sealed_in(tmp_path / "replica", bare.keys, places))
            )
            assert not (await erase(casino.operator)).warnings
            assert sealed_in(tmp_path, bare.keys, places) == set()
