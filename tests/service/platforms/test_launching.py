"""A platform launches its players, lists its games and shows a sitting to its support staff."""

import asyncio
import time

import aiohttp
import jwt
import pytest

from sette import v1 as pb
from sette_cli.platform.brand import ReferenceBrand
from sette_service.auth import launch_tokens
from tests.service.casino import do, refused
from tests.service.platforms.world import fragment, heard, world

CONFIG = {"currency": "EUR", "min_bet": 10, "max_bet": 100}


@pytest.fixture
async def w(bare):
    async with world(bare, public_url="https://games.example/sette") as made:
        for pool, brands in (("all", []), ("ours", ["lido"]), ("theirs", ["riva"])):
            config = CONFIG | {"brands": brands, "name": pool.title()}
            await made.operator.call(pb.CreatePoolRequest(pool_id=pool, config=config))
        yield made


async def test_a_launch_signs_the_player_in_and_calls_no_wallet(w):
    w.lido.books.open_account("7", "EUR", 0)
    lobby = "https://lido.example/?a=1&b=2#top"
    player = await w.launch(w.lido, "ours", "7", lang="it", lobby_url=lobby, country="IT", new={})
    assert player.url.startswith("https://games.example/sette/platform/lido/#token=")
    options = {"pool": "ours", "currency": "EUR", "lang": "it", "lobby_url": lobby}
    assert fragment(player.url) | {"token": ""} == {"token": ""} | options
    session = await player.call(pb.GetSessionRequest())
    assert (session.brand, session.seamless, session.renewable) == ("lido", True, True)
    assert list(session.frame_origins) == [w.origin]
    assert not w.lido.heard
    others = [w.casino.client("player", "7", brand=brand) for brand in ("", "riva", "lido")]
    ids = [(await each.call(pb.GetSessionRequest())).player_id for each in others]
    assert (len({each[-24:] for each in ids}), ids[2]) == (3, session.player_id)


async def test_another_brands_pool_does_not_hide_a_table_of_the_same_id(w):
    await w.operator.create_table(pb.TableConfig(**CONFIG), "theirs")
    assert fragment((await w.player("theirs")).url)["table"] == "theirs"


async def test_a_bad_launch_is_refused_with_its_cause(w):
    good = {"user": "u", "token": "t", "currency": "EUR", "game_code": "all"}
    for change, status, words in [
        ({"game_code": "theirs"}, 404, "no open game"),
        ({"currency": "USD"}, 400, "played in EUR"),
        ({"user": ""}, 400, "user must have"),
        ({"token": None}, 400, "token"),
        ({"lobby_url": "javascript:alert(1)"}, 400, "lobby_url"),
        ({"deposit_url": "http://[x"}, 400, "deposit_url"),
        ({"padding": "x" * 70_000}, 400, "65536 bytes"),
    ]:
        got, said = await w.lido.call_game(w.web_url, "game/url", **good | change)
        assert (got, words in said["message"]) == (status, True), change
    forger = ReferenceBrand("lido", w.riva.keys)
    assert (await forger.call_game(w.web_url, "game/url", **good))[0] == 401
    for brand, status in (("lido", 401), ("plain", 401), ("nobody", 405)):
        async with aiohttp.request("POST", f"{w.web_url}/platform/{brand}/game/list") as response:
            assert response.status == status


async def test_a_brand_lists_its_pools_and_only_its_origins_may_frame_its_page(w):
    _, games = await w.lido.call_game(w.web_url, "game/list")
    assert [(game["game_code"], game["name"]) for game in games] == [
        ("all", "All"),
        ("ours", "Ours"),
    ]
    for path, framers in (
        ("", "'none'"),
        ("platform/lido/", w.origin),
        ("platform/plain/", "'none'"),
    ):
        async with aiohttp.request("GET", f"{w.web_url}/{path}") as page:
            assert (page.status, page.content_type) == (200, "text/html")
            assert f"frame-ancestors {framers};" in page.headers["content-security-policy"]


