"""Staff find a player by what they know of them, and see or export all of it in one command."""

import json

import pytest
import sqlalchemy as sql

from sette import v1 as pb
from sette_client import SetteError
from sette_service.api import paging, player_export
from sette_service.archive import migration, people, retired, schema
from sette_service.runtime.brands import Brand
from sette_service.store.side_records import Person
from tests.service.casino import do, inside, refused, until
from tests.service.commands import sette

BRANDS = {"brands": {"lido": Brand("Lido")}}
CROWD = {
    "u-17": "Ñandú De La Peña",
    "U-170": "Søren O'Brien-Straße",
    "ana": "Ana Anastasi",
    "100%": "a_b",
    "o'; --": "",
    # Each of these folds to 18 characters.
    "".join(f"ﷺ{chr(0x4E00 + 37 * n)}" for n in range(127)): "李小龙",
}


async def find(client, query="", **fields):
    request, subjects = pb.FindPlayersRequest(query=query, **fields), []
    while True:
        page = await client.call(request)
        subjects += (person.subject for person in page.people)
        request.page_token = page.next_page_token
        if not request.page_token:
            return subjects


async def introduce(casino, subject, **claims):
    with refused("UNKNOWN_TABLE"):
        await casino.client("player", subject, **claims).sit("nowhere", 500, "EUR")


@pytest.mark.slow
async def test_players_are_found_by_how_a_subject_or_a_word_of_a_name_begins(
    bare_on_each_archive, monkeypatch
):
    async with inside(bare_on_each_archive, **BRANDS) as (casino, services):
        staff, desk = casino.operator, casino.client("auditor", "desk", brand="lido")
        await casino.table()
        for subject, name in CROWD.items():
            await introduce(casino, subject, name=name)
        theirs = (await staff.deposit("ana", 5, "EUR", reference="in", brand="lido")).owner_id
        await services.archiver.flush()
        for query, wanted in {
            "u-17": ["u-17", "U-170"],
            " NANDU  de ": ["u-17"],
            "pen\u0303a": ["u-17"],
            "soren o’b": ["U-170"],
            "strasse": ["U-170"],
            "brien": ["U-170"],
            "an": ["ana", "ana"],
            "100%": ["100%"],
            "a_": ["100%"],
            "o'; -": ["o'; --"],
            "李": [[*CROWD][-1]],
            **{nobody: [] for nobody in ("%", "a%", "u_17", "andu", "back-office", "\0", "\u0301")},
        }.items():
            assert await find(staff, query) == await find(staff, query, page_size=1) == wanted, (
                query
            )
        for scanned in (2_000, 1):
            monkeypatch.setattr(paging, "MAX_SCANNED", scanned)
            assert sorted(await find(staff, page_size=2)) == sorted([*CROWD, "ana"])
            assert await find(staff, "a") == ["100%", "ana", "ana"]

        assert await find(desk) == await find(desk, "a") == await find(desk, theirs) == ["ana"]
        assert await find(staff, theirs.upper()) == ["ana"]
        assert await find(desk, services.id_of("ana", "")) == []
        assert await find(staff, services.id_of("back-office", "")) == []

        await introduce(casino, "u-17", name="Renamed")
        await services.archiver.flush()
        assert (await find(staff, "nandu"), await find(staff, "ren")) == ([], ["u-17"])


async def test_a_long_query_and_a_foreign_page_token_are_refused(casino):
    for _ in range(2):
        await casino.player()

    async def token():
        return (await casino.operator.call(pb.FindPlayersRequest(page_size=1))).next_page_token

    for page_token in ("junk", await until(token)):
        with refused("INVALID_PAGE_TOKEN"):
            await find(casino.operator, "other", page_token=page_token)
    with refused("INVALID_TEXT"):
        await find(casino.operator, "a" * 256)
    with refused("WRONG_ROLE"):
        await find(await casino.player())


@pytest.mark.slow
async def test_an_old_archive_is_indexed_in_steps_and_without_its_staff(
    bare_on_each_archive, monkeypatch, unheard
):
    monkeypatch.setattr(migration, "PEOPLE_PER_STEP", 2)
    async with inside(bare_on_each_archive) as (casino, services):
        subjects = sorted([(await casino.player()).subject for _ in range(5)])
        known = [(services.id_of(s, ""), Person(s)) for s in (*subjects, "back-office")]
        for id_, _ in known:
            await services.people.drop_waiting(id_, services.now_ms())

        def as_released(db):
            # Their wallets are still in Redis.
            people.save(db, known)
            for added in (schema.player_keys, schema.erasures, schema.unindexed):
                added.drop(db)
            for index in (schema.rounds_by_table, schema.rounds_by_brand):
                db.execute(sql.schema.DropIndex(index))

        await services.archive.write(as_released)
        await services.archive.write(retired.make_tables)
        assert await find(casino.operator) == []
        await migration.run(services.archive, services.archiver)
        assert await find(casino.operator) == subjects
        assert not await services.archive.read(migration.is_due)
        await services.archive.write(lambda db: db.execute(sql.text("DROP INDEX rounds_by_brand")))


