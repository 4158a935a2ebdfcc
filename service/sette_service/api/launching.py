"""What a platform asks of us: a game's address, the list of games, and a sitting's rounds."""

import asyncio
import functools
import secrets
import time
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Launch
from sette_game.config import Config
from sette_game.pool import Pool
from sette_ledger.money import check_currency
from sette_service.api import pools
from sette_service.archive import sittings
from sette_service.auth import launch_tokens
from sette_service.auth.launch_tokens import Launched, View
from sette_service.services import Services

MAX_TOKEN_CHARACTERS = 4_096
MAX_URL_CHARACTERS = 2_048
MAX_GAMES = 1_000
_MAX_LANG_CHARACTERS = 35
_POOLS_PER_READ = 250
# A transaction reaches the archive about this long after its time has come.
_ARCHIVING_S = 2.0
_MAX_WAIT_S = 8.0


# Other fields are ignored, as platforms send many of their own.
class GameUrl(msgspec.Struct):
    user: str | int
    token: str
    currency: str
    game_code: str
    lang: str | None = None
    lobby_url: str | None = None
    deposit_url: str | None = None


class GameRound(msgspec.Struct):
    round: str | None = None
    user: str | int | None = None
    transaction_uuid: str | None = None


class GameList(msgspec.Struct):
    pass


async def game_url(services: Services, brand: str, page: str, asked: GameUrl) -> dict[str, str]:
    user = names.check_foreign_id("user", str(asked.user))
    currency = check_currency(asked.currency)
    if not 0 < len(asked.token) <= MAX_TOKEN_CHARACTERS:
        raise _malformed(f"token must have 1 to {MAX_TOKEN_CHARACTERS} characters")
    options = {
        "lang": names.check_text("lang", asked.lang or "", _MAX_LANG_CHARACTERS),
        "lobby_url": _check_url("lobby_url", asked.lobby_url),
        "deposit_url": _check_url("deposit_url", asked.deposit_url),
    }
    kind, config = await _game(services, brand, asked.game_code)
    if config.currency != currency:
        raise Refusal(pb.REASON_WRONG_CURRENCY, f"this game is played in {config.currency}")
    player_id, now_s = services.id_of(user, brand), int(time.time())
    launch = Launch(user, asked.token, asked.game_code)
    wallet, launched = (
        names.wallet_book(player_id, currency),
        Launched(now_s, currency, secrets.token_hex(8)),
    )
    await services.platforms.launches.keep(wallet, launched.launch_id, launch)
    services.people.remember(player_id, user, again=True)
    expires_s = now_s + services.settings.launch_ttl_s
    token = launch_tokens.mint(services.keys, brand, user, expires_s, launched)
    return _url(page, token=token, **{kind: asked.game_code}, currency=currency, **options)


async def game_list(services: Services, brand: str, _: str, __: GameList) -> list[dict[str, Any]]:
    found, after = list[Pool](), ""
    while len(found) < MAX_GAMES:
        some, after = await pools.page(services, after, _POOLS_PER_READ)
        found += (pool for pool in some if pool.config.is_open_to(brand))
        if not after:
            break
    return [
        {"game_code": pool.pool_id, "name": pool.config.name, "currency": pool.config.currency}
        for pool in found[:MAX_GAMES]
    ]


async def game_round(services: Services, brand: str, page: str, asked: GameRound) -> dict[str, str]:
    if not (asked.transaction_uuid or (asked.round and asked.user is not None)):
        raise _malformed("give round and user, or transaction_uuid")
    sought = names.check_id("the transaction", asked.transaction_uuid or asked.round or "")
    found = await _sitting(services, sought.lower())
    player_id = names.owner_and_currency_of(found.wallet)[0] if found else ""
    is_theirs = asked.user is None or player_id == services.id_of(str(asked.user), brand)
    person = (await services.people.lookup([player_id])).get(player_id)
    if not (found and person and is_theirs and names.brand_of(player_id) == brand):
        raise Refusal(pb.REASON_UNKNOWN_PAYMENT, "this brand has no such round or transaction")
    view = View(found.table_id, found.from_ms, found.closed_ms and found.closed_ms + 1)
    expires_s = int(time.time()) + launch_tokens.VIEW_TTL_S
    return _url(
        page, token=launch_tokens.mint(services.keys, brand, person.subject, expires_s, view)
    )


async def _game(services: Services, brand: str, game_code: str) -> tuple[str, Config]:
    """A pool, or else a table that belongs to none."""
    names.check_id("game_code", game_code)
    pool = (await services.books.load(names.pool_book(game_code))).state
    if isinstance(pool, Pool) and pool.config.is_open_to(brand) and not pool.closed:
        return "pool", pool.config
    table = (await services.books.load(names.table_book(game_code))).table
    if table and table.config.is_open_to(brand) and not (table.closing or table.config.pool):
        return "table", table.config
    raise Refusal(pb.REASON_UNKNOWN_POOL, f"this brand has no open game {game_code!a}")


async def _sitting(services: Services, transaction_id: str) -> sittings.Found | None:
    """One that has only just begun is waited for."""
    wait_s = min(services.settings.archive_after_s + _ARCHIVING_S, _MAX_WAIT_S)
    until_s = time.monotonic() + wait_s
    find = functools.partial(sittings.find, transaction_id=transaction_id)
    while True:
        if (found := await services.archive.read(find)) or time.monotonic() > until_s:
            return found
        await asyncio.sleep(wait_s / 16)


def _check_url(field: str, url: str | None) -> str:
    if not url:
        return ""
    try:
        parts = urlsplit(names.check_text(field, url, MAX_URL_CHARACTERS))
    except ValueError:
        parts = None
    if not (parts and parts.scheme in ("http", "https") and parts.hostname):
        raise _malformed(f"{field} must be an http or https address")
    return url


def _url(page: str, **fields: str) -> dict[str, str]:
    """In the fragment, which reaches no server and no log."""
    return {"url": f"{page}#{urlencode({name: each for name, each in fields.items() if each})}"}


def _malformed(detail: str) -> Refusal:
    return Refusal(pb.REASON_MALFORMED_REQUEST, detail)
