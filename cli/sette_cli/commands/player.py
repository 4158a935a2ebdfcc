"""`sette player`: suspensions, exclusions and limits."""

import re
from typing import Annotated, Any

import typer

from sette import v1 as pb
from sette_cli.args import dates, players
from sette_cli.args.operating import OfBrand, Reason, Unseen, Who, currency_code, group, text
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, UnusableInput
from sette_cli.render.answers import answer
from sette_client import Client, SetteError
from sette_ledger.limits import KINDS, PERIODS
from sette_ledger.money import MAX_WALLET_AMOUNT
from sette_ledger.standing import describe_limit, describe_restriction

app = group("Suspend, exclude or reinstate a player, and read or set their limits.")


def _limit_option(what: str) -> Any:
    return typer.Option(
        metavar="PERIOD=AMOUNT",
        help=f"Limit {what} for a day, week or month, in minor units, as in day=5000 or week=none. "
        "Repeat this for several periods.",
    )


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
    player = response.player
    standing = describe_restriction(player.restriction, player.until_ms)
    lines = [
        f"  {describe_limit(held.limit)}; {held.used} used; "
        f"set by the {'player' if held.limit.set_by_player else 'operator'}"
        for held in player.limits
    ]
    heading = f"{typed} ({player.player_id}) is {standing}."
    heading += " Limits are in minor units." if lines else ""
    lines = lines or ["  no limits"]
    if interval_ms := player.reality_check.interval_ms:
        lines.append(f"  a reality check every {interval_ms / 60_000:g} minutes")
    answer(response, heading, *lines, as_json=as_json)
