"""`--brand`, on the commands that name a player or open a game."""

import json

import pytest

from sette import v1 as pb
from sette_service.runtime.brands import Brand
from tests.service.casino import inside, until
from tests.service.commands import sette

WHY = ("--reason", "a test")


@pytest.fixture
async def casino(bare):
    brands = {"lido": Brand("Lido"), "riva": Brand("Riva")}
    async with inside(bare, brands=brands, archive_after_s=0.05) as (casino, _):
        yield casino


@pytest.mark.slow
async def test_one_subject_in_two_brands_is_two_wallets_and_two_players(casino, bare):
    lido = ("--brand", " Lido ")
    await sette(bare, "wallet", "deposit", "ana", 500, "EUR", "--reference", "a")
    await sette(bare, "wallet", "deposit", "ana", 90, "EUR", "--reference", "a", *lido)
    await sette(bare, "wallet", "withdraw", "ana", 10, "EUR", "--reference", "b", *lido)
    token = ("--token", bare.token("operator", "desk", brand="lido"))
    adjust = ("wallet", "adjust", "ana", "EUR", "--debit", 3, "--reference", "c", *WHY)
    assert "house" not in await sette(bare, *adjust, *token)
    for named, amounts in (((), [500]), (lido, [90, -10, -3]), (token, [90, -10, -3])):
        found = await sette(bare, "wallet", "statement", "ana", "EUR", "--json", *named)
        assert [int(line["amount"]) for line in found["lines"]] == amounts
    assert "is suspended" in await sette(bare, "player", "suspend", "ana", *WHY, *lido)
    assert "is suspended" not in await sette(bare, "player", "limits", "ana")
    await sette(bare, "player", "reinstate", "ana", *WHY, *lido)

    plain_id = (await casino.operator.wallet("ana", "EUR")).owner_id
    for words, message in (
        (("player", "exclude", "ana", *WHY, "--brand", "riva"), "'ana' of riva has been seen"),
        (("wallet", "balance", "ana", "EUR", "--brand", "absent"), "no brand 'absent'"),
        (("wallet", "balance", "ana", "EUR", "--brand", ""), "--brand takes"),
        (("wallet", "balance", plain_id, "EUR", *lido), "is not of the brand lido"),
        (("wallet", "balance", "house", "EUR", "--id", *token), "only the players of lido"),
        (("wallet", "unfreeze", "--all", *WHY, *lido), "no --brand"),
        (("report", "daily", "--brand", "absent"), "has no brand 'absent'"),
        (("report", "daily", "--transactions"), "only to settlement"),
    ):
        assert message in " ".join((await sette(bare, *words, code=2)).split())


@pytest.mark.slow
async def test_games_rounds_the_feed_and_exports_by_brand(casino, bare, tmp_path):
    both = ("--currency", "EUR", "--min-bet", 10, "--brand", "riva", "--brand", "lido")
    assert "for lido, riva" in await sette(bare, "pool", "create", "p", *both)
    assert "for lido, riva" in await sette(bare, "table", "create", "t", *both, "--cut-ms", 50)
    players = [casino.client("player", "ana", brand=brand) for brand in ("lido", "riva")]
    for player, brand in zip(players, ("lido", "riva"), strict=True):
        await casino.operator.deposit("ana", 500, "EUR", reference="a", brand=brand)
        await player.sit("t", 100, "EUR")
    await casino.reaches("t", pb.PHASE_STARTING)
    await casino.play_round("t", players)

    assert "ana of riva" in await sette(bare, "rounds", "--player", "ana", "--brand", "lido")
    [found] = (await sette(bare, "rounds", "--brand", "riva", "--json"))["rounds"]
    assert {seat["brand"] for seat in found["seats"]} == {"lido", "riva"}
    assert not (await sette(bare, "rounds", "--brand", "default", "--json"))["rounds"]
    [flow] = (await sette(bare, "report", "flow", "--json"))["rows"]
    assert list(flow)[-3:] == ["net", "from_brand", "to_brand"]
    assert {flow["from_brand"], flow["to_brand"]} == {"lido", "riva"}

    async def fed():
        items = map(json.loads, (await sette(bare, "feed", "--brand", "riva")).splitlines())
        brands = [sorted(item["brands"].values()) for item in items]
        return len(brands) == 3 and sorted(brands)

    assert await until(fed) == [["lido", "riva"], ["riva"], ["riva"]]
    await sette(bare, "table", "unseat", "t", "ana", *WHY, "--brand", "riva")
    assert [seat.player_id[:5] for seat in (await casino.view("t")).seats] == ["lido."]
    for named in (("--brand", "lido"), ("--token", bare.token("auditor", "a", brand="lido"))):
        assert (await sette(bare, "export", tmp_path / "part", "--json", *named))["partial"]
        assert "the players of lido" in await sette(bare, "verify", tmp_path / "part")
