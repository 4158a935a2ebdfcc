"""Who holds the bank: lots, passing it on, and selling it."""

from sette import v1 as pb
from sette_book.step import Step
from sette_game import draws, hands
from sette_game.draws import TableStep
from sette_game.state import Hand, Offer, Table, stack_of

# After a seat has had the bank and not used it. A rich one could otherwise delay every round.
WARY_DEALS = 5


def least_cover(table: Table) -> int:
    return table.config.rules.top_multiple * table.config.min_bet


def funds_needed(table: Table, seat: int) -> int:
    """Cover for the minimum bet of every other seat that plays."""
    return least_cover(table) * len(table.others(seat))


def is_funded(table: Table, seat: int) -> bool:
    return table.stack(seat) >= funds_needed(table, seat)


def would_bank(table: Table, seat: int) -> bool:
    holder = table.seats.get(seat)
    return holder is not None and not (holder.sitting_out or holder.refuses_bank)


def is_willing(table: Table, seat: int) -> bool:
    return would_bank(table, seat) and not table.seats[seat].waits_for_bank


def can_bank(table: Table, seat: int) -> bool:
    has_turn = not table.heirs or seat in table.heirs
    return has_turn and is_willing(table, seat) and is_funded(table, seat)


def eligible(table: Table) -> list[int]:
    return [seat for seat in sorted(table.seats) if can_bank(table, seat)]


def draw_lots(table: Table, step: TableStep) -> None:
    seats = eligible(table)
    chosen = step.draw.lots(table, seats)
    step.emit(lots_drawn=pb.LotsDrawn(eligible=seats, seat=chosen))
    _move(table, step, chosen, pb.BANK_CAUSE_LOTS)
    draws.end_draw(table, step)


def pass_to_winner(table: Table, step: Step, played: list[Hand]) -> None:
    if table.config.house_banked:
        return
    for hand in played:
        won = hand.result == pb.RESULT_WON and hands.takes_bank(table.config.rules, hand.cards)
        if won and can_bank(table, hand.seat):
            _move(table, step, hand.seat, pb.BANK_CAUSE_WON)
            return


def pass_on(table: Table, step: Step) -> None:
    """To the next seat that can bank. If none can, the banker stays, unless they have left."""
    if table.banker is None or table.config.house_banked:
        return
    heir = next((seat for seat in table.others(table.banker) if can_bank(table, seat)), None)
    if heir is not None or table.banker not in table.seats:
        _move(table, step, heir, pb.BANK_CAUSE_PASSED)


def offer(table: Table, step: Step, seller: int, buyer: int, price: int) -> None:
    end_offer(table, step, pb.OFFER_END_WITHDRAWN)
    table.offer = Offer(step.record.sequence, seller, buyer, price)
    step.emit(bank_offered=table.offer.message())


def sell(table: Table, step: Step, sale: Offer) -> None:
    buyer, seller = stack_of(sale.buyer), stack_of(sale.seller)
    table.accounts.move(step, pb.ENTRY_KIND_BANK_SALE, buyer, seller, sale.price)
    if sitting := table.seats[sale.buyer].sitting:
        sitting.add(sale.price, 0)
    if sitting := table.seats[sale.seller].sitting:
        sitting.add(0, sale.price)
    end_offer(table, step, pb.OFFER_END_ACCEPTED)
    _move(table, step, sale.buyer, pb.BANK_CAUSE_SOLD)
    table.bank_just_sold = True
    if table.heirs:
        table.heirs = sorted({*table.heirs, sale.buyer})


def end_offer(table: Table, step: Step, end: pb.OfferEnd.ValueType) -> None:
    if ended := table.offer:
        table.offer = None
        step.emit(
            offer_ended=pb.OfferEnded(
                offer=ended.message(),
                end=end,
                seller_id=table.seats[ended.seller].player_id,
                buyer_id=table.seats[ended.buyer].player_id,
            )
        )


def _move(table: Table, step: Step, seat: int | None, cause: pb.BankCause.ValueType) -> None:
    end_offer(table, step, pb.OFFER_END_LAPSED)
    table.banker = seat
    if table.config.keep_playing and seat is not None and not table.seats[seat].has_played:
        table.wary_deals = WARY_DEALS
    # A new banker gets the whole time to start.
    table.deadline_ms = 0
    step.emit(bank_moved=pb.BankMoved(seat=seat, cause=cause))
