"""Giving a table or a pool new settings, past the guard against games that lose the house money."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_engine.snapshot import Snapshot
from sette_game.config import Config
from sette_service.auth.tokens import Caller
from sette_service.commit.requests import Request, Result
from sette_service.services import Services

_WARNING_S = 3.0


class Asking(Protocol):
    allow_player_edge: bool


async def submit(
    services: Services,
    caller: Caller,
    request: Asking,
    asked: Request,
    outcome: Callable[[Snapshot], Config],
) -> tuple[Result, list[str]]:
    """`outcome` gives the settings that the command would lead to. Warnings come back too."""
    is_new = not asked.command.HasField("change")
    before = Snapshot() if is_new else await services.books.load(asked.book)
    warnings: list[str] = []
    if judged := _settings(outcome, before):
        for brand in judged.brands if is_new else ():
            services.check_brand(brand)
        allowed = request.allow_player_edge
        if allowed and judged.house_banked:
            # First, so that no crash leaves such a game without its record.
            await _record_override(services, caller, request, asked, is_new=is_new)
        try:
            # With the override, the odds are only for a warning, which is not worth a long wait.
            async with asyncio.timeout(_WARNING_S if allowed else None):
                asked.prior_refusal, warnings = await services.house_edge.judge(
                    judged, services.tasks, allow_player_edge=allowed
                )
        except (Refusal, OSError):
            if not allowed:
                raise
            warnings = ["the game's return to its players could not be worked out in time"]
    # Two changes that are each harmless must not add up to one that was never judged.
    asked.still_holds = lambda now: _settings(outcome, now) in (judged, None)
    return await services.books.submit(caller, asked), warnings


def _settings(outcome: Callable[[Snapshot], Config], before: Snapshot) -> Config | None:
    """None if the book will refuse the command anyway."""
    try:
        return outcome(before)
    except Refusal:
        return None


async def _record_override(
    services: Services, caller: Caller, request: Asking, asked: Request, *, is_new: bool
) -> None:
    verb = "open" if is_new else "change"
    override = pb.Controlled(
        what="allow_player_edge",
        reason=f"asked for in {type(request).__name__.removesuffix('Request')}",
        before=f"{asked.book} may {verb} only if the house has the edge",
        after=f"{asked.book} may {verb} whoever has the edge",
    )
    note = Request(names.LOG, pb.Command(note=override), asked.request_id)
    await services.books.submit(caller, note)
