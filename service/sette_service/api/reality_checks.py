"""WalletService: a player's reality checks."""

from sette import v1 as pb
from sette_book import names
from sette_service.api import controls
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request
from sette_service.services import Services
from sette_service.store import reality_checks

# Clocks differ a little.
_EARLY_MS = 500


async def choose(
    services: Services, caller: Caller, request: pb.ChooseRealityCheckRequest
) -> pb.ChooseRealityCheckResponse:
    book, command = names.player_book(caller.id), pb.Command(set_reality_check=request.check)
    _, snapshot = await services.books.submit(caller, Request(book, command, request.request_id))
    player = await controls.view_of(services, caller, caller.id, snapshot)
    return pb.ChooseRealityCheckResponse(player=player)


async def acknowledge(
    services: Services, caller: Caller, _: pb.AcknowledgeRealityCheckRequest
) -> pb.AcknowledgeRealityCheckResponse:
    """One that is not due changes nothing, so a late copy cannot put the next off."""
    snapshot = await services.books.load(names.player_book(caller.id))
    player = await controls.view_of(services, caller, caller.id, snapshot)
    check = player.reality_check
    if 0 < check.due_ms <= services.now_ms() + _EARLY_MS:
        began_ms = await reality_checks.began_ms(services.store, caller.id, restart=True)
        check.due_ms = began_ms + check.interval_ms
    return pb.AcknowledgeRealityCheckResponse(player=player)
