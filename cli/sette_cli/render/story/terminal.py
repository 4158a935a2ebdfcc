"""A round's story as lines for a terminal."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from sette_cli.args.dates import format_time
from sette_cli.output import plain
from sette_cli.render.round_text import card_text, deed_line
from sette_cli.render.story import words
from sette_cli.render.story.model import Story

_MARGIN = " " * len("00:00:00.000  ")
_CARDS_PER_LINE = 20


def lines(story: Story, zone: str | None) -> Iterator[Text]:
    name = f" ({story.table_name})" if story.table_name not in ("", story.table_id) else ""
    yield Text(f"Round {story.round} at table {plain(story.table_id)}{name}", "bold")
    if story.ok:
        yield Text(
            f"Opened {format_time(story.started_ms, zone)}, {story.rules} rules, {story.outcome()}."
        )
        yield Text(f"Amounts are in the smallest unit of {story.currency}, such as cents.")
        for title, section in (
            ("Result", _result(story)),
            ("The shuffle", _shuffle(story, zone)),
            ("Step by step", _steps(story, zone)),
        ):
            yield Text(f"\n{title}", "bold")
            yield from section
        yield Text(f"\n{story.on_refusals()}")
    yield Text(plain(story.verdict()), "green" if story.ok else "bold red")


def _result(story: Story) -> Iterator[Text]:
    yield Text(f"{'Seat':<10}{'Stack before':>14}{'Stack after':>14}{'Net':>12}  Player", "dim")
    for player in story.players:
        seat = f"{player.seat} banker" if player.banker else str(player.seat)
        yield Text(
            f"{seat:<10}{player.stack_before:>14,}{player.stack_after:>14,}"
            f"{words.signed(player.net):>12}  {player.who}"
        )


def _shuffle(story: Story, zone: str | None) -> Iterator[Text]:
    yield Text(f"Commitment    {story.commitment}")
    yield Text(f"{_MARGIN}published {format_time(story.committed_ms, zone)}", "dim")
    for cut in story.cuts:
        yield Text(f"Cut           {cut.value} by {story.name(cut.seat)}")
    if not story.cuts:
        yield Text("Cut           by nobody")
    yield Text(f"Seed          {story.seed or 'lost'}")
    for start in range(0, len(story.pack), _CARDS_PER_LINE):
        cards = Text(" ").join(map(card_text, story.pack[start : start + _CARDS_PER_LINE]))
        yield Text(_MARGIN if start else "Pack          ") + cards
    yield Text(f"{_MARGIN}top card first; {story.dealt} were dealt", "dim")
    yield Text(f"{_MARGIN}♦ coins, ♥ cups, ♠ swords, ♣ clubs; Q horse; [ ] face down", "dim")


def _steps(story: Story, zone: str | None) -> Iterator[Text]:
    width = max(map(cell_len, story.names.values()), default=0)
    for moment in story.moments:
        told = [deed_line(deed, story.name(deed.seat), width) for deed in moment.deeds]
        if moment.timing:
            told.insert(1, Text(f"  ({moment.timing})", "dim" if moment.kind == "record" else ""))
        told += (
            Text(f"  {each.kind} {each.amount:,}: {each.source} → {each.destination}", "dim")
            for each in moment.entries
        )
        for number, line in enumerate(told):
            yield Text(_MARGIN if number else f"{words.clock(moment.time_ms, zone)}  ") + line
