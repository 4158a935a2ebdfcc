"""Tokens, roles, sizes and ids."""

import time

import grpc
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sette import v1 as pb
from sette_client.errors import from_rpc
from sette_service.auth import keyfiles
from tests.service.casino import config, refused, unique


@pytest.fixture
def casino(either_way):
    return either_way


async def raw_refusal(stack, method, payload, authorization):
    """Reason and status of a call made with no help from the client."""
    metadata = [("authorization", authorization)] if authorization else []
    async with grpc.aio.insecure_channel(stack.addresses[0]) as channel:
        with pytest.raises(grpc.aio.AioRpcError) as caught:
            await channel.unary_unary(f"/sette.v1.{method}")(payload, metadata=metadata)
    error = from_rpc(caught.value, None)
    return error.reason, error.code.name


def bearer(stack, key="ours", algorithm="EdDSA", **changes):
    claims = {"sub": "s", "role": "player", "aud": "sette", "exp": time.time() + 60} | changes
    key = keyfiles.read_minter(stack.keys) if key == "ours" else key
    present = {name: value for name, value in claims.items() if value is not None}
    return "Bearer " + jwt.encode(present, key, algorithm)


@pytest.mark.parametrize(
    ("token", "reason"),
    [
        ({"exp": 1}, "TOKEN_EXPIRED"),
        ({"exp": None}, "TOKEN_INVALID"),
        ({"exp": 10**400}, "TOKEN_INVALID"),
        ({"sub": None}, "TOKEN_INVALID"),
        ({"key": None, "algorithm": "none"}, "TOKEN_INVALID"),
        ({"key": "s" * 32, "algorithm": "HS256"}, "TOKEN_INVALID"),
        ({"key": Ed25519PrivateKey.from_private_bytes(bytes(32))}, "TOKEN_INVALID"),
        ({"aud": "another"}, "WRONG_AUDIENCE"),
        ({"role": "service"}, "TOKEN_INVALID"),
        ({"role": ["service"]}, "TOKEN_INVALID"),
        (None, "TOKEN_MISSING"),
        ("Basic abc", "TOKEN_MISSING"),
        ("Bearer abc", "TOKEN_INVALID"),
    ],
)
async def test_a_bad_token_is_refused_by_name(stack, token, reason):
    header = bearer(stack, **token) if isinstance(token, dict) else token
    found = await raw_refusal(stack, "TableService/ListTables", b"", header)
    assert found == (reason, "UNAUTHENTICATED")


async def test_a_token_that_was_accepted_still_expires(casino):
    brief = casino.client("player", unique(), at=0, ttl_s=2)
    table = await casino.table()
    stream = brief.watch(table)
    await anext(stream)
    with refused("TOKEN_EXPIRED"):
        await anext(stream)
    with refused("TOKEN_EXPIRED"):
        await brief.get_table(table)


@pytest.mark.parametrize(
    ("role", "request_"),
    [
        ("player", pb.DepositRequest()),
        ("player", pb.WithdrawRequest()),
        ("player", pb.CreateTableRequest()),
        ("player", pb.CloseTableRequest()),
        ("player", pb.FundHouseRequest()),
        ("auditor", pb.DepositRequest()),
        ("auditor", pb.CloseTableRequest()),
        ("auditor", pb.ActRequest()),
        ("operator", pb.ActRequest()),
        ("operator", pb.SitRequest()),
        ("operator", pb.TopUpRequest()),
    ],
)
async def test_a_role_keeps_to_its_own_calls(casino, role, request_):
    with refused("WRONG_ROLE", "PERMISSION_DENIED"):
        await casino.client(role, unique()).call(request_)


