"""Keeps a bot's seat playing."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from random import Random

import grpc

from sette import v1 as pb
from sette_client import bots
from sette_client.client import Client
from sette_client.errors import SetteError

_REFUSALS = (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.INVALID_ARGUMENT)
_PAUSED_RETRY_S = 0.5

_Move = Callable[[], Awaitable[pb.Update]]


async def play(
    client: Client,
    table_id: str,
    rng: Random,
    *,
    rounds: int | None = None,
    after: int | None = None,
) -> int:
    """Play the seat that the caller holds, and give the number of rounds dealt meanwhile.

    It returns when the seat is gone or, still seated, when the table has dealt `rounds` rounds
    since the record `after` (by default, since now). Bots given the same two stop together. A seat
    that falls under a quarter of the stack that it began with is topped up; a broke one leaves.
    """
    dealt = answered = full_stack = 0
    async with aclosing(client.watch(table_id, after)) as updates:
        async for update in updates:
            dealt += rounds_dealt(update)
            if rounds is not None and dealt >= rounds:
                break
            # The stream has yet to catch up with what the table is known to have done.
            if update.sequence < max(update.table.sequence, answered):
                continue
            if not update.HasField("seat"):
                break
            seat = next(seat for seat in update.table.seats if seat.seat == update.seat.seat)
            full_stack = full_stack or max(seat.stack, update.table.config.min_buy_in)
            move = await _refill(client, update.table, seat, full_stack)
            if move is None and (action := bots.choose(update, rng)):
                move = partial(client.act, table_id, action)
            if move is not None:
                answered = await _sequence_after(client, update.table, move)
    return dealt


def rounds_dealt(update: pb.Update) -> int:
    return sum(
        event.HasField("round_ended") and not event.round_ended.void
        for change in update.changes
        for event in change.events
    )


async def _refill(
    client: Client, table: pb.TableView, seat: pb.Seat, full_stack: int
) -> _Move | None:
    config = table.config
    between_rounds = table.phase in (pb.PHASE_WAITING, pb.PHASE_LOTS, pb.PHASE_STARTING)
    if not between_rounds or seat.stack >= max(full_stack // 4, config.min_bet):
        return None
    wallet = await client.wallet(currency=config.currency)
    target = min(max(full_stack, config.min_bet), config.max_buy_in)
    if (amount := min(target - seat.stack, wallet.balance)) > 0:
        return partial(client.top_up, table.table_id, amount, config.currency)
    if seat.stack < config.min_bet:
        return partial(client.act, table.table_id, pb.Action(kind=pb.ACTION_KIND_LEAVE))
    return None


async def _sequence_after(client: Client, table: pb.TableView, move: _Move) -> int:
    """A refusal is a lost race if the table has moved on. Any other but a pause is raised."""
    while True:
        try:
            return (await move()).table.sequence
        except SetteError as error:
            if error.code not in _REFUSALS:
                raise
            # Workers know of a pause before the table does, and a short one may bring no update.
            if paused := error.reason == "PAUSED":
                await asyncio.sleep(_PAUSED_RETRY_S)
            sequence = (await client.get_table(table.table_id)).table.sequence
            if sequence != table.sequence:
                return sequence
            if not paused:
                raise
