"""From a round's records and refused actions to its story."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from sette import v1 as pb
from sette_audit import recall
from sette_audit.recall import RoundRecords, Wait
from sette_audit.replay import replay
from sette_book.names import HOUSE, table_book
from sette_cli.output import plain
from sette_cli.render.round_text import Deed, Narrator
from sette_cli.render.story import words
from sette_cli.render.story.model import Cut, Moment, Movement, Player, Story
from sette_game import rules
from sette_game.actions import ROUND_MOVES

_CHOICES = ("draws", "stands", "passes")
_SEATING = {
    pb.ACTION_KIND_SIT_OUT: "sits out",
    pb.ACTION_KIND_SIT_IN: "sits in",
    pb.ACTION_KIND_REFUSE_BANK: "asks to be spared the bank",
    pb.ACTION_KIND_WELCOME_BANK: "will take the bank again",
    pb.ACTION_KIND_LEAVE: "asks to leave",
}


def compose(
    table_id: str,
    round_: int,
    found: RoundRecords,
    keys: Mapping[str, bytes],
    zone: str | None,
    people: Sequence[pb.Person] = (),
    refused: Sequence[pb.RefusedAction] | None = None,
) -> Story:
    """Replay the round, and tell it if that succeeds. `refused` is None if they are not known."""
    book = table_book(table_id)
    if failure := replay(book, found.opening, found.records, keys).failure:
        return Story(ok=False, table_id=table_id, round=round_, failure=failure)
    opening, *records = recall.read([found.opening, *found.records])
    table, reveal = opening.carried.table, recall.reveal_in(records[-1])
    summary, pack = recall.summarise(table_id, round_, records), recall.pack_of(table_id, reveal)
    events = [event for record in records for event in record.events]
    names = _names(table, events, people)
    narrator = Narrator(rules.from_message(table.config.rules), pack, names)
    timeline = _Timeline(narrator, people, zone)
    moments = [timeline.commitment(opening)]
    for record, wait in zip(records, recall.waits(book, found), strict=True):
        moments.append(timeline.record(record, wait))
    moments += map(timeline.refusal, refused or ())
    # Workers' clocks can differ a little, but the table's own order of things cannot.
    moments.sort(key=lambda moment: (moment.sequence, moment.kind == "refused", moment.time_ms))
    return Story(
        ok=True,
        table_id=table_id,
        round=reveal.draw,
        signer=found.records[-1].key_id,
        table_name=plain(table.config.name),
        rules=plain(table.config.rules.preset),
        currency=summary.currency,
        void=summary.void,
        committed_ms=opening.time_ms,
        started_ms=summary.started_ms,
        ended_ms=summary.ended_ms,
        commitment=table.commitment.hex(),
        seed=reveal.seed.hex(),
        cuts=[Cut(cut.seat, cut.value.hex()) for cut in reveal.cuts],
        pack=pack,
        dealt=min(sum(event.HasField("card_dealt") for event in events), len(pack)),
        players=[_player(seat, people, narrator) for seat in summary.seats],
        moments=[moment for moment in moments if moment.deeds or moment.entries],
        names=names,
        refusals_known=refused is not None,
    )


class _Timeline:
    def __init__(self, narrator: Narrator, people: Sequence[pb.Person], zone: str | None) -> None:
        self._narrator = narrator
        self._people = people
        self._zone = zone
        self._seats: dict[str, int] = {}
        # By decision: its last deadline, and the time-out that ended it, if one did.
        self._deadlines: dict[int, int] = {}
        self._timeouts: dict[int, int] = {}

    def commitment(self, opening: pb.Record) -> Moment:
        self._seats = {seat.player_id: seat.seat for seat in opening.carried.table.seats}
        deed = Deed(None, "The table publishes its commitment to a secret seed.")
        return Moment(
            kind="record", time_ms=opening.time_ms, sequence=opening.sequence, deeds=[deed]
        )

    def record(self, record: pb.Record, wait: Wait) -> Moment:
        moment = Moment(kind="record", time_ms=record.time_ms, sequence=record.sequence, deeds=[])
        action, seat = record.command.act, self._seats.get(record.actor.id)
        self._deadlines[wait.decision] = wait.deadline_ms
        if action.kind in ROUND_MOVES:
            self._measure(moment, wait.deadline_ms)
        elif action.kind in _SEATING:
            moment.deeds.append(Deed(seat, _SEATING[action.kind]))
        if record.actor.role == pb.ROLE_OPERATOR:
            moment.kind = "operator"
        if action.kind == pb.ACTION_KIND_CALL:
            moment.deeds.append(Deed(seat, f"calls {self._narrator.name(action.seat)}"))
        # What frames the play is told here, and the play by the teller, each in its turn.
        play: list[pb.Event] = []
        for event in record.events:
            if deed := self._frame(event, record):
                moment.deeds += [*self._narrator.tell(play), deed]
                play = []
            play.append(event)
            if event.HasField("timed_out"):
                moment.kind, self._timeouts[wait.decision] = "timeout", record.time_ms
            if event.HasField("timed_out") or event.HasField("deadline_renewed"):
                self._measure(moment, wait.deadline_ms)
            if event.HasField("seat_taken"):
                self._seats[event.seat_taken.player_id] = event.seat_taken.seat
        moment.deeds += self._narrator.tell(play)
        # A stand that the table made for an absent seat must not read as that player's choice.
        mover = seat if action.kind in ROUND_MOVES else None
        moment.deeds = [
            replace(deed, words=f"{deed.words} (automatically)")
            if deed.words in _CHOICES and deed.seat != mover
            else deed
            for deed in moment.deeds
        ]
        moment.entries = [self._movement(entry) for entry in record.entries]
        return moment

    def refusal(self, refused: pb.RefusedAction) -> Moment:
        """To be told after all the records."""
        action = refused.action
        told = f"asks to {words.asked(action)}. REFUSED: {words.reason(refused.reason)}."
        moment = Moment(
            kind="refused",
            time_ms=refused.time_ms,
            sequence=refused.after_sequence,
            deeds=[Deed(refused.seat, told, "loss")],
        )
        if action.kind in ROUND_MOVES:
            self._measure(moment, self._deadlines.get(action.decision, 0))
            timeout_ms = self._timeouts.get(action.decision)
            if timeout_ms is not None and timeout_ms <= refused.time_ms:
                moment.timing += (
                    f", {words.seconds(refused.time_ms - timeout_ms)} after the time-out"
                )
        return moment

    def _frame(self, event: pb.Event, record: pb.Record) -> Deed | None:
        match event.WhichOneof("kind"):
            case "cut_given":
                return Deed(event.cut_given.seat, "cuts")
            case "seed_revealed":
                return Deed(None, "The table reveals the seed.")
            case "deadline_renewed":
                return Deed(None, "The service missed a deadline, so the clock starts again.")
            case "table_closed" if record.actor.role == pb.ROLE_OPERATOR:
                return Deed(None, f"{self._operator(record)} closes the table.", "notable")
            case "controlled":
                what = words.control(event.controlled)
                return Deed(None, f"{self._operator(record)} {what}", "notable")
            case "settings_changed" if not event.settings_changed.after_round:
                return Deed(None, "The table's new settings take effect.")
            case "waits_for_bank":
                waits = event.waits_for_bank
                told = "waits until someone can fund the bank" if waits.waiting else "is dealt in"
                return Deed(waits.seat, told)
            case "pause_changed":
                may = "No new round may begin." if event.pause_changed.paused else "Play may go on."
                return Deed(None, may)
        return None

    def _operator(self, record: pb.Record) -> str:
        if record.actor.role != pb.ROLE_OPERATOR:
            return "The service"
        who = words.person(record.actor.id, self._people)
        return "The operator" if who == "operator" else f"Operator {who}"

    def _measure(self, moment: Moment, deadline_ms: int) -> None:
        if deadline_ms:
            margin_ms = moment.time_ms - deadline_ms
            side = "before" if margin_ms < 0 else "after"
            at = words.clock(deadline_ms, self._zone)
            moment.deadline_ms = deadline_ms
            moment.timing = f"{words.seconds(abs(margin_ms))} {side} the deadline of {at}"

    def _movement(self, entry: pb.Entry) -> Movement:
        source, destination = (
            words.account(account, self._narrator.name)
            for account in (entry.source, entry.destination)
        )
        return Movement(words.entry_kind(entry.kind), entry.amount, source, destination)


def _names(
    table: pb.CarriedTable, events: Iterable[pb.Event], people: Sequence[pb.Person]
) -> dict[int, str]:
    """A seat goes by its number if it changed hands, or if its name could be another seat's."""
    holders = defaultdict(set, {seat.seat: {seat.player_id} for seat in table.seats})
    for event in events:
        if event.HasField("seat_taken"):
            holders[event.seat_taken.seat].add(event.seat_taken.player_id)
    known = {person.id: person.name or person.subject for person in people} | {HOUSE: "The house"}
    names = {seat: known.get(ids.pop(), "") for seat, ids in holders.items() if len(ids) == 1}
    counts = Counter(name.strip().casefold() for name in names.values())
    counts.update(["", *(f"seat {seat}" for seat in holders)])
    return {
        seat: plain(name) for seat, name in names.items() if counts[name.strip().casefold()] == 1
    }


def _player(seat: pb.SeatOutcome, people: Sequence[pb.Person], narrator: Narrator) -> Player:
    return Player(
        seat=seat.seat,
        player_id=seat.player_id,
        who=words.person(seat.player_id, people),
        banker=seat.banker,
        stack_before=seat.stack_before,
        stack_after=seat.stack_after,
        staked=seat.staked,
        net=seat.net,
        rake=seat.rake,
        hands=narrator.hands_of(seat.seat),
    )
