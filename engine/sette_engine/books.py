"""The kinds of book, and `decide`, which play and replay both run."""

from typing import TypeAlias

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_engine import versions
from sette_game import pool, table, timeouts
from sette_game.draws import Draw, TableStep
from sette_game.pool import Pool
from sette_game.state import Table
from sette_ledger import operator_log, standing, transfers, wallet
from sette_ledger.operator_log import Log
from sette_ledger.standing import Player
from sette_ledger.wallet import Wallet

State: TypeAlias = Table | Wallet | Player | Pool | Log


def decide(state: State | None, record: pb.Record, draw: Draw) -> State:
    """Fill in the events, entries and carried state of a record that has only its inputs.

    `state` is changed in place, also by a refusal, so it must be the caller's own copy.
    """
    defaults = versions.table_defaults(record.rules_version or versions.FIRST)
    step: Step
    if names.is_table(record.book) and (state is None or isinstance(state, Table)):
        step = TableStep(record, draw, defaults)
        state = table.decide(state, step)
    elif names.is_wallet(record.book) and isinstance(state, Wallet | None):
        step = Step(record)
        counts = versions.counts_cash_outs(record.rules_version)
        state = wallet.decide(state, step, counts_cash_outs=counts)
    elif names.is_player(record.book) and isinstance(state, Player | None):
        step = Step(record)
        state = standing.decide(state, step)
    elif names.is_pool(record.book) and isinstance(state, Pool | None):
        step = Step(record)
        state = pool.decide(state, step, defaults)
    elif record.book == names.LOG and isinstance(state, Log | None):
        step = Step(record)
        state = operator_log.decide(state, step)
    else:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, f"{record.book!a} is no kind of book")
    if not step.transfers:
        record.ClearField("nonce")
    return state


def restore(book: str, carried: pb.Carried) -> State:
    if names.is_table(book):
        return table.restore(book, carried)
    if names.is_player(book):
        return standing.restore(carried)
    if names.is_pool(book):
        return pool.restore(carried)
    return operator_log.restore(carried) if book == names.LOG else wallet.restore(book, carried)


def order_to_reach(state: State) -> pb.BridgeGap:
    """The command that takes a book to this state across a gap. It holds no secret."""
    if isinstance(state, Table):
        return table.order_to_reach(state)
    if isinstance(state, Wallet):
        return wallet.order_to_reach(state)
    if isinstance(state, Pool):
        return pb.BridgeGap(state=pb.Carried(pool=state.message()))
    if isinstance(state, Player):
        return pb.BridgeGap(state=pb.Carried(standing=pb.Standing.FromString(state.standing)))
    return pb.BridgeGap(state=pb.Carried(log=operator_log.carry(state)))


def wake_ms(state: State) -> int:
    """When the book next needs a worker although nobody calls; zero if never."""
    if isinstance(state, Pool):
        return pool.due_ms(state)
    relay_ms = transfers.relay_due_ms(state.accounts)
    if isinstance(state, Table):
        own_ms = timeouts.due_ms(state)
    else:
        own_ms = wallet.wake_ms(state) if isinstance(state, Wallet) else 0
    return min(relay_ms, own_ms) if relay_ms and own_ms else relay_ms or own_ms
