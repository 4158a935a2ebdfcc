"""`sette player`: finding and showing players, their restrictions and limits, and their data."""

import re
import uuid
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any

import typer

from sette import v1 as pb
from sette_cli.args import dates, players
from sette_cli.args.operating import (
    OfBrand,
    Reason,
    Unseen,
    Who,
    brand_option,
    currency_code,
    group,
    text,
)
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stderr, stdout
from sette_cli.render import files, player_data
from sette_cli.render.answers import answer, as_object, print_rows
from sette_cli.render.players import Overview, print_overview, standing_of
from sette_client import Client, SetteError
from sette_ledger.limits import KINDS, PERIODS
from sette_ledger.money import MAX_WALLET_AMOUNT

app = group("Find a player, restrict or limit them, and export or erase their data.")


def _limit_option(what: str) -> Any:
    return typer.Option(
        metavar="PERIOD=AMOUNT",
        help=f"Limit {what} for a day, week or month, in minor units, as in day=5000 or week=none. "
        "Repeat this for several periods.",
    )


@app.command()
@connected("auditor")
async def find(
    client: Client,
    query: Annotated[
        str,
        typer.Argument(
            callback=text,
            metavar="TEXT",
            help="An opaque id, or the start of a subject, a name or a surname. Case and accents "
            "do not matter. Leave it out to list everyone.",
            show_default=False,
        ),
    ] = "",
    brand: Annotated[str | None, brand_option("Find only this brand's players.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, help="List at most this many players.")
    ] = 50,
    as_json: JsonOption = False,
) -> None:
    """Find players by their subject, their name or their opaque id."""
    request = pb.FindPlayersRequest(query=query, brand=brand or "")
    found, more = list[pb.Person](), True
    # One beyond the limit, as a next page may turn out to be empty.
    while more and len(found) <= limit:
        request.page_size = limit + 1 - len(found)
        page = await client.call(request)
        found += page.people
        request.page_token, more = page.next_page_token, bool(page.next_page_token)
    found, more = found[:limit], len(found) > limit
    if as_json:
        print_json({"ok": True, "people": list(map(as_object, found)), "more": more})
        return
    rows = ((each.subject or "(erased)", each.name, each.id) for each in found)
    print_rows(("Subject", "Name", "Opaque id"), rows, empty="No player matches.")
    if more:
        stderr.print("There are more. Type more of the name, or raise --limit.")


@app.command()
@connected("auditor")
async def show(
    client: Client,
    player: Who,
    latest: Annotated[
        int,
        typer.Option(min=1, max=100, help="Show this many of the latest rounds and payments."),
    ] = 10,
    zone: dates.ZoneOption = None,
    brand: OfBrand = None,
    as_json: JsonOption = False,
) -> None:
    """Show a player's standing, limits, wallets, seats, and latest rounds and payments."""
    name = players.named(player, brand)
    standing = (await client.call(pb.GetPlayerRequest(player=name))).player
    player_id = standing.player_id
    known = (await client.call(pb.GetPeopleRequest(ids=[player_id]))).people
    known = known or (await client.call(pb.FindPlayersRequest(query=player_id))).people
    if not known:
        raise UnusableInput(f"{players.not_seen(name)}, or try `sette player find`")
    wallets = (await client.call(pb.ListWalletsRequest(player=name))).wallets
    seats = (await client.call(pb.GetSeatsRequest(player=name))).seats
    request = pb.ListRoundsRequest(player_id=player_id, newest_first=True, page_size=latest)
    rounds = (await client.call(request)).rounds
    payments = []
    for wallet in wallets:
        its = pb.WalletName(owner_id=player_id, currency=wallet.currency)
        asked = pb.GetStatementRequest(wallet=its, newest_first=True, page_size=latest)
        payments += [(wallet.currency, line) for line in (await client.call(asked)).lines]
    payments.sort(key=lambda payment: -payment[1].time_ms)
    overview = Overview(known[0], standing, wallets, seats, rounds, payments[:latest])
    print_overview(overview, zone, as_json=as_json)


@app.command()
@connected("auditor")
async def export(
    client: Client,
    player: Who,
    file: Annotated[Path, typer.Argument(help="The file to write the JSON to.")] = Path(
        "player.json"
    ),
    brand: OfBrand = None,
    as_json: JsonOption = False,
) -> None:
    """Write all that is held on one person to a JSON file, with nothing of anyone else."""
    request = pb.ExportPlayerRequest(player=players.named(player, brand))
    async with aclosing(client.stream(request)) as parts:
        size = await files.save(player_data.document(parts), file, private=True)
    if as_json:
        print_json({"ok": True, "file": str(file), "bytes": size})
    else:
        stdout.print(f"Wrote {plain(str(file))}, {size:,} bytes.")


@app.command()
@connected("operator")
async def erase(
    client: Client, player: Who, reason: Reason, brand: OfBrand = None, as_json: JsonOption = False
) -> None:
    """Erase a player's subject and name. This cannot be undone.

    It is refused while they hold money or a seat. Their records stay under their opaque id, and so
    does any exclusion. Backups are not changed. If it is cut short, run it again.
    """
    name = players.named(player, brand)
    request = pb.ErasePlayerRequest(request_id=str(uuid.uuid4()), player=name, reason=reason)
    while True:
        try:
            response = await client.call(request)
            break
        except SetteError as error:
            if error.reason != "CONTENDED":
                raise
            stderr.print("The files are still being rewritten.")
    done = f"Erased the subject and name of {response.player_id}. Their records stay under that id."
    answer(response, done, as_json=as_json)
    for warning in response.warnings:
        stderr.print(plain(f"sette: {warning}."))


@app.command()
@connected("operator")
async def suspend(
    client: Client,
    player: Who,
    reason: Reason,
    until: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="End the suspension at this time, or at the end of this day or month.",
        ),
    ] = None,
    zone: dates.ZoneOption = None,
    brand: OfBrand = None,
    unseen: Unseen = False,
    as_json: JsonOption = False,
) -> None:
    """Keep a player from new play until a time, or until reinstated."""
    request = _restriction(
        pb.RESTRICTION_SUSPENDED, await _name(client, player, brand, unseen), reason, until, zone
    )
    _show(player, await client.call(request), as_json)


