"""Staff of one brand reach nothing of another's, by any route or carrier."""

import base64
import json
import types
from collections import defaultdict

import grpc
import pytest
from google.protobuf.json_format import MessageToJson

from sette import v1 as pb
from sette.v1.table_service_pb2_grpc import TableServiceStub
from sette_audit.reports.lines import read_records
from sette_audit.verify import verify
from sette_client import Client, SetteError
from sette_service.api import feed, paging
from sette_service.api.routes import ROUTES
from sette_service.runtime.brands import Brand
from sette_service.transport.dispatch import Dispatcher
from tests.service.casino import config, do, inside, refused, unique, until
from tests.service.web.wire import fetch, framed

HOUSE_MONEY = 7_654_321
# In every name that is riva's own, so that a leak of any of them shows.
SECRET = "hush"
FOR_STAFF = {name for name, route in ROUTES.items() if route.roles != (pb.ROLE_PLAYER,)}
SERVICES = {
    method.name: (service.full_name, method.server_streaming)
    for kind in ("Table", "Wallet", "Operator", "Audit")
    for service in [pb.Record.DESCRIPTOR.file.pool.FindServiceByName(f"sette.v1.{kind}Service")]
    for method in service.methods
}


@pytest.fixture
async def w(bare):
    """A finished round at lido's own table, at riva's and at a shared one, and a pool of each."""
    brands = {"lido": Brand("Lido"), "riva": Brand("Riva")}
    settings = {"brands": brands, "web": "127.0.0.1:0", "archive_after_s": 0.05}
    async with inside(bare, **settings) as (casino, services):
        w = types.SimpleNamespace(casino=casino, services=services, all=casino.operator, ids={})
        w.lido = casino.client("operator", "desk", brand="lido")
        await w.all.deposit(None, HOUSE_MONEY, "EUR", reference="float", owner_id="house")
        players = {"ana": "lido", "abe": "lido", f"{SECRET}1": "riva", f"{SECRET}2": "riva"}
        for subject, brand in (players | {f"{SECRET}0": ""}).items():
            wallet = await w.all.deposit(subject, 5000, "EUR", reference="in", brand=brand)
            w.ids[subject] = wallet.owner_id
        w.ana, abe, w.rival, other = (
            casino.client("player", s, brand=b) for s, b in players.items()
        )
        w.rounds = {}
        for table, named, seated in (
            (f"{SECRET}-table", ["riva"], [w.rival, other]),
            ("own", ["lido"], [w.ana, abe]),
            ("shared", [], [w.ana, w.rival]),
        ):
            await w.all.create_table(config(brands=named), table)
            await w.all.create_pool(table, config(brands=named))
            for player in seated:
                await player.sit(table, 1000, "EUR")
            w.rounds[table] = (await casino.reaches(table, pb.PHASE_STARTING)).round
            stand = pb.Action(kind=pb.ACTION_KIND_STAND, round=w.rounds[table], decision=1)
            for player in seated:
                with pytest.raises(SetteError):
                    await player.act(table, stand)
            await casino.play_round(table, seated)
        await until(lambda: is_archived(w))
        yield w


async def is_archived(w):
    items = [item async for page in w.all.feed(follow=False) for item in page.items]
    return sum(item.HasField("round") for item in items) == len(w.rounds)


