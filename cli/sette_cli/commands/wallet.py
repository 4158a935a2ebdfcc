"""`sette wallet`: payments, balances and corrections."""

from typing import Annotated

import typer

from sette import v1 as pb
from sette_book.names import HOUSE, OPERATOR
from sette_cli.args import dates, operating, pending, players
from sette_cli.args.operating import Amount, ById, Currency, OfBrand, Reason, Who, amount_option
from sette_cli.args.remote import connected
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stdout
from sette_cli.render import answers
from sette_cli.render.answers import answer
from sette_cli.render.pending import print_pending
from sette_cli.render.wallets import what
from sette_client import Client, SetteError
from sette_ledger.currencies import EXPONENTS, in_major_units

app = operating.group("Pay into and out of wallets, and read, correct or unfreeze them.")

_Reference = Annotated[
    str,
    typer.Option(
        "--reference",
        callback=operating.text,
        help="Name the payment by your own id for it. A repeat with the same id never "
        "moves money twice.",
        metavar="ID",
    ),
]


@app.command()
@connected("operator")
async def deposit(
    client: Client,
    player: Who,
    amount: Amount,
    currency: Currency,
    reference: _Reference,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Pay into a wallet."""
    name = _name(player, currency, brand, by_id)
    response = await client.call(pb.DepositRequest(wallet=name, amount=amount, reference=reference))
    answer(response, _told(response.line), _held(player, response.wallet), as_json=as_json)


@app.command()
@connected("operator")
async def withdraw(
    client: Client,
    player: Who,
    amount: Amount,
    currency: Currency,
    reference: _Reference,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Pay out of a wallet."""
    name = _name(player, currency, brand, by_id)
    request = pb.WithdrawRequest(wallet=name, amount=amount, reference=reference)
    async with players.explaining_refusals(client, players.owner_of(name)):
        response = await client.call(request)
    answer(response, _told(response.line), _held(player, response.wallet), as_json=as_json)


@app.command()
@connected("auditor")
async def balance(
    client: Client,
    player: Who,
    currency: Currency,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Show what a wallet holds."""
    name = _name(player, currency, brand, by_id)
    response = await client.call(pb.GetWalletRequest(wallet=name))
    # A wallet that was ever used needs no archive to vouch for its owner.
    used = response.wallet.sequence > 0
    seen = used or await players.warn_if_unseen(client, players.owner_of(name))
    if as_json:
        print_json({"ok": True, **answers.as_object(response), "seen": seen})
    elif seen is False:
        stdout.print("No such player has been seen, so there is no balance to show.")
    else:
        stdout.print(plain(_held(player, response.wallet)))


@app.command()
@connected("auditor")
async def statement(
    client: Client,
    player: Who,
    currency: Currency,
    zone: dates.ZoneOption = None,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """List all that changed a wallet's balance."""
    name = _name(player, currency, brand, by_id)
    lines = await client.statement(name.player, currency, owner_id=name.owner_id, brand=name.brand)
    seen = bool(lines) or await players.warn_if_unseen(client, players.owner_of(name))
    if as_json:
        print_json({"ok": True, "lines": [answers.as_object(line) for line in lines], "seen": seen})
        return
    answers.print_rows(
        ("Record", "Time", "What", "Amount", "Balance"),
        (
            (n.sequence, dates.format_time(n.time_ms, zone), what(n), f"{n.amount:+}", n.balance)
            for n in lines
        ),
        empty="The wallet was never used.",
    )


@app.command()
@connected("auditor")
async def find(
    client: Client,
    player: Who,
    currency: Currency,
    reference: _Reference,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Look up a deposit or withdrawal by its reference."""
    name = _name(player, currency, brand, by_id)
    async with players.explaining_refusals(client, players.owner_of(name)):
        response = await client.call(pb.FindPaymentRequest(wallet=name, reference=reference))
    found = [line for line in (response.line, response.reversal) if line.sequence]
    answer(response, *map(_told, found), as_json=as_json)


@app.command()
@connected("operator")
async def adjust(
    client: Client,
    player: Who,
    currency: Currency,
    reference: _Reference,
    reason: Reason,
    credit: Annotated[
        int | None, amount_option("Move this amount, in minor units, from the house to the player.")
    ] = None,
    debit: Annotated[
        int | None, amount_option("Move this amount, in minor units, from the player to the house.")
    ] = None,
    unseen: operating.Unseen = False,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Move money between a player's wallet and the house's, to settle a dispute."""
    if bool(credit) == bool(debit):
        raise UnusableInput("give either --credit or --debit")
    name = _name(player, currency, brand, by_id)
    if not unseen:
        await players.check_seen(client, players.owner_of(name))
    response = await client.call(
        pb.AdjustWalletRequest(
            wallet=name,
            amount=(credit or 0) - (debit or 0),
            reference=reference,
            reason=reason,
        )
    )
    lines = [_held(player, response.wallet)]
    if response.HasField("house"):
        lines.append(_held("The house", response.house))
    answer(response, *lines, as_json=as_json)


@app.command()
@connected("operator")
async def reverse(
    client: Client,
    player: Who,
    currency: Currency,
    reference: _Reference,
    reason: Reason,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Take back the whole deposit that was made under a reference."""
    name = _name(player, currency, brand, by_id)
    request = pb.ReverseDepositRequest(wallet=name, reference=reference, reason=reason)
    async with players.explaining_refusals(client, players.owner_of(name)):
        response = await client.call(request)
    answer(response, _told(response.line), _held(player, response.wallet), as_json=as_json)


@app.command()
@connected("operator")
async def unfreeze(
    client: Client,
    reason: Reason,
    player: Annotated[
        str, typer.Argument(help="The player's id in your system. Leave it out with --all.")
    ] = "",
    currency: Annotated[
        str, typer.Argument(help="The code of the wallet's currency, such as EUR.")
    ] = "",
    every: Annotated[bool, typer.Option("--all", help="Unfreeze every frozen wallet.")] = False,
    brand: OfBrand = None,
    by_id: ById = False,
    as_json: JsonOption = False,
) -> None:
    """Let a wallet that `sette recover` froze pay out and buy in again."""
    player, currency = operating.text(player), operating.currency_code(currency)
    if every == bool(player) or bool(player) != bool(currency):
        raise UnusableInput("give either PLAYER and CURRENCY, or --all")
    if every and brand:
        raise UnusableInput("--all takes the wallets of every brand, and so no --brand")
    if every:
        total = await _unfreeze_all(client, reason)
    else:
        name = _name(player, currency, brand, by_id)
        async with players.explaining_refusals(client, players.owner_of(name)):
            total = await client.call(pb.UnfreezeWalletsRequest(reason=reason, wallet=name))
    answer(total, f"Wallets unfrozen: {total.unfrozen_count:,}.", as_json=as_json)


@app.command("pending")
@connected("operator")
async def list_pending(
    client: Client,
    retry: Annotated[
        str,
        typer.Option(metavar="ID", help="Send this transaction again now, or `all` of them."),
    ] = "",
    settle: Annotated[
        str,
        typer.Option(
            metavar="ID",
            help="Record that you have settled this transaction with the platform yourself. "
            "It is then never sent.",
        ),
    ] = "",
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Record this as why. --settle needs it.")
    ] = "",
    brand: Annotated[str, typer.Option(help="Take only this brand's transactions.")] = "",
    as_json: JsonOption = False,
) -> None:
    """List the money that waits on platforms, and retry or settle it."""
    if settle and (retry or not reason.strip() or settle.strip().lower() == pending.EVERY):
        raise UnusableInput("--settle takes one transaction and a --reason, and no --retry")
    found = await pending.list_all(client, brand.strip())
    if retry or settle:
        for each in pending.chosen(found, retry or settle):
            await _attend(client, each, operating.text(reason) or "a retry", settle=bool(settle))
        found = await pending.list_all(client, brand.strip())
    if as_json:
        print_json({"ok": True, **answers.as_object(found)})
    else:
        print_pending(found)


async def _attend(client: Client, each: pb.PendingCall, reason: str, *, settle: bool) -> None:
    request = pb.AttendPendingRequest(
        wallet=pb.WalletName(owner_id=each.owner_id, currency=each.currency),
        attend=pb.AttendCall(transaction_id=each.call.transaction_id, settle=settle, reason=reason),
    )
    try:
        await client.call(request)
    except SetteError as error:
        # It went through meanwhile, which only someone who was settling it must know.
        if settle or error.reason != "UNKNOWN_PAYMENT":
            raise


async def _unfreeze_all(client: Client, reason: str) -> pb.UnfreezeWalletsResponse:
    request = pb.UnfreezeWalletsRequest(reason=reason, all=True)
    total = pb.UnfreezeWalletsResponse()
    while True:
        page = await client.call(request)
        total.unfrozen_count += page.unfrozen_count
        request.page_token = page.next_page_token
        if not request.page_token:
            return total


def _name(player: str, currency: str, brand: str | None, by_id: bool) -> pb.WalletName:
    if players.named(player, brand, by_id=by_id).HasField("player_id"):
        return pb.WalletName(owner_id=player, currency=currency)
    if player in (HOUSE, OPERATOR):
        # Taken as a subject, it would quietly put the house's money in a player's wallet.
        raise UnusableInput(f"add --id to name the {player}'s own wallet")
    return pb.WalletName(player=player, currency=currency, brand=brand or "")


def _held(typed: str, wallet: pb.Wallet) -> str:
    if wallet.platform_trouble:
        return f"The platform gave no balance for {typed}: {wallet.platform_trouble}."
    moving = f", and {wallet.in_transit} in transit" if wallet.in_transit else ""
    if wallet.pending_amount:
        moving += f", and is owed {wallet.pending_amount} that waits on the platform"
    held = f"{typed} holds {wallet.balance} {wallet.currency}{moving}, in minor units."
    if wallet.balance and EXPONENTS.get(wallet.currency):
        major = in_major_units(wallet.balance, wallet.currency)
        return f"{held} That balance is {major} {wallet.currency}."
    return held


def _told(line: pb.StatementLine) -> str:
    when = dates.format_time(line.time_ms)
    return f"Record {line.sequence}, {when}: {what(line)}, {line.amount:+}"
