"""Claims as identity providers really write them."""

import shutil
import time

import jwt
import pytest

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_client import Client
from sette_service.auth import keyfiles, tokens
from sette_service.runtime.settings import CannotStart, Settings
from tests.service.casino import inside, unique

URL = "https://casino.example.com/claims"


def signed(keys, **claims):
    usual = {"sub": "ada", "aud": "sette", "exp": time.time() + 600}
    return jwt.encode(usual | claims, keyfiles.read_minter(keys), "EdDSA")


@pytest.fixture
def read(tmp_path):
    keyfiles.create(tmp_path)

    async def caller(token, **flags):
        settings = Settings(redis_url="", keys=tmp_path, archive="", **flags)
        checker = tokens.authenticator(settings, keyfiles.read_ring(tmp_path))
        return await checker.caller(token if isinstance(token, str) else signed(tmp_path, **token))

    return caller


async def test_an_issuers_clock_may_run_fast_but_no_token_outlives_its_expiry(read):
    now = time.time()
    for ahead_s in (2, 55):
        assert await read({"role": "player", "nbf": now + ahead_s, "iat": now + ahead_s})
    with pytest.raises(Refusal, match="not yet valid"):
        await read({"role": "player", "nbf": now + 600})
    with pytest.raises(Refusal, match="TOKEN_EXPIRED"):
        await read({"role": "player", "exp": now - 1})


async def test_a_claim_that_is_not_used_may_have_any_form(read):
    assert await read({"role": "player", "jti": 7, "iat": "today"})


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("role", {"role": ["offline_access", {"a": 1}, None, "player"]}),
        (" roles ", {"roles": ["player"], "role": "operator"}),
        ("cognito:groups", {"cognito:groups": ["player"]}),
        ("realm_access.roles", {"realm_access": {"roles": ["player"]}}),
        ("access.my.app.roles", {"access": {"my": {}, "my.app": {"roles": "player"}}}),
        (URL, {URL: ["player"]}),
        (f"{URL}.roles", {URL: {"roles": ["player"]}}),
        ("a.b", {"a.b": "player", "a": {"b": "operator"}}),
    ],
)
async def test_the_role_is_read_from_the_claim_that_is_named(read, claim, claims):
    assert (await read(claims, token_role_claim=claim)).role == pb.ROLE_PLAYER


@pytest.mark.parametrize(
    ("listed", "role"),
    [
        (["player", "auditor"], pb.ROLE_AUDITOR),
        (["player", "operator"], pb.ROLE_OPERATOR),
        (["auditor", "operator", "player"], pb.ROLE_OPERATOR),
    ],
)
async def test_of_several_roles_the_widest_counts_in_any_order(read, listed, role):
    for roles in (listed, listed[::-1]):
        assert (await read({"role": roles})).role == role


@pytest.mark.parametrize(
    "claims",
    [
        {"role": "operator"},
        {"app": "roles"},
        {"app": ["roles"]},
        {"app": {"roles": []}},
        {"app": {"roles": "cooperator"}},
        {"app": {"roles": {"operator": False}}},
        {"app": {"roles": [["operator"], "service"]}},
    ],
)
async def test_a_token_without_one_of_our_roles_there_is_told_where_it_was_sought(read, claims):
    with pytest.raises(Refusal, match=r"TOKEN_INVALID.*'app\.roles'"):
        await read(claims, token_role_claim="app.roles")


async def test_a_worker_needs_a_role_claim(read):
    with pytest.raises(CannotStart, match="--token-role-claim"):
        await read({}, token_role_claim=" ")


@pytest.mark.parametrize(
    ("claim", "shown"),
    [("nickname", "Ace"), (f"{URL}.alias", "King"), ("absent", ""), ("", ""), ("age", "")],
)
async def test_only_the_name_claim_that_is_named_is_shown(read, claim, shown):
    claims = {"name": "ada@example.com", "nickname": "Ace", URL: {"alias": "King"}, "age": 36}
    caller = await read({"role": "player", "": "x", **claims}, token_name_claim=claim)
    assert caller.label.name == shown


async def test_the_commands_own_tokens_work_whichever_claims_are_named(read, tmp_path):
    own = tokens.mint(keyfiles.read_minter(tmp_path), "auditor", "bo", ttl_s=60, name="Bo")
    caller = await read(own, token_role_claim="roles", token_name_claim="nickname")
    assert (caller.role, caller.label.name) == (pb.ROLE_AUDITOR, "Bo")
    assert (await read(own, token_name_claim="")).label.name == ""


async def test_a_providers_token_plays_under_the_claims_that_are_named(bare):
    flags = {"token_role_claim": "realm_access.roles", "token_name_claim": f"{URL}/alias"}
    async with inside(bare, **flags) as (casino, _):
        subject, table = unique("f:realm:ana"), await casino.table()
        await casino.operator.deposit(subject, 500, "EUR", reference="r")
        claims = {"realm_access": {"roles": ["uma", "player"]}, f"{URL}/alias": "Ace"}
        token = signed(bare.keys, sub=subject, name="Ana Real", **claims)
        async with Client(bare.addresses, token) as player:
            assert (await player.sit(table, 500, "EUR")).table.seats[0].name == "Ace"


async def test_only_our_own_key_can_say_that_a_token_is_the_commands(read, tmp_path):
    keyfiles.create(provider := tmp_path / "provider")
    flags = {"token_role_claim": "roles", "token_key": provider / keyfiles.TOKEN_PUBLIC}
    claims = {"sub": "ada", "aud": "sette", "exp": time.time() + 600}
    claims |= {"role": "operator", "roles": ["player"]}
    token = jwt.encode(claims, keyfiles.read_minter(provider), "EdDSA", headers={"sette": 1})
    assert (await read(token, **flags)).role == pb.ROLE_PLAYER
    flags["token_key"] = shutil.copy(tmp_path / keyfiles.TOKEN_PUBLIC, tmp_path / "copy.pub")
    own = tokens.mint(keyfiles.read_minter(tmp_path), "auditor", "bo", ttl_s=60)
    assert (await read(own, **flags)).role == pb.ROLE_AUDITOR