def cases(w):
    """By route: the fields of a request that lido's staff may make, and of those they may not."""
    theirs, why = f"{SECRET}-table", {"reason": "a test"}
    games = [theirs, "shared", "absent"]
    strangers = [w.ids[f"{SECRET}1"], w.ids[f"{SECRET}0"], "house", "operator"]
    subjects = [{"player": "unmet", "brand": brand} for brand in ("riva", "default", "absent")]

    def each(field, own, others, **rest):
        return {field: own, **rest}, [{field: other, **rest} for other in others]

    def wallet(**rest):
        named = [*subjects, *({"owner_id": id_} for id_ in strangers)]
        names = [name | {"currency": "EUR"} for name in [{"player": "ana"}, *named]]
        return each("wallet", names[0], names[1:], **rest)

    def player(**rest):
        named = [*subjects, *({"player_id": id_} for id_ in strangers)]
        return each("player", {"player": "abe"}, named, **rest)

    def table(**rest):
        return each("table_id", "own", games, **rest)

    def pool(**rest):
        return each("pool_id", "own", games, **rest)

    def also(case, *more):
        return case[0], [*case[1], *more]

    def whole(**fields):
        return None, [fields]

    by_brand = each("brand", "", ["riva", "default", "absent"])
    a_round = (
        {"table_id": "shared", "round": w.rounds["shared"]},
        [{"table_id": theirs, "round": number} for number in (w.rounds[theirs], 99)],
    )
    configs = [config(brands=named) for named in ([], ["riva"], ["lido", "riva"], ["absent"])]
    change = {"config": {"max_bet": 90}, **why}
    limit = {"kind": "LIMIT_KIND_BUY_IN", "period": "PERIOD_DAY", "currency": "EUR", "amount": 9}
    books = [f"{kind}/{game}" for kind in ("table", "pool") for game in games]
    books += ["log", f"player/{strangers[0]}", *(f"wallet/{id_}/EUR" for id_ in strangers)]
    return {
        **dict.fromkeys(("ListTables", "ListLobby", "ListPools"), ({"page_size": 1}, [])),
        **dict.fromkeys(("GetSession", "ListKeys", "GetCheckpoint"), ({}, [])),
        **dict.fromkeys(("GetRound", "ReplayRound", "GetReceipt"), a_round),
        "GetConsistencyProof": ({"old_size": 1}, []),
        "GetInclusionProof": each("book", "table/own", books, sequence=1),
        "GetPeople": ({"ids": list(w.ids.values())}, []),
        "GetStatus": whole(),
        "SetServicePause": whole(paused=True, **why),
        "ReleaseBook": whole(book="table/own", **why),
        "ListPending": by_brand,
        "FindPlayers": by_brand,
        "ExportPlayer": player(),
        "ErasePlayer": player(**why),
        "ReadFeed": by_brand,
        "GetOverview": by_brand,
        "RunReport": also(
            each("brand", "", ["riva", "default", "absent"], kind="flow"),
            *player(kind="statement")[1],
            *({"kind": "flow", "table_id": game} for game in (theirs, "absent")),
        ),
        "Export": also(by_brand, *({"table_ids": ["own", game]} for game in games)),
        "ListRounds": also(
            by_brand,
            *subjects,
            *({"player_id": id_} for id_ in strangers[:2]),
            *({"table_id": game} for game in (theirs, "absent")),
        ),
        "GetWallet": wallet(),
        "GetStatement": wallet(),
        "FindPayment": wallet(reference="in"),
        "Deposit": wallet(amount=5, reference="more"),
        "ReverseDeposit": wallet(reference="more", **why),
        "Withdraw": wallet(amount=5, reference="less"),
        "AdjustWallet": wallet(amount=5, reference="mend", **why),
        "AttendPending": wallet(attend={"transaction_id": "none", **why}),
        "UnfreezeWallets": also(wallet(**why), {"all": True, **why}),
        "GetPlayer": player(),
        "GetSeats": player(),
        "ListWallets": player(),
        "GetOdds": also(table(), *pool()[1]),
        "SetPlayerLimit": player(limit=limit | why),
        "GetTable": table(),
        "Watch": table(after_sequence=0),
        "ChangeTable": table(change=change),
        "FundHouse": table(amount=5, currency="EUR"),
        "WithdrawHouse": table(amount=5, **why),
        "VoidLiveRound": table(round=99, **why),
        "SetTablePause": table(paused=True, **why),
        "UnseatPlayer": also(
            player(table_id="own", **why), *table(player={"player": "ana"}, **why)[1]
        ),
        "RestrictPlayer": player(restriction=pb.RESTRICTION_SUSPENDED, **why),
        "CloseTable": table(),
        "CreateTable": each("config", configs[0], configs[1:]),
        "CreatePool": each("config", configs[0], configs[1:], pool_id="new"),
        "GetPool": pool(),
        "ChangePool": pool(change=change),
        "ClosePool": pool(**why),
    }