@app.command()
@connected("operator")
async def exclude(
    client: Client,
    player: Who,
    reason: Reason,
    until: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Allow no reinstatement before this time, or the end of this day or month.",
        ),
    ] = None,
    zone: dates.ZoneOption = None,
    brand: OfBrand = None,
    unseen: Unseen = False,
    as_json: JsonOption = False,
) -> None:
    """Keep a player from new play until reinstated, which nobody can do before --until."""
    request = _restriction(
        pb.RESTRICTION_EXCLUDED, await _name(client, player, brand, unseen), reason, until, zone
    )
    _show(player, await client.call(request), as_json)


@app.command()
@connected("operator")
async def reinstate(
    client: Client, player: Who, reason: Reason, brand: OfBrand = None, as_json: JsonOption = False
) -> None:
    """Lift a suspension or an exclusion."""
    name = await _name(client, player, brand, unseen=True)
    async with players.explaining_refusals(client, name):
        response = await client.call(pb.RestrictPlayerRequest(player=name, reason=reason))
    _show(player, response, as_json)


@app.command()
@connected("operator")
async def limits(
    client: Client,
    player: Who,
    deposit: Annotated[list[str] | None, _limit_option("deposits")] = None,
    buy_in: Annotated[list[str] | None, _limit_option("buy-ins")] = None,
    loss: Annotated[list[str] | None, _limit_option("buy-ins less cash-outs")] = None,
    currency: Annotated[
        str,
        typer.Option(
            callback=currency_code,
            help="Change the limits in this currency, such as EUR. A change needs it.",
            metavar="CODE",
        ),
    ] = "",
    reason: Annotated[
        str, typer.Option(callback=text, help="Say why the limits change.", metavar="TEXT")
    ] = "",
    brand: OfBrand = None,
    unseen: Unseen = False,
    as_json: JsonOption = False,
) -> None:
    """Show a player's standing and limits, or change limits. An increase takes 24 hours."""
    asked = {pb.LIMIT_KIND_DEPOSIT: deposit, pb.LIMIT_KIND_BUY_IN: buy_in, pb.LIMIT_KIND_LOSS: loss}
    changes = [_read_limit(kind, typed) for kind in asked for typed in asked[kind] or ()]
    if changes and not currency:
        raise UnusableInput("a change of limits needs --currency")
    name = await _name(client, player, brand, unseen)
    for change in changes:
        change.currency, change.reason = currency, reason
        try:
            await client.call(pb.SetPlayerLimitRequest(player=name, limit=change))
        except SetteError as error:
            # A limit that is so already must not keep the others from being set.
            if error.reason != "NO_CHANGE":
                raise
    _show(player, await client.call(pb.GetPlayerRequest(player=name)), as_json)


async def _name(client: Client, player: str, brand: str | None, unseen: bool) -> pb.PlayerName:
    name = players.named(player, brand)
    if not unseen:
        await players.check_seen(client, name)
    return name


def _restriction(
    kind: pb.Restriction.ValueType,
    name: pb.PlayerName,
    reason: str,
    until: str | None,
    zone: str | None,
) -> pb.RestrictPlayerRequest:
    _, until_ms = dates.period(None, until, zone)
    return pb.RestrictPlayerRequest(player=name, restriction=kind, until_ms=until_ms, reason=reason)


def _read_limit(kind: pb.LimitKind.ValueType, typed: str) -> pb.SetLimit:
    word, _, amount = (part.strip() for part in typed.lower().partition("="))
    periods = {name: period for period, name in PERIODS.items()}
    if word in periods and amount == "none":
        return pb.SetLimit(kind=kind, period=periods[word])
    if word in periods and re.fullmatch("[0-9]{1,16}", amount):
        return pb.SetLimit(kind=kind, period=periods[word], amount=int(amount))
    raise UnusableInput(
        f"--{KINDS[kind]} takes day, week or month, then = and minor units up to "
        f"{MAX_WALLET_AMOUNT} or none, such as day=5000; not {typed[:40]!a}"
    )


def _show(typed: str, response: pb.RestrictPlayerResponse, as_json: bool) -> None:
    answer(response, *standing_of(typed, response.player), as_json=as_json)
