"""Taking up a table whose latest records may have been lost."""

from sette import v1 as pb
from sette_book import control, names
from sette_book.refusal import Refusal
from sette_game import bank, config, draws, flow, seating, stakes
from sette_game.draws import TableStep
from sette_game.state import RAKE, Sitting, Table, stack_of
from sette_ledger import transfers
from sette_ledger.accounts import Accounts

# Before an owner's id: their money at a table where they have no seat. It leaves in one record.
UNSEATED = "unseated/"


def stand_in(step: TableStep, order: pb.Recover) -> Table:
    """A closed table in place of one that is known only by its transfers."""
    known = sorted((*order.debits, *order.answers), key=lambda outcome: outcome.refusal)
    table_id = names.table_id_of(step.record.book)
    asked = pb.TableConfig(currency=known[0].transfer.currency, min_bet=1, max_bet=1)
    settled = config.from_message(table_id, asked)
    step.emit(table_created=config.to_message(settled))
    return Table(table_id, settled, Accounts(settled.currency), closing=True)


def recover(table: Table, step: TableStep, order: pb.Recover) -> None:
    """The pending draw ends even if its seed is known, as its cards may have been shown."""
    step.require(pb.ROLE_SERVICE)
    before = f"draw {table.draw} pending" if table.commitment else "no draw pending"
    control.record(step, "recover_table", transfers.RECOVERY_REASON, before, "recovered")
    if table.round:
        for hand in table.round.open_hands:
            stakes.pay(table, step, hand, pb.RESULT_VOID, 0)
        flow.announce_end(table, step, void=True)
    table.round, table.shown, table.deadline_ms = None, [], 0
    bank.end_offer(table, step, pb.OFFER_END_LAPSED)
    if table.commitment:
        draws.end_draw(table, step, abandon=not step.draw.seed)
    step.draw_changed = True
    for number in sorted(table.seats):
        seating.release_top_up(table, step, number)
    # Before anyone is cashed out, or a cash-out that was already paid would be paid again.
    _repair(table, step, order)
    for _, seat in sorted(table.seats.items()):
        if seat.is_going:
            seating.see_off(table, step, seat)
    # A top-up for the old shortage may have been refused, or lost.
    table.short_since = 0


def _repair(table: Table, step: TableStep, order: pb.Recover) -> None:
    accounts = table.accounts
    for outcome in order.answers:
        if outcome.refusal:
            step.emit(transfer_received=outcome)
        else:
            transfers.accept(accounts, step, _account_of(table, outcome.transfer), outcome.transfer)
    for outcome in order.debits:
        transfer = outcome.transfer
        if transfer.destination != names.wallet_book(transfer.owner_id, accounts.currency):
            raise Refusal(pb.REASON_NOT_YOURS, "a table pays money only to its owner's wallet")
        if transfer.kind == pb.TRANSFER_KIND_RAKE and transfer.owner_id != names.OPERATOR:
            raise Refusal(pb.REASON_NOT_YOURS, "a table pays its rake only to the operator")
        transfers.supply(accounts, step, _account_of(table, transfer), outcome)
        if (seat := table.seat_of(transfer.owner_id)) and not seat.is_house:
            seat.leaving = True
            if seat.sitting and seat.sitting.sitting_id == transfer.sitting.sitting_id:
                # That cash-out has ended it.
                seat.sitting = _unnamed(table)
    known = (outcome.transfer for outcome in (*order.answers, *order.debits))
    of_platforms = {transfer.owner_id for transfer in known if transfer.HasField("sitting")}
    for account in sorted(name for name in accounts.balances if name.startswith(UNSEATED)):
        owner_id = account.removeprefix(UNSEATED)
        sitting = _unnamed(table) if owner_id in of_platforms else None
        seating.send_home(table, step, account, owner_id, sitting=sitting)


def _unnamed(table: Table) -> Sitting:
    """For money that must go on to a platform, under a sitting that only the wallet can know."""
    return Sitting("", "", table.table_id)


def _account_of(table: Table, transfer: pb.Transfer) -> str:
    if transfer.kind == pb.TRANSFER_KIND_RAKE:
        return RAKE
    seat = table.seat_of(transfer.owner_id)
    return stack_of(seat.number) if seat else UNSEATED + transfer.owner_id