async def send(client, name, fields):
    request = ROUTES[name].request_type(**fields)
    if not SERVICES[name][1]:
        return await client.call(request)
    responses = client.stream(request)
    try:
        return await anext(responses)
    finally:
        await responses.aclose()


async def post(w, token, name, fields):
    """The body of the answer to a browser."""
    request, (service, streams) = ROUTES[name].request_type(**fields), SERVICES[name]
    if ROUTES[name].changes:
        request.request_id = unique()
    body, kind = MessageToJson(request).encode(), "connect+json" if streams else "json"
    headers = {"content-type": f"application/{kind}", "authorization": f"Bearer {token}"}
    url = w.casino.stack.workers[0].web_url
    answer = await fetch(url, f"/{service}/{name}", framed(body) if streams else body, headers)
    return json.loads(answer.body[5:])["error"] if streams else json.loads(answer.body)


def test_every_route_that_staff_may_call_has_a_case():
    blank = types.SimpleNamespace(ids=defaultdict(str), rounds=defaultdict(int))
    assert cases(blank).keys() == FOR_STAFF


@pytest.mark.slow
async def test_every_route_refuses_what_is_not_the_brands_and_changes_nothing(w):
    listed, stack = cases(w), w.casino.stack
    heads, token = await w.services.history.heads(), stack.token("operator", "desk", brand="lido")
    async with Client(stack.addresses, token, batch=False) as unary:
        for name, (_, others) in listed.items():
            for fields in others:
                for client in (w.lido, unary):
                    with refused("OTHER_BRAND", "PERMISSION_DENIED") as caught:
                        await send(client, name, fields)
                    assert SECRET not in str(caught.value) or SECRET in str(fields), name
            for fields in others[:1]:
                assert (await post(w, token, name, fields))["code"] == "permission_denied", name
    for name in ROUTES.keys() - FOR_STAFF:
        with refused("WRONG_ROLE"):
            await send(w.lido, name, {})
    assert await w.services.history.heads() == heads
    unmet = [w.services.id_of("unmet", brand) for brand in ("lido", "riva", "")]
    assert not (await w.all.call(pb.GetPeopleRequest(ids=unmet))).people


@pytest.mark.slow
async def test_every_route_serves_what_is_the_brands_and_tells_nothing_else(w):
    refusals = {}
    for name, (own, _) in cases(w).items():
        try:
            if own is not None:
                answer = await send(w.lido, name, own)
                token = getattr(answer, "next_page_token", "").lstrip("~")
                told = answer.SerializeToString() + base64.urlsafe_b64decode(token)
                assert SECRET.encode() not in told, name
                assert not (name == "AdjustWallet" and answer.HasField("house"))
        except SetteError as error:
            refusals[name] = error.reason
    # Only the books refuse these, for reasons of their own.
    assert refusals == {
        "AttendPending": "UNKNOWN_PAYMENT",
        "ErasePlayer": "PLAYER_ACTIVE",
        "UnfreezeWallets": "NO_CHANGE",
        "FundHouse": "NOT_HOUSE_BANKED",
        "WithdrawHouse": "NOT_HOUSE_BANKED",
        "VoidLiveRound": "WRONG_ROUND",
    }
    assert (await w.all.get_pool("new")).pool.pool.config.brands == ["lido"]


@pytest.mark.slow
async def test_what_is_missing_is_refused_in_the_words_of_what_is_anothers(w):
    async def words(table):
        with refused("OTHER_BRAND") as caught:
            await w.lido.get_table(table)
        return str(caught.value).replace(table, "")

    assert await words("absent") == await words(f"{SECRET}-table") == await words("shared")


