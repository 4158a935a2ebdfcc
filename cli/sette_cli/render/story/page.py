"""A round's story as one HTML file that runs no script and fetches nothing."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files

from sette_cli.args.dates import format_time
from sette_cli.output import plain
from sette_cli.render.round_text import Deed
from sette_cli.render.story import words
from sette_cli.render.story.model import Moment, Player, Story
from sette_game.cards import BY_NAME

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_BADGES = {"timeout": "Time-out", "refused": "Refused", "operator": "Operator"}


class _Html(str):
    """Markup. Any other string that goes into an element is escaped."""


def render(story: Story, zone: str | None) -> str:
    title = f"Round {story.round} at table {story.table_name or plain(story.table_id)}"
    body = [_tag("h1", title)]
    verdict = _tag("p", plain(story.verdict()), css="verdict" if story.ok else "verdict failed")
    if story.ok:
        about = (
            f"Opened {format_time(story.started_ms, zone)} · table id {story.table_id} · "
            f"{story.rules} rules · {story.outcome()}. "
            f"Amounts are in the smallest unit of {story.currency}, such as cents."
        )
        sprite = files("sette_service").joinpath("web/static/cards.svg").read_text("utf-8")
        body += [
            _tag("p", plain(about), css="quiet"),
            verdict,
            _tag("section", *map(_player, story.players), css="felt"),
            _tag("h2", "Step by step"),
            _tag("p", f"A tilted card lies face down. {story.on_refusals()}", css="quiet"),
            _tag("ol", *(_moment(story, moment, zone) for moment in story.moments)),
            *_shuffle(story, zone),
            _Html(sprite),
        ]
    else:
        body.append(verdict)
    style = files("sette_cli").joinpath("render/story/page.css").read_text("utf-8")
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta name="generator" content="sette story {story.version}">\n'
        f"{_tag('title', title)}\n<style>\n{style}</style>\n{_tag('main', *body)}\n</html>\n"
    )


def _player(player: Player) -> _Html:
    seat = f"Seat {player.seat}" + (" · banker" if player.banker else "")
    stacks = f"Stack {player.stack_before:,} → {player.stack_after:,}"
    details = [
        f"{name} {n:,}" for name, n in (("staked", player.staked), ("rake", player.rake)) if n
    ]
    return _tag(
        "article",
        _tag("small", seat),
        _tag("h3", _tag("bdi", player.who)),
        *([_hand(hand) for hand in player.hands] or [_tag("p", "No cards")]),
        _tag("b", words.signed(player.net), css="net"),
        _tag("small", " · ".join([stacks, *details])),
    )


def _moment(story: Story, moment: Moment, zone: str | None) -> _Html:
    label = _BADGES.get(moment.kind)
    when = _tag(
        "div",
        _tag("time", words.clock(moment.time_ms, zone)),
        _tag("span", label, css="badge") if label else "",
        "" if moment.kind == "refused" else _tag("small", f"record {moment.sequence}"),
    )
    told = [_deed(story, deed) for deed in moment.deeds]
    if moment.timing:
        told.insert(1, _tag("p", moment.timing, css="timing"))
    entries = (
        _tag(
            "tr",
            _tag("td", entry.kind),
            _tag("td", f"{entry.amount:,}"),
            _tag("td", _tag("bdi", entry.source), " → ", _tag("bdi", entry.destination)),
        )
        for entry in moment.entries
    )
    ledger = _tag("table", *entries) if moment.entries else ""
    return _tag("li", when, _tag("div", *told, ledger), css=moment.kind)


def _deed(story: Story, deed: Deed) -> _Html:
    who = _tag("bdi", story.name(deed.seat), css="who")
    said = _tag("p", who, " ", _tag("span", deed.words, css=deed.tone))
    return _tag("div", said, _hand(deed) if deed.cards else "", css="deed")


def _hand(deed: Deed) -> _Html:
    cards = (_card(name, "down" if down else "") for name, down in deed.cards)
    return _tag("div", *cards, _tag("span", deed.total, css="total"), css="hand")


def _shuffle(story: Story, zone: str | None) -> Iterable[_Html]:
    if not story.seed:
        return
    facts = [
        (f"Commitment, {format_time(story.committed_ms, zone)}", story.commitment),
        *((f"Cut by {story.name(cut.seat)}", cut.value) for cut in story.cuts),
        (f"Seed, revealed {format_time(story.ended_ms, zone)}", story.seed),
    ]
    cuts = "The seed and the cuts give" if story.cuts else "Nobody cut, so the seed alone gives"
    yield _tag("h2", "The shuffle")
    yield _tag("dl", *(part for k, v in facts for part in (_tag("dt", k), _tag("dd", v))))
    yield _tag(
        "p",
        f"The commitment fixed the seed before play. {cuts} this pack, top card first. "
        f"{story.dealt} cards were dealt; the rest are faint.",
        css="quiet",
    )
    cards = (_card(name, "" if n < story.dealt else "left") for n, name in enumerate(story.pack))
    yield _tag("div", *cards, css="pack")


def _card(name: str, css: str) -> _Html:
    label = words.card(name) + (", face down" if css == "down" else "")
    symbol = name if name in BY_NAME else "back"
    return _Html(
        f'<svg class="card {css}" viewBox="0 0 200 320" role="img">'
        f'<title>{label}</title><use href="#card-{symbol}"/></svg>'
    )


def _tag(name: str, *children: str, css: str = "") -> _Html:
    inner = "".join(child if isinstance(child, _Html) else escape(child) for child in children)
    opening = f'{name} class="{css}"' if css else name
    return _Html(f"<{opening}>{inner}</{name}>")
