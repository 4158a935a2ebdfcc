"""Who is dealt in and who may bank at a table with `keep_playing`, where no seat holds up the rest.

When no seat could fund the bank for everyone, as many play as one could fund, and the others queue.
"""

from collections.abc import Iterable

from sette import v1 as pb
from sette_book.step import Step
from sette_game import bank
from sette_game.state import Seat, Table


def join_queue(table: Table, seat: Seat) -> None:
    if table.config.keep_playing:
        seat.place = max(other.place for other in table.seats.values()) + 1


def make_way(table: Table, players: Iterable[int]) -> None:
    """After a round without a bet, so that seats that never bet keep nobody out for good."""
    if any(seat.waits_for_bank for seat in table.seats.values()):
        for number in players:
            join_queue(table, table.seats[number])


def give_up_bank(table: Table) -> None:
    """Each seat now present gets one try before this banker, or any newcomer, gets another.

    Otherwise the richest seat could take the bank again and again, and never start.
    """
    others = [number for number in _able(table, sorted(table.seats)) if number != table.banker]
    table.heirs = [number for number in others if number in table.heirs] or others
    if table.banker in table.seats:
        table.seats[table.banker].has_played = False


def note_deal(table: Table) -> None:
    """The bank is in use, so whatever guarded it until the deal lapses."""
    table.bank_just_sold, table.heirs = False, []
    if table.config.keep_playing:
        live = table.live
        is_proved = not table.seats[live.banker].has_played
        table.wary_deals = 0 if is_proved else max(table.wary_deals - 1, 0)
        for hand in (*live.hands, live.banker_hand):
            table.seats[hand.seat].has_played = True


def arrange(table: Table, step: Step) -> None:
    """Between rounds, settle which seats wait."""
    if not table.config.keep_playing:
        return
    table.heirs = _able(table, table.heirs)
    waiting = _left_out(table)
    for number, seat in sorted(table.seats.items()):
        if seat.waits_for_bank != (number in waiting):
            seat.waits_for_bank = number in waiting
            told = pb.WaitsForBank(
                seat=number, waiting=seat.waits_for_bank, bank_needs=waiting.get(number, 0)
            )
            step.emit(waits_for_bank=told)


def _left_out(table: Table) -> dict[int, int]:
    """The seats that must wait, each with the stack that a banker would need to deal it in."""
    queue = [seat for seat in table.seats.values() if not seat.sitting_out]
    queue.sort(key=lambda seat: (not table.can_bet(seat.number), seat.place, seat.number))
    numbers, cover = [seat.number for seat in queue], bank.least_cover(table)
    bankers = _bankers(table, numbers)
    # Of those who could fund equally many, the present banker, and then the first in the queue.
    funder = max(bankers, key=lambda n: (table.stack(n) // cover, n == table.banker), default=None)
    if funder is None or table.stack(funder) < cover:
        return {}
    numbers.remove(funder)
    needs = {number: cover * count for count, number in enumerate(numbers, 1)}
    return {number: needed for number, needed in needs.items() if needed > table.stack(funder)}


def _bankers(table: Table, playing: list[int]) -> list[int]:
    holder = [number for number in playing if number == table.banker]
    able = [n for n in _able(table, playing) if not table.heirs or n in table.heirs]
    # Whoever has paid for the bank does not lose it to deal a waiting seat in.
    if table.config.house_banked or (table.bank_just_sold and table.banker in able):
        return holder
    if table.wary_deals:
        known = [n for n in able if table.seats[n].has_played]
        return [n for n in able if n in known or n == table.banker] if known else able or holder
    return able or holder


def _able(table: Table, numbers: Iterable[int]) -> list[int]:
    """Those that would and could bank for at least one player."""
    cover = bank.least_cover(table)
    return [n for n in numbers if bank.would_bank(table, n) and table.stack(n) >= cover]
