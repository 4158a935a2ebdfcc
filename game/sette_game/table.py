"""The table book: its commands, and its state as it is carried from one draw to the next."""

from sette import v1 as pb
from sette_book import names
from sette_book.refusal import Refusal
from sette_game import actions, config, draws, flow, seating, timeouts
from sette_game.draws import TableStep
from sette_game.state import HOUSE_SEAT, Seat, Table
from sette_ledger import transfers
from sette_ledger.accounts import TRANSIT, Accounts


def decide(table: Table | None, step: TableStep) -> Table:
    """Apply the step's command. A refusal may leave `table` half changed: drop it."""
    command = step.record.command
    kind = command.WhichOneof("kind")
    if table is None:
        if kind != "create_table":
            raise unknown_table(step.record.book)
        table = _create(step, command.create_table)
    elif kind == "act":
        actions.act(table, step, command.act)
    elif kind == "timeout":
        step.require(pb.ROLE_SERVICE)
        timeouts.expire(table, step)
    elif kind == "receive":
        step.require(pb.ROLE_SERVICE)
        seating.receive(table, step, command.receive)
    elif kind == "resolve":
        # Wallets refuse nothing, so there is no account to refund to.
        transfers.resolve(table.accounts, step, command.resolve, refund_to=TRANSIT)
    elif kind == "close_table":
        _close(table, step)
    elif kind == "create_table":
        raise Refusal(pb.REASON_TABLE_EXISTS, f"table {table.table_id!a} exists")
    else:
        raise Refusal(pb.REASON_MALFORMED_REQUEST, "a table takes no such command")
    flow.advance(table, step)
    if step.draw_changed:
        _carry(table, step.record.carried)
    return table


def unknown_table(book: str) -> Refusal:
    return Refusal(pb.REASON_UNKNOWN_TABLE, f"there is no table {names.table_id_of(book)!a}")


def restore(book: str, carried: pb.Carried) -> Table:
    """The table as a record left it, from that record alone."""
    table_id, kept = names.table_id_of(book), carried.table
    return Table(
        table_id,
        config.from_message(table_id, kept.config),
        Accounts.restore(kept.config.currency, carried),
        seats={
            s.seat: Seat(s.seat, s.player_id, s.away_until_ms, s.refuses_bank, s.timeouts)
            for s in kept.seats
        },
        banker=kept.banker if kept.HasField("banker") else None,
        draw=kept.draw,
        commitment=kept.commitment,
        phase=kept.phase,
        decision=kept.decision,
        deadline_ms=kept.deadline_ms,
        bank_just_sold=kept.bank_just_sold,
        closing=kept.phase == pb.PHASE_CLOSED,
        swept_ms=kept.swept_ms,
    )


def _carry(table: Table, carried: pb.Carried) -> None:
    table.accounts.carry(carried)
    seats = [
        pb.CarriedSeat(
            seat=number,
            player_id=seat.player_id,
            away_until_ms=seat.away_until_ms,
            refuses_bank=seat.refuses_bank,
            timeouts=seat.timeouts,
        )
        for number, seat in sorted(table.seats.items())
    ]
    carried.table.CopyFrom(
        pb.CarriedTable(
            config=config.to_message(table.config),
            draw=table.draw,
            commitment=table.commitment,
            phase=table.phase,
            decision=table.decision,
            deadline_ms=table.deadline_ms,
            seats=seats,
            banker=table.banker,
            bank_just_sold=table.bank_just_sold,
            swept_ms=table.swept_ms,
        )
    )


def _create(step: TableStep, asked: pb.TableConfig) -> Table:
    step.require(pb.ROLE_OPERATOR)
    table_id = names.table_id_of(step.record.book)
    settled = config.from_message(table_id, asked)
    table = Table(table_id, settled, Accounts(settled.currency), swept_ms=step.now_ms)
    step.emit(table_created=config.to_message(settled))
    if settled.house_banked:
        table.seats[HOUSE_SEAT], table.banker = Seat(HOUSE_SEAT, names.HOUSE), HOUSE_SEAT
        step.emit(seat_taken=pb.SeatFunded(seat=HOUSE_SEAT, player_id=names.HOUSE))
    draws.begin_draw(table, step)
    return table


def _close(table: Table, step: TableStep) -> None:
    step.require(pb.ROLE_OPERATOR)
    if table.closing:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed already")
    table.closing = True
    if table.round:
        step.emit(table_closed=pb.TableClosed(after_round=True))
