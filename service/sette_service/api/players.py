"""AuditService and OperatorService: finding a player, and erasing one."""

import functools
import hashlib

import sqlalchemy as sql

from sette import v1 as pb
from sette_book import control, names
from sette_book.refusal import Refusal
from sette_service.api import controls, paging, scopes
from sette_service.archive import people, player_search
from sette_service.auth.tokens import Caller
from sette_service.services import Services
from sette_service.store.side_records import Person


async def find_players(
    services: Services, _caller: Caller, request: pb.FindPlayersRequest
) -> pb.FindPlayersResponse:
    size, query = paging.size(request.page_size), request.query.strip()
    # A brand that has left the file still has its players.
    brand = request.brand and names.check_brand(request.brand)
    if len(query) > names.MAX_FOREIGN_ID_CHARACTERS:
        detail = f"query may have {names.MAX_FOREIGN_ID_CHARACTERS} characters, not {len(query)}"
        raise Refusal(pb.REASON_INVALID_TEXT, detail)
    start = player_search.fold(query) if query else player_search.EVERYONE
    listing = "players-" + hashlib.sha256(f"{brand} {start}".encode()).hexdigest()[:8]
    after = _place_in(listing, request.page_token)
    is_reached = names.is_opaque_id(start) and brand in ("", names.brand_of(start))
    if is_reached and not after and await _is_player(services, start):
        return pb.FindPlayersResponse(people=[await person_of(services, start)])
    if not start:
        return pb.FindPlayersResponse()

    async def read(place: str, most: int) -> dict[str, pb.Person | None]:
        key = start[: player_search.MAX_KEY_CHARACTERS]
        return await services.archive.read(functools.partial(_matches, key, brand, place, most))

    found, after = await paging.filled(read, after, size, lambda _: True)
    token = after and paging.token(listing, after)
    return pb.FindPlayersResponse(people=found, next_page_token=token)


async def erase_player(
    services: Services, caller: Caller, request: pb.ErasePlayerRequest
) -> pb.ErasePlayerResponse:
    player_id = controls.player_id_of(services, caller, request.player)
    reason, person = control.check_reason(request.reason), await person_of(services, player_id)
    if player_id == caller.id:
        raise Refusal(pb.REASON_WRONG_ROLE, "an erasure is recorded under someone else's subject")
    await check_known(services, caller, person)
    mention = player_search.mention_of(request.player.player, person.subject, person.name)
    if mention.search(player_search.fold(reason)):
        detail = "the reason is kept for ever, and must not hold the player's subject or name"
        raise Refusal(pb.REASON_INVALID_TEXT, detail)
    warnings = await services.erasure.erase(caller, request.request_id, player_id, reason)
    return pb.ErasePlayerResponse(player_id=player_id, warnings=warnings)


async def person_of(services: Services, player_id: str) -> pb.Person:
    """With only the id and the brand, if no more is known."""
    known = await services.people.lookup([player_id])
    return _message(player_id, known.get(player_id, Person("")))


async def check_known(services: Services, caller: Caller, person: pb.Person) -> None:
    """Staff have data too, but only staff of all brands may deal with it."""
    if (person.subject and not scopes.limit_of(caller)) or await _is_player(services, person.id):
        return
    detail = "no such player has been seen; check the spelling, the letter case and the brand"
    raise Refusal(pb.REASON_UNKNOWN_PLAYER, detail)


async def _is_player(services: Services, player_id: str) -> bool:
    # Redis first, as the record of an erasure may not have reached the archive yet.
    has_book = await services.store.sequence(names.player_book(player_id))
    return bool(has_book) or await services.people.is_player(player_id)


def _matches(
    start: str, brand: str, place: str, most: int, db: sql.Connection
) -> dict[str, pb.Person | None]:
    """By place, which is an id and a key. A player counts at the first of their keys to match."""
    last_id, _, last_key = place.partition(" ")
    found = player_search.matches(db, start, brand, (last_key, last_id), most)
    known = people.select(db, [id_ for _, id_ in found])
    firsts = {
        id_: min((k for k in player_search.keys_of(person) if k.startswith(start)), default="")
        for id_, person in known.items()
    }
    return {
        f"{id_} {key}": _message(id_, known[id_]) if firsts.get(id_) == key else None
        for key, id_ in found
    }


def _place_in(listing: str, page_token: str) -> str:
    place = paging.last_name(listing, page_token)
    if not place.isprintable():
        raise Refusal(pb.REASON_INVALID_PAGE_TOKEN, "the page token is not from this list")
    return place


def _message(opaque_id: str, person: Person) -> pb.Person:
    brand = names.named_brand_of(opaque_id)
    return pb.Person(id=opaque_id, subject=person.subject, name=person.name, brand=brand)
