"""What a commit says of a book beside its snapshot, so that it can be found without decrypting."""

from typing import Literal

import msgspec

from sette import v1 as pb
from sette_book.names import HOUSE
from sette_engine import books
from sette_engine.snapshot import Snapshot
from sette_game import bank
from sette_game.state import HOUSE_SEAT, Table
from sette_ledger.wallet import WALLET, Wallet

# Added to the wake time of a table that only waits for a pause to end, which no worker looks at
# while the pause lasts.
PARKED_MS = 10**13

# A table's tags are these, and the id of each seated player.
PAUSED = "paused"
UNFUNDED = "unfunded"


def wake_ms(snapshot: Snapshot) -> int:
    state, table = snapshot.state, snapshot.table
    if state is None:
        return 0
    if table and table.ask_ms:
        own_ms = books.wake_ms(msgspec.structs.replace(table, ask_ms=0))
        return own_ms or ((ask_ms := books.wake_ms(table)) and PARKED_MS + ask_ms)
    return books.wake_ms(state)


def listing(snapshot: Snapshot) -> Literal["", "list", "unlist"]:
    if (table := snapshot.table) is None:
        return ""
    return "unlist" if table.closing else "list" if snapshot.sequence == 1 else ""


def tags(snapshot: Snapshot) -> str:
    table = snapshot.table
    if table is None:
        return ""
    found = [seat.player_id for seat in table.seats.values() if seat.player_id != HOUSE]
    if not (table.round or table.closing):
        if table.paused:
            found.append(PAUSED)
        elif table.config.house_banked and _cannot_cover(table):
            found.append(UNFUNDED)
    return " ".join(found)


def _cannot_cover(table: Table) -> bool:
    """The minimum bet of everyone who is seated, or of the first to come."""
    one_bet = table.config.rules.top_multiple * table.config.min_bet
    return table.stack(HOUSE_SEAT) < max(bank.funds_needed(table, HOUSE_SEAT), one_bet)


def is_retirable(snapshot: Snapshot) -> bool:
    """Whether it holds no money and waits for nothing. A player's book stays, as bets read it."""
    state = snapshot.state
    if isinstance(state, Wallet):
        return not (state.accounts[WALLET] or state.accounts.outbox or state.frozen)
    return isinstance(state, Table) and state.phase == pb.PHASE_CLOSED and not state.accounts.outbox