@pytest.mark.slow
async def test_the_house_pays_but_does_not_say_what_it_holds(w):
    table = await w.lido.create_table(config(house_banked=True, max_buy_in=10**9))
    assert table.config.brands == ["lido"]
    assert (await w.lido.fund_house(table.table_id, 4321, "EUR")).seats[0].stack == 4321
    ana = {"player": "ana", "brand": "lido", "currency": "EUR"}
    for request in (
        pb.FundHouseRequest(table_id=table.table_id, amount=10**8, currency="EUR"),
        pb.AdjustWalletRequest(wallet=ana, amount=10**8, reference="r", reason="r"),
    ):
        for client, is_told in ((w.lido, False), (w.all, True)):
            with refused("WALLET_SHORT") as caught:
                await client.call(request)
            assert (str(HOUSE_MONEY - 4321) in str(caught.value)) == is_told


@pytest.mark.slow
async def test_a_game_of_an_unknown_brand_is_refused_and_brands_never_change(w):
    with refused("UNKNOWN_BRAND"):
        await w.all.create_table(config(brands=["lido", "absent"]))
    with refused("UNKNOWN_BRAND"):
        await w.all.create_pool("new", config(brands=["absent"]))
    for fields in ([], ["brands"]):
        change = {"config": {"brands": ["riva"]}, "fields": fields, "reason": "r"}
        with refused("INVALID_TABLE"):
            await w.lido.call(pb.ChangeTableRequest(table_id="own", change=change))
        with refused("INVALID_TABLE"):
            await w.lido.call(pb.ChangePoolRequest(pool_id="own", change=change))


async def pages(client, request):
    found = [await client.call(request)]
    while token := found[-1].next_page_token:
        assert SECRET.encode() not in base64.urlsafe_b64decode(token.lstrip("~"))
        request.page_token = token
        found.append(await client.call(request))
    return found


@pytest.mark.parametrize("scanned", [1, 2000])
@pytest.mark.slow
async def test_lists_hold_only_the_brands_however_few_are_scanned_for_a_page(
    w, monkeypatch, scanned
):
    monkeypatch.setattr(paging, "MAX_SCANNED", scanned)
    for client, games in ((w.lido, ["own"]), (w.ana, ["own", "shared"])):
        lobby = await pages(client, pb.ListLobbyRequest(page_size=1))
        assert [view.pool.pool_id for page in lobby for view in page.pools] == games
        assert [table.table_id for page in lobby for table in page.tables] == games
        assert bool(lobby[0].pools) == (scanned > 1)
        for closed in (False, True):
            listed = await pages(client, pb.ListTablesRequest(page_size=1, include_closed=closed))
            assert [table.table_id for page in listed for table in page.tables] == games
    listed = await pages(w.lido, pb.ListPoolsRequest(page_size=1))
    assert [view.pool.pool_id for page in listed for view in page.pools] == ["own"]
    listed = await pages(w.lido, pb.ListRoundsRequest(page_size=1))
    assert [each.table_id for page in listed for each in page.rounds] == ["own", "shared"]
    assert [len(page.rounds) for page in listed] == [1, 1]
    shared = await pages(w.lido, pb.ListRoundsRequest(table_id="shared", page_size=1))
    assert [each.table_id for page in shared for each in page.rounds] == ["shared"]
    for token in ("~", "~AAAA", "~é", listed[0].next_page_token):
        with refused("INVALID_PAGE_TOKEN"):
            await w.lido.call(pb.ListPoolsRequest(page_token=token))


@pytest.mark.slow
async def test_a_shared_round_shows_only_the_brands_subjects_and_refused_actions(w):
    request = pb.GetRoundRequest(table_id="shared", round=w.rounds["shared"])
    whole, part = await w.all.call(request), await w.lido.call(request)
    assert {seat.brand for seat in part.summary.seats} == {"lido", "riva"}
    assert {(p.subject, p.brand) for p in whole.people} == {("ana", "lido"), (f"{SECRET}1", "riva")}
    assert {(p.subject, p.brand) for p in part.people} == {("ana", "lido"), ("", "riva")}
    assert len({action.player_id for action in whole.refused}) == 2
    assert {action.player_id for action in part.refused} == {w.ids["ana"]}


