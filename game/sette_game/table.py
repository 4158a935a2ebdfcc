"""The table book: its commands, and its state as it is carried from one draw to the next."""

from sette import v1 as pb
from sette_book import control, names
from sette_book.refusal import Refusal
from sette_game import (
    actions,
    config,
    controls,
    draws,
    flow,
    gap,
    pool_table,
    recovery,
    seating,
    timeouts,
)
from sette_game.draws import TableStep
from sette_game.state import HOUSE_SEAT, Departure, Seat, Sitting, Table
from sette_ledger import transfers
from sette_ledger.accounts import TRANSIT, Accounts


def decide(table: Table | None, step: TableStep) -> Table:
    """Apply the step's command. A refusal may leave `table` half changed: drop it."""
    command = step.record.command
    if table is None and (command.recover.debits or command.recover.answers):
        table = recovery.stand_in(step, command.recover)
    elif table is None and command.HasField("receive"):
        # So that the transfer is refused in a record, which its refund needs.
        transfer = pb.TransferOutcome(transfer=command.receive)
        table, step.draw_changed = recovery.stand_in(step, pb.Recover(answers=[transfer])), True
    if command.HasField("bridge_gap"):
        was_held = table is not None and table.held
        table = gap.bridge(table, restore(step.record.book, command.bridge_gap.state), step)
    elif table is None:
        if not command.HasField("create_table"):
            raise unknown_table(step.record.book)
        table, was_held = _create(step, command.create_table), False
        controls.hear(table, step)
    else:
        was_held = table.held
        obey(table, step, command, heard=controls.hear(table, step))
    if table.held != was_held:
        step.emit(pause_changed=pb.PauseChanged(paused=table.held))
    flow.advance(table, step)
    if step.draw_changed:
        _carry(table, step.record.carried)
    return table


def unknown_table(book: str) -> Refusal:
    return pool_table.no_such_table(names.table_id_of(book))


def restore(book: str, carried: pb.Carried) -> Table:
    """The table as a record left it, from that record alone."""
    table_id, kept = names.table_id_of(book), carried.table
    return Table(
        table_id,
        config.from_message(table_id, kept.config),
        Accounts.restore(kept.config.currency, carried),
        seats={seat.seat: _restore_seat(seat) for seat in kept.seats},
        banker=kept.banker if kept.HasField("banker") else None,
        draw=kept.draw,
        commitment=kept.commitment,
        phase=kept.phase,
        decision=kept.decision,
        deadline_ms=kept.deadline_ms,
        bank_just_sold=kept.bank_just_sold,
        closing=kept.phase == pb.PHASE_CLOSED,
        swept_ms=kept.swept_ms,
        paused=kept.paused,
        service_paused=kept.service_paused,
        pause_changed_ms=kept.pause_changed_ms,
        memory_full=kept.memory_full,
        ask_ms=kept.ask_ms,
        next_round_ms=kept.next_round_ms,
        heirs=list(kept.heirs),
        departed={gone.player_id: Departure(gone.stack, gone.left_ms) for gone in kept.departed},
        short_since=kept.short_since,
        wary_deals=kept.wary_deals,
    )


def order_to_reach(table: Table) -> pb.BridgeGap:
    """The command that takes this book to this state across a gap, with any round void."""
    carried, seats = pb.Carried(), sorted(table.seats.items())
    _carry(table, carried)
    if table.next_config:
        carried.table.config.CopyFrom(config.to_message(table.next_config))
    return pb.BridgeGap(
        state=pb.Carried(balances=gap.holdings(table), table=carried.table),
        closing=table.closing,
        leaving=[number for number, seat in seats if seat.leaving],
        removed=[number for number, seat in seats if seat.is_going and not seat.leaving],
    )


def obey(table: Table, step: TableStep, command: pb.Command, *, heard: bool) -> None:
    match command.WhichOneof("kind"):
        case "act":
            actions.act(table, step, command.act)
        case "timeout":
            step.require(pb.ROLE_SERVICE)
            timeouts.expire(table, step, heard=heard)
        case "receive":
            step.require(pb.ROLE_SERVICE)
            seating.receive(table, step, command.receive)
        case "resolve":
            # Wallets refuse nothing, so there is no account to refund to.
            transfers.resolve(table.accounts, step, command.resolve, refund_to=TRANSIT)
        case "close_table":
            _close(table, step)
        case "set_pause":
            controls.set_pause(table, step, command.set_pause)
        case "void_round":
            controls.void_round(table, step, command.void_round)
        case "change":
            controls.change(table, step, command.change)
        case "unseat":
            controls.unseat(table, step, command.unseat)
        case "withdraw_house":
            controls.withdraw_house(table, step, command.withdraw_house)
        case "notice":
            controls.take_notice(table, step, command.notice, heard=heard)
        case "renew_draw":
            controls.renew_draw(table, step)
        case "recover":
            recovery.recover(table, step, command.recover)
        case "create_table":
            raise Refusal(pb.REASON_TABLE_EXISTS, f"table {table.table_id!a} exists")
        case _:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, "a table takes no such command")


def _restore_seat(kept: pb.CarriedSeat) -> Seat:
    return Seat(
        kept.seat,
        kept.player_id,
        kept.away_until_ms,
        kept.refuses_bank,
        kept.timeouts,
        waits_for_bank=kept.waits_for_bank,
        place=kept.place,
        idle_rounds=kept.idle_rounds,
        has_played=kept.has_played,
        sitting=Sitting.of(kept.sitting),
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
            waits_for_bank=seat.waits_for_bank,
            place=seat.place,
            idle_rounds=seat.idle_rounds,
            has_played=seat.has_played,
            sitting=seat.sitting.message() if seat.sitting else None,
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
            paused=table.paused,
            service_paused=table.service_paused,
            pause_changed_ms=table.pause_changed_ms,
            memory_full=table.memory_full,
            ask_ms=table.ask_ms,
            next_round_ms=table.next_round_ms,
            heirs=table.heirs,
            short_since=table.short_since,
            wary_deals=table.wary_deals,
        )
    )
    for player_id, gone in table.departed.items():
        carried.table.departed.add(player_id=player_id, stack=gone.stack, left_ms=gone.left_ms)


def _create(step: TableStep, asked: pb.TableConfig) -> Table:
    step.require(pb.ROLE_SERVICE if asked.HasField("pool") else pb.ROLE_OPERATOR)
    table_id = names.table_id_of(step.record.book)
    settled = config.from_message(table_id, asked, step.defaults)
    table = Table(table_id, settled, Accounts(settled.currency), swept_ms=step.now_ms)
    step.emit(table_created=config.to_message(settled))
    if reason := step.record.command.reason:
        control.record(step, "create_table", reason, "none", "open")
    if settled.house_banked:
        table.seats[HOUSE_SEAT], table.banker = Seat(HOUSE_SEAT, names.HOUSE), HOUSE_SEAT
        step.emit(seat_taken=pb.SeatFunded(seat=HOUSE_SEAT, player_id=names.HOUSE))
    draws.begin_draw(table, step)
    return table


def _close(table: Table, step: TableStep) -> None:
    controls.require_keeper(table, step)
    if table.closing:
        raise Refusal(pb.REASON_TABLE_CLOSED, "the table is closed already")
    if reason := step.record.command.reason:
        control.record(step, "close_table", reason, "open", "closed")
    table.closing, table.short_since = True, 0
    if table.round:
        step.emit(table_closed=pb.TableClosed(after_round=True))
