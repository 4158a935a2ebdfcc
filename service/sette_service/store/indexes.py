"""What a commit says of a book beside its snapshot, so that it can be found without decrypting."""

import functools
from typing import Literal

import msgspec

from sette import v1 as pb
from sette_book.names import HOUSE, brand_of, owner_of_book
from sette_book.permanent_ids import digest
from sette_engine import books
from sette_engine.snapshot import Snapshot
from sette_game import bank, config
from sette_game.state import HOUSE_SEAT, Table
from sette_ledger.accounts import Accounts
from sette_ledger.wallet import WALLET, Wallet

# Added to the wake time of a table that only waits for a pause to end, which no worker looks at
# while the pause lasts.
PARKED_MS = 10**13
_AT_ONCE_MS = 1

# A table's tags are these, the id of each seated player, and those of the functions below.
IN_LOBBY = "lobby"
PAUSED = "paused"
UNFUNDED = "unfunded"


def wake_ms(snapshot: Snapshot) -> int:
    state, table = snapshot.state, snapshot.table
    if state is None:
        return 0
    if table and table.short_since:
        return _AT_ONCE_MS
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
        return " ".join(_wallet_tags(snapshot.state)) if isinstance(snapshot.state, Wallet) else ""
    found = [seat.player_id for seat in table.seats.values() if seat.player_id != HOUSE]
    if table.accounts.outbox:
        found += _payee_tags(table.accounts)
    if pool := table.config.pool:
        found += _pool_tags(table, pool.pool_id, pool.owner_id)
    elif not table.closing:
        found.append(IN_LOBBY)
    if not (table.round or table.closing):
        if table.paused:
            found.append(PAUSED)
        elif table.config.house_banked and cannot_cover(table):
            found.append(UNFUNDED)
    return " ".join(found)


@functools.lru_cache(maxsize=1_024)
def of_pool(pool_id: str) -> str:
    """An id may hold spaces, and a tag may not."""
    return f"pool:{digest(pool_id).hex()[:16]}"


def seated_in(pool_id: str) -> str:
    """It is followed by the number of each seat that a player has."""
    return f"{of_pool(pool_id)}:seat:"


def with_room_in(pool_id: str) -> str:
    """It is followed by the number of free seats, so that the fullest table comes first."""
    return f"{of_pool(pool_id)}:room:"


def owned_in(pool_id: str, player_id: str) -> str:
    """A solo table, also before its player has sat down."""
    return f"{of_pool(pool_id)}:solo:{player_id}"


def left_by(player_id: str) -> str:
    return f"left:{player_id}"


def paying(player_id: str) -> str:
    """Of a book that has sent the player money, which their wallet may not have yet."""
    return f"paying:{player_id}"


def pending_at(brand: str = "") -> str:
    """Of wallets with calls to one brand's platform, or to any. `since` follows it."""
    return f"pending:{brand}:"


def since(time_ms: int) -> str:
    return f"{time_ms:014}"


def _payee_tags(accounts: Accounts) -> list[str]:
    payees = {owner_of_book(transfer.destination) for transfer in accounts.unresolved()}
    return [paying(payee) for payee in sorted(payees) if brand_of(payee)]


def _wallet_tags(wallet: Wallet) -> list[str]:
    found = _payee_tags(wallet.accounts) if wallet.owner_id == HOUSE else []
    if wallet.platform and (calls := wallet.dealings.calls):
        oldest = since(min(call.since_ms for call in calls))
        found += (pending_at(brand) + oldest for brand in ("", brand_of(wallet.owner_id)))
    return found


def _pool_tags(table: Table, pool_id: str, owner_id: str) -> list[str]:
    if table.closing:
        return []
    seated = seated_in(pool_id)
    found = [f"{seated}{n}" for n, seat in table.seats.items() if seat.player_id != HOUSE]
    if owner_id:
        found.append(owned_in(pool_id, owner_id))
    elif (free := table.config.seats - len(table.seats)) and not table.paused:
        found.append(f"{with_room_in(pool_id)}{free:02}")
    return [of_pool(pool_id), *found, *map(left_by, table.departed)]


def summary(snapshot: Snapshot) -> bytes:
    """What a lobby shows of a table. It is stored unsealed, so it holds no name."""
    if (table := snapshot.table) is None:
        return b""
    return pb.TableSummary(
        table_id=table.table_id,
        config=config.to_message(table.config),
        taken_count=len(table.seats),
        bot_count=sum(label.bot for label in snapshot.labels.values()),
        paused=table.held and not table.closing,
        closing=table.closing,
    ).SerializeToString()


def cannot_cover(table: Table) -> bool:
    """The minimum bet of everyone who is seated, or of the first to come."""
    one_bet = table.config.rules.top_multiple * table.config.min_bet
    return table.stack(HOUSE_SEAT) < max(bank.funds_needed(table, HOUSE_SEAT), one_bet)


def is_retirable(snapshot: Snapshot) -> bool:
    """Whether it holds no money and waits for nothing. A player's book stays, as bets read it."""
    state = snapshot.state
    if isinstance(state, Wallet):
        return not (
            state.accounts[WALLET] or state.accounts.outbox or state.frozen or state.platform
        )
    return isinstance(state, Table) and state.phase == pb.PHASE_CLOSED and not state.accounts.outbox
