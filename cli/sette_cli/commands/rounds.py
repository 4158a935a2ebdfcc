"""`sette rounds`: find finished rounds."""

from typing import Annotated, Any

import typer
from rich.text import Text

from sette import v1 as pb
from sette_book.names import HOUSE, check_foreign_id
from sette_cli.args.dates import SinceOption, UntilOption, ZoneOption, format_time, period
from sette_cli.args.operating import brand_option
from sette_cli.args.players import named, warn_if_unseen
from sette_cli.args.remote import connected
from sette_cli.args.rounds import typed_id
from sette_cli.output import JsonOption, plain, print_json, stderr, stdout
from sette_cli.render.story import words
from sette_client import Client


@connected("auditor")
async def command(
    client: Client,
    table: Annotated[
        str | None, typer.Option(metavar="ID", help="List only the rounds at this table.")
    ] = None,
    player: Annotated[
        str | None,
        typer.Option(
            metavar="PLAYER",
            help="List only this player's rounds. Give their id in your system, or their "
            "opaque id.",
        ),
    ] = None,
    brand: Annotated[
        str | None,
        brand_option("List only the rounds of this brand's players, and take PLAYER to be one."),
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    zone: ZoneOption = None,
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, help="List at most this many rounds.")
    ] = 50,
    oldest_first: Annotated[
        bool, typer.Option("--oldest-first", help="List the oldest rounds first.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List finished rounds, latest first, with who played and what each won or lost."""
    from_ms, to_ms = period(since, until, zone)
    request = pb.ListRoundsRequest(
        from_ms=from_ms, to_ms=to_ms, newest_first=not oldest_first, brand=brand or ""
    )
    if table is not None:
        request.table_id = typed_id("--table", table)
    if player is not None:
        who = typed_id("--player", player, check_foreign_id)
        name = pb.PlayerName(player_id=who) if who == HOUSE else named(who, brand)
        setattr(request, "player_id" if name.player_id else "player", who)

    listed: list[dict[str, Any]] = []
    count, more = 0, True
    while more and count < limit:
        request.page_size = limit - count
        page: pb.ListRoundsResponse = await client.call(request)
        for summary in page.rounds:
            if as_json:
                listed.append(_as_json(summary, page, zone))
            else:
                _print(summary, page, zone)
        count, more = count + len(page.rounds), bool(page.next_page_token)
        request.page_token = page.next_page_token

    if player is not None and not count:
        await warn_if_unseen(client, name)
    if as_json:
        print_json({"ok": True, "rounds": listed, "more": more})
    elif not count:
        hint = " --player takes the account (the token's subject), not the name shown at the table."
        stdout.print("No finished round matches." + (hint if player else ""))
    else:
        stderr.print("Amounts are in a currency's smallest unit. Next: sette show TABLE ROUND")
        if more:
            stderr.print("There are more. Narrow the search, or raise --limit.")


def _print(summary: pb.RoundSummary, page: pb.ListRoundsResponse, zone: str | None) -> None:
    heading = f"table {plain(summary.table_id)}  round {summary.round}" + "  void" * summary.void
    stdout.print(Text.assemble(f"{format_time(summary.ended_ms, zone)}  ", (heading, "bold")))
    for seat in summary.seats:
        role, who = "banker" if seat.banker else "player", words.person(seat.player_id, page.people)
        stdout.print(f"{words.signed(seat.net):>12} {plain(summary.currency)}  {role}  {who}")


def _as_json(
    summary: pb.RoundSummary, page: pb.ListRoundsResponse, zone: str | None
) -> dict[str, Any]:
    people = {person.id: {"name": person.name, "subject": person.subject} for person in page.people}
    seats = [
        _fields(seat) | people.get(seat.player_id, {"name": "", "subject": ""})
        for seat in summary.seats
    ]
    return _fields(summary) | {"ended": format_time(summary.ended_ms, zone), "seats": seats}


def _fields(message: pb.RoundSummary | pb.SeatOutcome) -> dict[str, Any]:
    """Protobuf's own JSON would turn the amounts into strings."""
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}