async def test_the_launch_key_signs_for_no_staff_role(w):
    key_id, key = next(iter(w.services.keys.launch_keys().items()))
    claims = {"sub": "x", "role": "operator", "brand": "lido", "exp": time.time() + 60}
    staff = jwt.encode(claims | {"aud": "sette/launch"}, key, headers={"sette-launch": key_id})
    with refused("WRONG_ROLE"):
        await w.client(staff).call(pb.GetStatusRequest())
    with refused("TOKEN_INVALID"):
        await w.client(jwt.encode(claims | {"aud": "sette"}, key)).call(pb.GetStatusRequest())


async def test_a_token_is_renewed_while_the_platform_knows_the_session_and_for_a_day(w):
    player = await w.player("all")
    renewed = w.client((await player.call(pb.RenewTokenRequest())).token)
    await renewed.quick_seat("all", 1000, "EUR")
    now_s = int(time.time())
    began = launch_tokens.Launched(now_s + 60 - launch_tokens.MAX_SESSION_S, "EUR", "")
    old = w.client(launch_tokens.mint(w.services.keys, "lido", player.subject, now_s + 30, began))
    last = await old.call(pb.RenewTokenRequest())
    assert last.expires_ms == (now_s + 60) * 1000
    w.lido.books.sessions[player.platform_token].expired = True
    await (await w.launch(w.lido, "all", player.subject)).call(pb.RenewTokenRequest())
    with refused("PLATFORM_FAILED"):
        await player.sit(await w.casino.table(), 1000, "EUR")
    for client in (w.client(last.token), player):
        with refused("TOKEN_EXPIRED"):
            await client.call(pb.RenewTokenRequest())
    with refused("NOT_LAUNCHED"):
        await w.casino.client("player", "ana").call(pb.RenewTokenRequest())


async def test_a_token_must_name_a_brand_that_the_worker_knows(w, casino):
    for client in (
        w.casino.client("operator", "o", brand="x"),
        casino.client("operator", "o", brand="lido"),
    ):
        with refused("TOKEN_INVALID"):
            await client.call(pb.GetSessionRequest())


@pytest.mark.slow
async def test_support_staff_see_the_rounds_of_one_sitting_and_can_do_nothing_else(w):
    table = await w.casino.table()
    players = [await w.player(table) for _ in range(2)]
    await players[1].sit(table, 1000, "EUR", seat=1)
    with refused("WALLET_SHORT"):
        await players[0].sit(table, 9000, "EUR")
    unpaid = heard(w.lido)[-1].fields["round"]
    for _ in range(2):
        await players[0].sit(table, 1000, "EUR", seat=0)
        banker = (await w.casino.reaches(table, pb.PHASE_STARTING)).banker
        await w.casino.play_round(table, [players[1 - banker], players[banker]])
        await do(players[0], table, "LEAVE")
    both = (await players[0].call(pb.ListRoundsRequest())).rounds
    _, said = await w.lido.call_game(w.web_url, "game/round", transaction_uuid=unpaid)
    assert not (await w.client(fragment(said["url"])["token"]).call(pb.ListRoundsRequest())).rounds
    win, user = heard(w.lido, "win")[0].fields, players[0].subject
    for asked in (
        {"transaction_uuid": win["transaction_uuid"]},
        {"round": win["round"], "user": user},
    ):
        _, said = await w.lido.call_game(w.web_url, "game/round", **asked)
        support = w.client(fragment(said["url"])["token"])
        assert list((await support.call(pb.ListRoundsRequest())).rounds) == [both[0]]
    await support.call(pb.GetRoundRequest(table_id=table, round=both[0].round))
    with refused("NOT_YOURS"):
        await support.call(pb.GetReceiptRequest(table_id=table, round=both[1].round))
    for doing in (
        support.sit(table, 1000, "EUR"),
        anext(support.watch(table)),
        support.call(pb.RenewTokenRequest()),
    ):
        with refused("WRONG_ROLE"):
            await doing
    wrong = await asyncio.gather(
        w.riva.call_game(w.web_url, "game/round", transaction_uuid=win["round"]),
        w.lido.call_game(w.web_url, "game/round", round=win["round"], user=players[1].subject),
        w.lido.call_game(w.web_url, "game/round", transaction_uuid="nothing"),
    )
    assert [status for status, _ in wrong] == [404] * 3