@pytest.fixture
async def played(bare):
    """Ana and Bea have played a round, and sit in a second. Ana has left another table."""
    async with inside(bare, **BRANDS) as (casino, services):
        staff, table, other = casino.operator, await casino.table(), await casino.table()
        ana, bea = (
            casino.client("player", subject, name=name, brand="lido")
            for subject, name in (("ana-1", "Ana \x1b[bold]"), ("bea-2", "Beatriz"))
        )
        for player in (ana, bea):
            await staff.deposit(player.subject, 5000, "EUR", reference="in", brand="lido")
            await player.sit(table, 1000, "EUR")
        await ana.sit(other, 500, "EUR")
        await do(ana, other, "LEAVE")
        await staff.deposit("ana-1", 77, "JPY", reference="yen", brand="lido")
        await staff.deposit(None, 99, "EUR", reference="float", owner_id="house")
        wallet = {"player": "ana-1", "brand": "lido", "currency": "EUR"}
        await staff.call(
            pb.AdjustWalletRequest(wallet=wallet, amount=9, reference="a", reason="goodwill")
        )
        limit = ["--currency", "EUR", "--loss", "day=4000", "--reason", "review"]
        await sette(bare, "player", "limits", "ana-1", "--brand", "lido", *limit)
        for is_last in (False, True):
            number = (await casino.reaches(table, pb.PHASE_STARTING)).round
            for player in (ana, bea):
                with pytest.raises(SetteError):
                    await player.act(
                        table, pb.Action(kind=pb.ACTION_KIND_STAND, round=number, decision=1)
                    )
            if not is_last:
                await casino.play_round(table, [ana, bea])
        yield casino, services, table, number


@pytest.mark.slow
@pytest.mark.parametrize("role", ["operator", "auditor"])
async def test_one_command_shows_a_player_to_their_brands_staff(played, role):
    casino, services, table, _ = played
    stack, token = casino.stack, ["--token", casino.stack.token(role, "desk", brand="lido")]
    await services.archiver.flush()
    listed = await sette(stack, "player", "find", "--limit", 1, "--json", *token)
    assert ([each["subject"] for each in listed["people"]], listed["more"]) == (["ana-1"], True)
    assert "Beatriz" in await sette(stack, "player", "find", "bea", *token)
    shown = await sette(stack, "player", "show", listed["people"][0]["id"], "--json", *token)
    assert [(w["currency"], w["balance"]) for w in shown["wallets"]] == [
        ("EUR", "4009"),
        ("JPY", "77"),
    ]
    assert [each["table_id"] for each in shown["seats"] + shown["rounds"]] == [table] * 2
    assert [line["amount"] for line in shown["payments"]][:2] == ["9", "77"]
    text = await sette(stack, "player", "show", "ana-1", *token)
    for wanted in ("Ana [bold], ana-1", "loss limit 4000 EUR a day", "deposit yen", "+77 JPY"):
        assert wanted in text
    assert "player find" in await sette(stack, "player", "show", "Ana", *token, code=2)


@pytest.mark.slow
async def test_an_export_has_all_of_one_player_and_nothing_of_another(
    played, tmp_path, monkeypatch
):
    casino, services, table, live = played
    monkeypatch.setattr(player_export, "_ITEMS_PER_PART", 3)
    file, ana = tmp_path / "ana.json", services.id_of("ana-1", "lido")
    await sette(casino.stack, "player", "export", "ana-1", file, "--brand", "lido")
    assert file.stat().st_mode & 0o077 == 0
    text = file.read_text()
    held = json.loads(text)
    others = ["bea-2", "Beatriz", "back-office", "operator"]
    for other in (
        *others[:3],
        services.id_of("bea-2", "lido"),
        *(services.id_of(s, "") for s in others),
    ):
        assert other not in text
    assert (held["person"]["subject"], len(held["wallets"])) == ("ana-1", 2)
    assert all(word in text for word in ("goodwill", "review", "ACTION_KIND_LEAVE"))
    places = [(record["book"], record["sequence"]) for record in held["records"]]
    assert len(set(places)) == len(places)
    for book, last in (await services.history.heads()).items():
        for record in await services.history.read(book, 0, last):
            if ana in book or record.actor.id == ana:
                assert (book, str(record.sequence)) in places
    [[own]] = [each["seats"] for each in held["rounds"]]
    events = [e for r in held["records"] if r["book"] == f"table/{table}" for e in r["events"]]
    assert {told["seat"] for e in events for told in e.values() if "seat" in told} == {own["seat"]}
    assert any("hand_settled" in e for e in events) != own["banker"]
    assert "seed" not in text
    assert [int(each["refused"]["round"]) for each in held["refused"]] == [live - 1]

    said = await sette(casino.stack, "player", "export", "nobody", file, code=2)
    assert ("no such player" in said, file.read_text()) == (True, text)
