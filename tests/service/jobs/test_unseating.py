"""A barred player leaves their seats, and the others at the table cannot tell why."""

import uuid

import pytest

from sette import v1 as pb
from sette_book import names
from sette_service.store import tagged
from tests.service.casino import do, inside, legal, refused, until
from tests.service.commands import sette

AFTER_THE_CARD = {"bet_after_card": True, "raise_on_draw": True, "bank_passes_on": "never"}


@pytest.fixture(autouse=True)
def _fresh_facts(monkeypatch):
    monkeypatch.setattr("sette_service.commit.facts.MAX_AGE_S", 0)


async def exclude(casino, player):
    name = pb.PlayerName(player=player.subject)
    request = pb.RestrictPlayerRequest(player=name, restriction=pb.RESTRICTION_EXCLUDED, reason="r")
    await casino.operator.call(request)


async def test_a_barred_player_plays_out_the_hand_and_leaves_as_anyone_would(bare):
    async with inside(bare) as (casino, services):
        table, players = await casino.seated(3, rules=AFTER_THE_CARD)
        banker, barred, other = players
        await do(banker, table, "START")
        for player in (barred, other):
            await do(player, table, "BET")
        await exclude(casino, barred)
        with refused("ABOVE_MAXIMUM"):
            await do(barred, table, "BET", 20)
        for player in (barred, other):
            await do(player, table, "BET", 10)
        draw = legal(await barred.get_table(table), "DRAW")
        with refused("PLAYER_BARRED"):
            await barred.act(table, draw, amount=20)
        await casino.play_round(table, players)

        async def paid():
            return await casino.balance(barred) > 4000

        await until(paid)
        await do(other, table, "LEAVE")

        book, barred_id = f"table/{table}", services.keys.opaque_id(barred.subject)
        records = await services.history.read(book, 0, (await casino.view(table)).sequence)
        assert not any(r.HasField("facts") or r.command.HasField("notice") for r in records)
        forced, chosen = [r for r in records if r.command.act.kind == pb.ACTION_KIND_LEAVE]
        assert forced.actor == pb.Actor(role=pb.ROLE_PLAYER, id=barred_id)
        for record in (forced, chosen):
            assert uuid.UUID(record.request_id).version == 4
            assert record.events[0].seat_left.cause == pb.LEAVE_CAUSE_ASKED
        rows = (await sette(bare, "report", "events", "--json"))["rows"]
        [removal] = [row for row in rows if row["what"] == "player_removed"]
        assert removal["record"] == forced.sequence, "an auditor can tell"


async def test_an_exclusion_reads_only_the_tables_where_the_player_sits(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        player, (*seated, left, _) = await casino.player(), [await casino.table() for _ in "abcd"]
        for table in (*seated, left):
            await player.sit(table, 100, "EUR")
        await do(player, left, "LEAVE")
        await services.tasks.drain(30)
        read, book = [], services.store.book
        monkeypatch.setattr(services.store, "book", lambda name: read.append(name) or book(name))
        await exclude(casino, player)
        assert set(filter(names.is_table, read)) == set(map(names.table_book, seated))
        assert await casino.balance(player) == 5000
        assert await tagged.books(services.store, services.keys.opaque_id(player.subject), 9) == []


async def test_a_buy_in_that_was_on_its_way_goes_back(bare, monkeypatch):
    async with inside(bare) as (casino, services):
        table, player, carry = await casino.table(), await casino.player(), services.relay.carry

        async def overtaken(*args):
            monkeypatch.setattr(services.relay, "carry", carry)
            await exclude(casino, player)
            return await carry(*args)

        monkeypatch.setattr(services.relay, "carry", overtaken)
        await player.sit(table, 100, "EUR")

        async def back():
            return await casino.balance(player) == 5000

        await until(back)