async def test_a_player_cannot_export_or_read_for_another(casino):
    player, other = await casino.player(), await casino.player()
    opaque = (await other.wallet(currency="EUR")).owner_id
    for attempt in (
        player.wallet(other.subject, "EUR"),
        player.statement(currency="EUR", owner_id=opaque),
        player.wallet(currency="EUR", owner_id="house"),
    ):
        with refused("NOT_YOURS", "PERMISSION_DENIED"):
            await attempt
    with refused("WRONG_ROLE"):
        await anext(player.export())


async def test_a_subject_called_house_is_just_a_player(casino):
    wallet = await casino.client("player", "house").wallet(currency="EUR")
    assert wallet.owner_id != "house"


@pytest.mark.parametrize("bad", ["a{1}", "a}", "a:b", "a\n", "a\x00", "\x85", "a\u202e", "x" * 129])
async def test_an_id_that_could_pose_as_a_key_is_refused(casino, bad):
    operator = casino.operator
    for attempt in (
        operator.create_table(config(), bad),
        operator.get_table(bad),
        operator.wallet(currency="EUR", owner_id=bad),
        operator.call(pb.CloseTableRequest(request_id=bad, table_id="t")),
    ):
        with refused("INVALID_ID", "INVALID_ARGUMENT"):
            await attempt


@pytest.mark.parametrize("bad", ["a\n", "a\x00", "\x85", "a\u202e", "x" * 256])
async def test_a_subject_or_reference_has_no_controls_and_a_bounded_length(casino, bad):
    for attempt in (
        casino.operator.deposit(bad, 1, "EUR", reference="r"),
        casino.operator.deposit("s", 1, "EUR", reference=bad),
        casino.client("player", bad).list_tables(),
    ):
        with refused("INVALID_ID", "INVALID_ARGUMENT"):
            await attempt


async def test_any_other_text_is_a_good_id_or_name(casino):
    table, name = unique("mesa são/joão *"), "<b>七</b> '; --"
    await casino.operator.create_table(config(name=name), table)
    player = await casino.player(name=name, bot=True)
    view = (await player.sit(table, 500, "EUR")).table
    assert (view.table_id, view.config.name) == (table, name)
    assert (view.seats[0].name, view.seats[0].bot) == (name, True)


@pytest.mark.parametrize(
    ("name", "shown"), [("n" * 81, "n" * 80), ("\u202bAna", "Ana"), ("\u200b", ""), ("\u3164", "")]
)
async def test_a_players_name_never_keeps_them_from_a_seat(casino, name, shown):
    player = await casino.player(name=name)
    assert (await player.sit(await casino.table(), 500, "EUR")).table.seats[0].name == shown


async def test_oversized_table_names_and_messages_are_refused(casino):
    with refused("INVALID_TEXT", "INVALID_ARGUMENT"):
        await casino.table(name="n" * 81)
    with refused("MESSAGE_TOO_LARGE", "INVALID_ARGUMENT"):
        await casino.table(name="n" * 70_000)


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"\xff\xff\xff", "MALFORMED_REQUEST"),
        (pb.ActRequest(table_id="t"), "INVALID_ID"),
        (pb.ActRequest(request_id="r", table_id="t", action={"kind": 18}), "MALFORMED_REQUEST"),
    ],
    ids=["garbage", "no request id", "no issue time"],
)
async def test_a_malformed_request_is_refused(stack, payload, reason):
    payload = payload if isinstance(payload, bytes) else payload.SerializeToString()
    found = await raw_refusal(stack, "TableService/Act", payload, bearer(stack))
    assert found == (reason, "INVALID_ARGUMENT")


async def test_an_unknown_table_is_not_found(casino):
    player, table = await casino.player(), unique()
    for attempt in (
        player.get_table(table),
        player.sit(table, 500, "EUR"),
        player.act(table, pb.Action(kind=pb.ACTION_KIND_LEAVE)),
        anext(player.watch(table)),
        casino.operator.close_table(table),
    ):
        with refused("UNKNOWN_TABLE", "NOT_FOUND"):
            await attempt
    assert await casino.balance(player) == 5000
