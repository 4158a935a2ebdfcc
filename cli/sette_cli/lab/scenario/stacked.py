"""A table laid out by hand: chosen stacks, a chosen banker and a chosen pack."""

from collections.abc import Sequence

from sette import v1 as pb
from sette_cli.lab.offline import OfflineTable
from sette_game import flow
from sette_game.cards import PACK, Card
from sette_game.draws import Draw, TableStep
from sette_game.state import Seat, Table, stack_of
from sette_ledger.accounts import CLEARING
from sette_rng import SEED_BYTES


class StackedDraw(Draw):
    """Deals the given cards first. The rest, and any reshuffle, come in standard order."""

    def __init__(self, top_cards: Sequence[Card]) -> None:
        super().__init__(b"", lambda: bytes(SEED_BYTES))
        self.top_cards = top_cards

    def pack(self, table: Table) -> list[Card]:
        return [*self.top_cards, *(card for card in PACK if card not in self.top_cards)]

    def reshuffle(self, table: Table, number: int, discards: Sequence[Card]) -> list[Card]:
        return sorted(discards)


def lay_out(table: OfflineTable, stacks: Sequence[int], banker: int) -> list[str]:
    """Fill a new table's seats, and give their players' ids.

    Buy-ins and lots would not do: they cannot make an empty stack, or a banker short of funds.
    """
    state = table.state
    for number, stack in enumerate(stacks):
        seat = state.seats.setdefault(number, Seat(number, f"player-{number}"))
        if stack:
            state.accounts.post(CLEARING, stack_of(number), stack)
            table.brought[seat.player_id] += stack
    state.banker = banker
    opening = pb.Record(book=table.book, sequence=table.sequence, time_ms=table.now_ms)
    flow.advance(state, TableStep(opening, table.draw))
    table.keep(state)
    return [state.seats[number].player_id for number in range(len(stacks))]
