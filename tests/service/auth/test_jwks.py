"""Tokens from an identity provider, played by an HTTP server on loopback."""

import asyncio
import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from structlog.testing import CapturingLogger

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_client import Client
from sette_service.auth import jwks, keyfiles, tokens
from sette_service.runtime.settings import CannotStart, Settings
from tests.service.casino import do, events, inside, refused, unique, until


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.url = f"http://127.0.0.1:{self.server_port}/keys"
        self.members, self.signers, self.asked = {}, {}, []
        self.status, self.body = 200, None
        self.answering = threading.Event()
        self.answering.set()

    def publish(self, kid, key=None, algorithm="EdDSA", **more):
        key = key or ed25519.Ed25519PrivateKey.generate()
        member = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
        self.members[kid], self.signers[kid] = member | {"kid": kid, **more}, (key, algorithm)
        return self.token(kid)

    def token(self, kid, key=None, algorithm=None):
        key, usual = self.signers.get(kid) if key is None else (key, None)
        claims = {"sub": "ada", "role": "player", "aud": "sette", "exp": time.time() + 600}
        return jwt.encode(claims, key, algorithm or usual, headers={"kid": kid})

    def stranger(self):
        return self.token(unique(), ed25519.Ed25519PrivateKey.generate(), "EdDSA")

    def handle_error(self, *_):
        """A worker hangs up on an answer that is late or long."""


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server
        provider.asked.append(self.path)
        provider.answering.wait()
        self.send_response(provider.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(
            provider.body or json.dumps({"keys": [*provider.members.values()]}).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(jwks, "LEAST_GAP_S", 0.02)
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def checker(provider, tmp_path):
    keyfiles.create(tmp_path)

    def make(url=provider.url, **more):
        settings = Settings(redis_url="", keys=tmp_path, archive="", token_jwks=url, **more)
        return tokens.authenticator(settings, keyfiles.read_ring(tmp_path))

    return make


async def outcome(authenticator, token):
    try:
        return (await authenticator.caller(token)).subject
    except Refusal as refusal:
        return refusal.name


async def test_each_kind_of_key_works_as_soon_as_it_is_published(provider, checker):
    authenticator = checker()
    for key, algorithm in (
        (None, "EdDSA"),
        (rsa.generate_private_key(65537, 2048), "RS256"),
        (ec.generate_private_key(ec.SECP256R1()), "ES256"),
    ):
        assert await outcome(authenticator, provider.publish(algorithm, key, algorithm)) == "ada"
    asked = len(provider.asked)
    assert await outcome(authenticator, provider.token("RS256")) == "ada"
    assert len(provider.asked) == asked
    assert await outcome(authenticator, provider.stranger()) == "TOKEN_INVALID"


async def test_a_local_key_works_beside_the_provider_and_is_not_needed(provider, checker, tmp_path):
    local = tokens.mint(keyfiles.read_minter(tmp_path), "player", "bo", ttl_s=60)
    assert await outcome(checker(), local) == "bo"
    (tmp_path / keyfiles.TOKEN_PUBLIC).unlink()
    assert await outcome(checker(), local) == "TOKEN_INVALID"
    assert await outcome(checker(), provider.publish("a")) == "ada"


@pytest.mark.parametrize("header", [{}, {"sette": 1}], ids=["as 0.1.0 wrote", "marked"])
async def test_beside_a_provider_the_key_decides_which_claims_are_read(
    provider, checker, tmp_path, header
):
    provider.publish("a")
    authenticator = checker(token_role_claim="roles")
    claims = {"sub": "ada", "aud": "sette", "exp": time.time() + 600}
    claims |= {"role": "operator", "roles": ["player"]}
    theirs = jwt.encode(claims, *provider.signers["a"], headers={"kid": "a", **header})
    ours = jwt.encode(claims, keyfiles.read_minter(tmp_path), "EdDSA", headers=header)
    assert (await authenticator.caller(theirs)).role == pb.ROLE_PLAYER
    assert (await authenticator.caller(ours)).role == pb.ROLE_OPERATOR


async def test_a_withdrawn_key_stops_its_cached_tokens_and_open_streams(
    provider, checker, monkeypatch
):
    monkeypatch.setattr(jwks, "REFRESH_S", 0.02)
    old, kept, authenticator = provider.publish("old"), provider.publish("kept"), checker()
    watcher, other = await authenticator.caller(old), await authenticator.caller(kept)
    member = provider.members.pop("old")

    async def stopped():
        return await outcome(authenticator, old) == "TOKEN_INVALID"

    await until(stopped)
    with pytest.raises(Refusal, match="withdrawn"):
        watcher.check_fresh()
    other.check_fresh()
    provider.members["old"] = member
    assert await outcome(authenticator, old) == "ada"


@pytest.mark.parametrize("fault", ["error", "redirect", "page", "nested", "long", "silence"])
async def test_known_keys_outlast_a_broken_provider(provider, checker, fault, monkeypatch):
    authenticator = checker()
    await authenticator.caller(provider.publish("a"))
    new = provider.publish("b")
    with monkeypatch.context() as patch:
        patch.setattr(provider, "status", {"error": 503, "redirect": 302}.get(fault, 200))
        long = b'{"keys": []}' + b" " * jwks.MAX_SET_BYTES
        patch.setattr(
            provider, "body", {"page": b"<p>", "nested": b"[" * 10**5, "long": long}.get(fault)
        )
        if fault == "silence":
            patch.setattr(jwks, "TIMEOUT_S", 0.1)
            provider.answering.clear()
        assert await outcome(authenticator, new) == "ISSUER_UNAVAILABLE"
        assert await outcome(authenticator, provider.token("a")) == "ada"
    provider.answering.set()
    assert await outcome(authenticator, new) == "ada"
    assert set(provider.asked) == {"/keys"}


async def test_many_unknown_keys_share_a_fetch(provider, checker):
    authenticator = checker()
    await authenticator.caller(provider.publish("a"))
    asked, strangers = len(provider.asked), [provider.stranger() for _ in range(200)]
    found = await asyncio.gather(*(outcome(authenticator, token) for token in strangers))
    assert found.count("TOKEN_INVALID") == jwks.MAX_WAITING
    assert found.count("ISSUER_UNAVAILABLE") == 200 - jwks.MAX_WAITING
    assert len(provider.asked) == asked + 1


@pytest.mark.filterwarnings("ignore:.*bits")
async def test_only_a_sound_public_signing_key_is_used_and_it_sets_the_algorithm(provider, checker):
    secret, key = b"s" * 32, rsa.generate_private_key(65537, 2048)
    shared = {"kty": "oct", "kid": "shared", "k": base64.urlsafe_b64encode(secret).decode()}
    odd = [{"kty": "RSA"}, {"kty": "OKP", "alg": []}, {"kty": "oct", "alg": "none"}, None, 7]
    provider.members |= {"shared": shared, **dict(enumerate(odd))}
    good = provider.publish("rsa", key, "RS256", alg="RS256")
    unusable = [
        provider.token("shared", secret, "HS256"),
        provider.token("rsa", secret, "HS256"),
        provider.token("rsa", key, "PS256"),
        provider.token("rsa", "", "none"),
        provider.publish("sealing", use="enc"),
        provider.publish("weak", rsa.generate_private_key(65537, 1024), "RS256"),
    ]
    authenticator = checker()
    assert await outcome(authenticator, good) == "ada"
    assert {await outcome(authenticator, token) for token in unusable} == {"TOKEN_INVALID"}


@pytest.mark.parametrize("url", ["http://id.invalid/k", "keys.json", "https://", "https://[::1"])
def test_the_key_set_must_be_on_https_or_loopback(url):
    # With no loop running, nothing could be fetched even if the check failed.
    with pytest.raises(CannotStart, match="--token-jwks"):
        jwks.KeySet(url, lambda: None)


async def test_a_worker_starts_while_the_provider_is_down(provider, bare):
    token, provider.status = provider.publish("a"), 503
    async with inside(bare, token_jwks=provider.url) as (casino, _):
        await casino.operator.deposit("ada", 5, "EUR", reference="first")
        async with Client(bare.addresses, token, retry_for_s=0) as ada:
            with refused("ISSUER_UNAVAILABLE", "UNAVAILABLE"):
                await ada.wallet(currency="EUR")
            provider.status = 200
            assert (await ada.wallet(currency="EUR")).balance == 5


async def test_an_expired_token_blocks_neither_payout_nor_cash_out(bare, monkeypatch):
    async with inside(bare) as (casino, _):
        table, players = await casino.seated(limits={"turn_ms": 300})
        await do(players[0], table, "START")
        await do(players[1], table, "BET")
        # Two hours pass, for tokens alone. The players' were good for one.
        operator = casino.client("operator", "back-office", ttl_s=3 * 3600)
        now = time.time
        monkeypatch.setattr(tokens, "time", type("Later", (), {"time": lambda: now() + 7200}))
        for player in players:
            with refused("TOKEN_EXPIRED"):
                await player.get_table(table)
        await operator.close_table(table)
        [hand] = events([update async for update in operator.watch(table, 0)], "hand_settled")
        assert hand.result != pb.RESULT_VOID
        paid = [(await operator.wallet(player.subject, "EUR")).balance for player in players]
        assert hand.winnings != 0
        assert paid == [5000 - hand.winnings, 5000 + hand.winnings]


@pytest.mark.parametrize("in_set", [{}, {"alg": "EdDSA"}, {"alg": "Ed25519"}])
async def test_ed25519_is_accepted_under_either_of_its_names(provider, checker, in_set):
    authenticator = checker()
    assert await outcome(authenticator, provider.publish("a", **in_set)) == "ada"
    assert await outcome(authenticator, provider.token("a", algorithm="Ed25519")) == "ada"


async def test_a_key_of_another_kind_cannot_pass_for_ed25519(provider, checker):
    token = provider.publish("a", ec.generate_private_key(ec.SECP256R1()), "ES256", alg="Ed25519")
    assert await outcome(checker(), token) == "TOKEN_INVALID"


@pytest.mark.parametrize("issuer", [None, "https://id.example.com/"])
async def test_a_key_set_without_an_issuer_is_warned_of(provider, checker, monkeypatch, issuer):
    monkeypatch.setattr(tokens, "log", log := CapturingLogger())
    checker(token_issuer=issuer)
    warned = [call.method_name for call in log.calls if "--token-issuer" in call.args[0]]
    assert warned == ([] if issuer else ["warning"])
