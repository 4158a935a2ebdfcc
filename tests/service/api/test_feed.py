"""The back office's feed."""

import asyncio
import json
from collections import Counter
from contextlib import aclosing

import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_cli.main import app
from sette_service.api import paging
from tests.service.casino import do, inside, legal, refused, until


async def read(client, cursor="", size=500):
    items = []
    while True:
        page = await client.call(pb.ReadFeedRequest(cursor=cursor, page_size=size))
        assert len(page.items) <= size
        items, cursor = [*items, *page.items], page.cursor
        if page.caught_up:
            return items, cursor


async def test_the_feed_accounts_for_every_cent_in_the_wallets(bare_on_each_archive):
    async with inside(bare_on_each_archive) as (casino, services):
        rules = pb.Rules(bank_sale=True, rake_bps=1000)
        table, players = await casino.seated(3, rules=rules)
        await do(players[0], table, "OFFER", 70)
        for player in players[1:]:
            if legal(await player.get_table(table), "ACCEPT"):
                await do(player, table, "ACCEPT")
                await do(player, table, "START")
        await services.archiver.flush()  # so that the first round spans two runs
        for _ in range(3):
            await casino.play_round(table, players)
        await casino.operator.withdraw(players[0].subject, 25, "EUR", reference="out")
        await casino.operator.close_table(table)
        async for _ in casino.operator.watch(table):
            pass
        await services.archiver.flush()

        items, _ = await read(casino.operator)
        moved, played = Counter(), Counter()
        for item in items:
            who = item.subjects
            if item.HasField("movement"):
                owner, line = who.get(item.movement.owner_id, "operator"), item.movement.line
                moved[owner] += line.amount
                assert moved[owner] == line.balance
                if line.kind in (pb.ENTRY_KIND_DEPOSIT, pb.ENTRY_KIND_WITHDRAWAL):
                    played[owner] += line.amount
            elif item.HasField("bank_sale"):
                assert (item.bank_sale.price, item.bank_sale.currency) == (70, "EUR")
                played[who[item.bank_sale.seller_id]] += item.bank_sale.price
                played[who[item.bank_sale.buyer_id]] -= item.bank_sale.price
            for seat in item.round.seats:
                assert seat.staked == (0 if seat.banker else 10)
                played[who[seat.player_id]] += seat.net
                played["operator"] += seat.rake
        wallets = {player.subject: await casino.balance(player) for player in players}
        rake = await casino.operator.wallet(owner_id="operator", currency="EUR")
        assert rake.balance == 6
        assert moved == played == wallets | {"operator": rake.balance}
        kinds = Counter(item.WhichOneof("kind") for item in items)
        assert (kinds["round"], kinds["bank_sale"]) == (3, 1)
        assert len({item.id for item in items}) == len(items)
        assert (await read(casino.operator, size=1))[0] == items


async def test_a_follower_resumes_from_its_cursor_and_waits_for_more(bare):
    async with inside(bare) as (casino, services):
        assert await read(casino.operator) == ([], "")
        player = await casino.player()
        await services.archiver.flush()
        _, cursor = await read(casino.operator)
        assert await read(casino.operator, cursor) == ([], cursor)
        async with aclosing(casino.client("auditor", "lab").feed(cursor)) as pages:
            waiting = asyncio.ensure_future(anext(pages))
            await casino.operator.deposit(player.subject, 7, "EUR", reference="later")
            [item] = (await waiting).items
        assert item.movement.line.event.deposited.reference == "later"
        assert list(item.subjects.values()) == [player.subject]


async def test_a_player_may_not_read_the_feed(casino):
    with refused("WRONG_ROLE"):
        await read(casino.client("player", "curious"))


@pytest.mark.parametrize("place", ["0:1:" + "0" * 16, f"{10**17}:1:" + "0" * 16, "0:1", "x"])
async def test_a_cursor_from_elsewhere_is_refused(casino, place):
    with refused("INVALID_PAGE_TOKEN"):
        await read(casino.operator, paging.token("feed1", place))


async def test_the_command_keeps_its_place_in_a_file(bare, tmp_path):
    async with inside(bare) as (casino, services):
        place = tmp_path / "cursor"

        async def feed(path=place, code=0):
            variables = {"SETTE_ADDRESS": bare.addresses[0], "SETTE_KEYS": str(bare.keys)}
            arguments = ["feed", "--cursor", str(path)]
            result = await asyncio.to_thread(CliRunner().invoke, app, arguments, env=variables)
            assert result.exit_code == code, result.output
            lines = map(json.loads, result.stdout.splitlines())
            return result.stderr if code else [line["movement"]["line"]["amount"] for line in lines]

        await casino.player(5)
        assert await until(feed) == ["5"]
        await casino.player(6)
        await services.archiver.flush()
        place.write_text(f" {place.read_text().strip()} \r\n", "utf-16")
        assert await feed() == ["6"]
        assert await feed() == []
        place.write_text("my notes")
        assert "holds no cursor" in await feed(code=2)
        assert place.read_text() == "my notes"
        assert "regular file" in await feed(tmp_path, code=2)
        assert "cannot write" in await feed(tmp_path / "nowhere" / "cursor", code=2)
