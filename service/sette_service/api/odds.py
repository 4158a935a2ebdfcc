"""TableService: a game's return to player."""

from sette import v1 as pb
from sette_game.pool import unknown_pool
from sette_service.api import scopes
from sette_service.auth.tokens import Caller
from sette_service.services import Services
from sette_service.watch import updates


async def get_odds(
    services: Services, caller: Caller, request: pb.GetOddsRequest
) -> pb.GetOddsResponse:
    if request.HasField("pool_id"):
        config = (await services.pools.load(request.pool_id)).config
        if not scopes.lists(caller, config.brands):
            raise unknown_pool(request.pool_id)
    else:
        book = updates.book_of(request.table_id)
        config = updates.table_for(caller, book, await services.books.load(book)).config
    edge = await services.house_edge.edge(config, services.tasks)
    return pb.GetOddsResponse(
        return_percent=100 + edge.gain_percent, ceiling_percent=100 + edge.ceiling_percent
    )
