"""Playing one case, and finding the first thing that differs from what it expects."""

from typing import NamedTuple

from sette import v1 as pb
from sette_book.refusal import Refusal
from sette_cli.lab.offline import OfflineTable
from sette_cli.lab.scenario.cases import NOBODY, Case
from sette_cli.lab.scenario.fixtures import Watchers
from sette_cli.lab.scenario.stacked import StackedDraw, lay_out
from sette_cli.lab.scenario.steps import Act, Sees, Step, Wait, spell_hands
from sette_cli.output import UnusableInput
from sette_game import actions


class Failure(NamedTuple):
    step: str
    expected: str
    found: str


def play(case: Case, watchers: Watchers | None = None) -> Failure | None:
    events: list[pb.Event] = []

    def note(record: pb.Record) -> None:
        events.extend(record.events)
        if watchers:
            watchers.hear(table, record)

    table = OfflineTable(case.config, StackedDraw(case.top_cards))
    players = lay_out(table, case.stacks, case.banker)
    table.on_record = note
    if watchers:
        watchers.join(table, players)
    rounds = 0
    for number, step in enumerate(case.steps, 1):
        place = f"step {number} ({step.text})"
        expected, found = _take(table, players, step)
        if found != expected:
            return Failure(place, expected, found)
        rounds += sum(event.HasField("round_started") for event in events)
        events.clear()
        if rounds > 1:
            raise UnusableInput(
                f"{case.path}: case {case.name!r}: steps: {place}: a case plays at most one round"
            )
    net = [
        table.state.stack(seat) + table.taken[player] - table.brought[player]
        for seat, player in enumerate(players)
    ]
    if case.net not in (None, net):
        return Failure("net", str(case.net), str(net))
    banker = NOBODY if table.state.banker is None else table.state.banker
    if case.next_banker not in (None, banker):
        return Failure("next_banker", str(case.next_banker), str(banker))
    return None


def _take(table: OfflineTable, players: list[str], step: Step) -> tuple[str, str]:
    """What the step expects, and what happened."""
    expected = "refused" if step.refused else "accepted"
    try:
        match step.deed:
            case Sees(viewer, seat, cards):
                return cards, _seen(table, players[viewer], seat)
            case Act(seat, move, amount):
                table.act(players[seat], actions.action_for(table.state, move, amount))
            case Wait():
                table.time_out()
    except Refusal as refusal:
        return expected, expected if step.refused else f"refused ({refusal})"
    return expected, "accepted"


def _seen(table: OfflineTable, viewer: str, seat: int) -> str:
    own = table.seat_view(viewer)
    hands = own.hands if own is not None and own.seat == seat else table.table_view().hands
    return spell_hands([hand.cards for hand in hands if hand.seat == seat]) or "no cards"
