"""Taking a table across records that the archive lost, to the state in which they left it."""

from collections import Counter

from sette import v1 as pb
from sette_book import names
from sette_game import bank, changes, config, draws, flow, seating, stakes
from sette_game.draws import TableStep
from sette_game.state import HOUSE_SEAT, RAKE, Table, pending_of, stack_of
from sette_ledger import gap
from sette_ledger.accounts import Accounts


def bridge(earlier: Table | None, later: Table, step: TableStep) -> Table:
    """`later` is restored from the command, and is given the book's own accounts."""
    order = step.record.command.bridge_gap
    balances = gap.balances_in(order, {RAKE, *map(stack_of, later.seats)})
    _check(earlier, later, order)
    gains = Counter[str]()
    for account, owner_id in _owners(later):
        gains[owner_id] += balances.get(account, 0)
    if earlier is None:
        step.emit(table_created=config.to_message(later.config))
    else:
        _end_draw(earlier, step)
        for account, owner_id in _owners(earlier):
            gains[owner_id] -= earlier.accounts[account]
            # All of it, as the seat may have changed hands.
            gap.set_balance(earlier.accounts, step, account, 0)
    later.accounts = accounts = earlier.accounts if earlier else Accounts(later.config.currency)
    later.closing, later.commitment, later.deadline_ms = order.closing, b"", 0
    was_closed = earlier is not None and earlier.phase == pb.PHASE_CLOSED
    later.phase = pb.PHASE_CLOSED if was_closed else pb.PHASE_WAITING
    # A top-up for the old shortage may be among what was lost.
    later.short_since = 0
    gap.announce(step, _describe(earlier), _describe(later), gains)
    if earlier and later.config != earlier.config:
        changes.announce(step, later.config)
    for account, amount in sorted(balances.items()):
        gap.set_balance(accounts, step, account, amount)
    gap.supply_stages(accounts, step, _goes_home)
    step.draw_changed = True
    if not later.closing:
        draws.begin_draw(later, step)
    for number, seat in sorted(later.seats.items()):
        if number in order.leaving or number in order.removed:
            cause = pb.LEAVE_CAUSE_ASKED if number in order.leaving else pb.LEAVE_CAUSE_REMOVED
            seating.cash_out(later, step, seat, cause)
    return later


def holdings(table: Table) -> list[pb.Balance]:
    """What a gap must leave at the table: stacks with their open stakes back, and the rake."""
    held = Counter({RAKE: table.accounts[RAKE]})
    for number in table.seats:
        held[stack_of(number)] = table.stack(number) + table.accounts[pending_of(number)]
    for hand in table.round.open_hands if table.round else ():
        held[stack_of(hand.seat)] += hand.stake
        held[stack_of(table.live.banker)] += hand.stake * table.config.rules.top_multiple
    return [pb.Balance(account=name, amount=amount) for name, amount in sorted((+held).items())]


def _end_draw(table: Table, step: TableStep) -> None:
    """Even a seed that is known proves nothing here, since cuts and moves are lost."""
    if table.round:
        for hand in table.round.open_hands:
            stakes.pay(table, step, hand, pb.RESULT_VOID, 0)
        flow.announce_end(table, step, void=True)
    bank.end_offer(table, step, pb.OFFER_END_LAPSED)
    if table.commitment:
        step.emit(draw_abandoned=pb.DrawAbandoned(draw=table.draw))


def _check(earlier: Table | None, later: Table, order: pb.BridgeGap) -> None:
    """Only what play could have come to."""
    seats, settings = later.seats, later.config
    is_same = not earlier or config.fixed_part(settings) == config.fixed_part(earlier.config)
    if not is_same or (earlier and later.draw < earlier.draw):
        raise gap.malformed("it changes the table's settings, or goes back to an earlier draw")
    if earlier and earlier.closing and not order.closing:
        raise gap.malformed("it opens a closed table")
    if earlier and earlier.phase == pb.PHASE_CLOSED and (seats or order.state.balances):
        raise gap.malformed("it brings seats or money to a closed table")
    is_once_each = len({seat.player_id for seat in seats.values()}) == len(order.state.table.seats)
    are_there = {*order.leaving, *order.removed, *{later.banker} - {None}} <= seats.keys()
    if not (is_once_each and are_there and all(0 <= n < settings.seats for n in seats)):
        raise gap.malformed("the table cannot have these seats")
    owner_id = settings.pool.owner_id if settings.pool else ""
    if owner_id and any(seat.player_id not in (owner_id, names.HOUSE) for seat in seats.values()):
        raise gap.malformed("only its owner sits at a solo table")
    house = [number for number, seat in seats.items() if seat.is_house]
    wanted = [HOUSE_SEAT] if settings.house_banked else []
    if (seats or not order.closing) and (house != wanted or (house and later.banker != HOUSE_SEAT)):
        raise gap.malformed("the house has its seat and the bank at its own tables, and only there")


def _owners(table: Table) -> list[tuple[str, str]]:
    """The accounts that can hold money between rounds, with whose it is."""
    seats = sorted(table.seats.items())
    owned = [(of(n), seat.player_id) for n, seat in seats for of in (pending_of, stack_of)]
    return [*owned, (RAKE, names.OPERATOR)]


def _goes_home(transfer: pb.Transfer) -> bool:
    is_rake = transfer.kind == pb.TRANSFER_KIND_RAKE and transfer.owner_id == names.OPERATOR
    home = names.wallet_book(transfer.owner_id, transfer.currency)
    return transfer.destination == home and (is_rake or transfer.kind == pb.TRANSFER_KIND_CASH_OUT)


def _describe(table: Table | None) -> str:
    if table is None:
        return "unknown"
    state = ", closed" if table.closing else ", paused" if table.paused else ""
    return f"draw {table.draw}, {len(table.seats)} seated{state}"