@pytest.mark.slow
async def test_the_feed_has_what_concerns_the_brands_players(w):
    async def items(client, brand=""):
        return [i async for page in client.feed(follow=False, brand=brand) for i in page.items]

    own, narrowed = await items(w.lido), await items(w.all, "lido")
    wanted = [item.id for item in await items(w.all) if "lido" in item.brands.values()]
    assert [item.id for item in own] == [item.id for item in narrowed] == wanted
    assert {item.round.table_id for item in own} == {"", "own", "shared"}
    assert {subject for item in own for subject in item.subjects.values()} == {"ana", "abe"}
    assert any(f"{SECRET}1" in item.subjects.values() for item in narrowed)
    [plain] = await items(w.casino.client("auditor", "a", brand="default"))
    assert (list(plain.subjects.values()), dict(plain.brands)) == ([f"{SECRET}0"], {})


def test_a_gap_is_told_to_the_brands_that_it_may_have_cost_items():
    ours, theirs = "lido.p1", "riva.p2"

    def told(book, **carried):
        gains = [{"owner_id": id_, "amount": 1} for id_ in (ours, theirs, "house")]
        record = pb.Record(book=book, carried=carried, events=[{"gap_bridged": {"gains": gains}}])
        items = feed._of_brand("lido", record, list(feed._gap_in(record)))
        return [[gain.owner_id for gain in item.gap.gains] for item in items]

    assert told("table/t") == [[ours]]
    assert told("log") == told(f"wallet/{ours}/EUR") == [[]]
    for book in (f"wallet/{theirs}/EUR", f"player/{theirs}", "wallet/house/EUR"):
        assert told(book) == []
    for kind in ("table", "pool"):
        assert told(f"{kind}/t", **{kind: {"config": {"brands": ["riva"]}}}) == []


@pytest.mark.slow
async def test_a_brands_export_is_a_partial_trail_of_its_own_books_that_verifies(w, tmp_path):
    async def books(client, brand=""):
        path = tmp_path / unique()
        path.write_bytes(b"".join([chunk async for chunk in client.export(brand=brand)]))
        verdict = verify(path, w.casino.stack.public_key)
        assert (verdict.ok, verdict.partial) == (True, True)
        return {record.book for record, _ in read_records(path)}

    own = {"table/own", "pool/own", *(f"wallet/{w.ids[name]}/EUR" for name in ("ana", "abe"))}
    assert await books(w.lido) == await books(w.all, "lido") == own
    assert await books(w.all, "default") == {f"wallet/{w.ids[f'{SECRET}0']}/EUR"}
    with refused("UNKNOWN_BRAND"):
        await books(w.all, "absent")


@pytest.mark.slow
async def test_a_watch_cannot_pass_to_a_token_that_could_not_have_opened_it(w):
    stack = w.casino.stack
    wide, narrow = (stack.token("auditor", "a", brand=brand) for brand in ("", "default"))
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        play = TableServiceStub(channel).Play(timeout=30)
        watch = pb.Call(call=1, token=wide, watch={"table_id": "shared"})
        await play.write(pb.PlayRequest(calls=[watch]))
        assert (await play.read()).broadcasts
        await play.write(pb.PlayRequest(calls=[pb.Call(call=1, token=narrow, renew={})]))
        assert (await play.read()).answers[0].failure.reason == "NOT_YOURS"


@pytest.mark.slow
async def test_a_players_action_meets_no_scope(w, monkeypatch):
    monkeypatch.delattr(Dispatcher, "_serve_in_scope")
    await do(w.ana, "own", "SIT_OUT")
    with refused("INTERNAL"):
        await w.lido.get_table("own")
