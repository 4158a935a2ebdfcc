"""`sette report`: figures for an auditor, from a trail that is verified first."""

import asyncio
import functools
import sqlite3
import tempfile
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn

import msgspec
import typer

from sette import v1 as pb
from sette_audit.reports import REPORTS, Kind, report
from sette_audit.reports.lines import Scope, census, read_records
from sette_audit.reports.settlement import Period
from sette_audit.reports.sheet import Unreconciled
from sette_audit.reports.shown import AGREEMENT, Shown, who
from sette_audit.verify import NotATrail, Verdict, verify
from sette_book import names
from sette_book.refusal import Refusal
from sette_cli import eventloop
from sette_cli.args import dates, players
from sette_cli.args.evidence import UNCHECKED_SIGNER, KeyOption, read_key
from sette_cli.args.operating import brand_option
from sette_cli.args.remote import connected, own_brand
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, progress, stderr, stdout
from sette_cli.render import report as render
from sette_cli.render.files import save
from sette_cli.render.verdicts import print_failure, verdict_json
from sette_client import Client, SetteError

_IDS_PER_CALL = 1_000
_MAX_TYPED_CHARACTERS = 1_000
_PROOF = ("records", "books", "signer", "signer_checked", "exported_ms", "partial", "covers")


class _Order(NamedTuple):
    kind: Kind
    # Its player is as typed, and may still be a subject.
    scope: Scope
    zone: str | None
    key: bytes | None
    as_csv: bool
    as_json: bool


class _People(dict[str, pb.Person]):
    """Who is behind opaque ids, for as long as the service will say."""

    def __init__(self, client: Client | None) -> None:
        self.client = client

    async def learn(self, ids: Iterable[str]) -> None:
        wanted = sorted(set(ids) - {names.HOUSE, names.OPERATOR, *self})
        try:
            while wanted and self.client:
                answer = await self.client.call(pb.GetPeopleRequest(ids=wanted[:_IDS_PER_CALL]))
                self.update((person.id, person) for person in answer.people)
                del wanted[:_IDS_PER_CALL]
        except SetteError as error:
            self.client = None
            stderr.print(f"Showing opaque ids, since the service gave no names: {error.reason}.")


async def _report(
    client: Client | None,
    kind: Annotated[
        Kind,
        typer.Argument(
            metavar="KIND", case_sensitive=False, help="The report to make, from the list above."
        ),
    ],
    trail: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Read this trail, instead of exporting one from the service."
        ),
    ] = None,
    key: KeyOption = None,
    since: dates.SinceOption = None,
    until: dates.UntilOption = None,
    zone: dates.ZoneOption = None,
    player: Annotated[
        str | None,
        typer.Option(
            metavar="PLAYER",
            help="Report on this player. Give their id in your system, their opaque id, or "
            "`house`.",
        ),
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="ID", help="Include only this table.")
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="Include only this currency, such as EUR.")
    ] = None,
    brand: Annotated[
        str | None,
        brand_option("Include only what concerns this brand, and take PLAYER to be of it."),
    ] = None,
    by: Annotated[
        Period | None,
        typer.Option(
            case_sensitive=False, help="In settlement or revenue, give each day or month its rows."
        ),
    ] = None,
    transactions: Annotated[
        bool,
        typer.Option("--transactions", help="List the transactions behind a settlement, with ids."),
    ] = False,
    large: Annotated[
        int | None,
        typer.Option(
            metavar="AMOUNT",
            min=1,
            help="In the events report, also list payments and wins of at least this amount.",
        ),
    ] = None,
    no_names: Annotated[
        bool,
        typer.Option(
            "--no-names",
            help="Show players only by the opaque ids that stand for them in the books.",
        ),
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Report on the books, from a trail that is verified first. Amounts are in minor units.

    - balance: the trial balance
    - statement: every change in one player's money
    - daily: stakes, wins, rake and the house's result by day
    - sales: sales of the bank
    - voids: void and interrupted rounds
    - return: observed against theoretical return
    - events: the operator's controls, and other significant events
    - flow: net money between pairs of players, through hands and sales
    - settlement: what each brand paid in and got back, and what the brands owe each other
    - revenue: stakes, winnings, the house's win, rake and gross gaming revenue, by brand and pool
    - collusion: pairs in which one player may be passing money to the other, most suspect first

    Exits with 1 if the trail fails, or if the report differs from the ledger.
    """
    chosen = {"player": player, "table": table, "large": large, "by": by}
    for option, value in (chosen | {"transactions": transactions or None}).items():
        if value is not None and option not in REPORTS[kind].filters:
            fitting = ", ".join(name for name, each in REPORTS.items() if option in each.filters)
            raise UnusableInput(f"--{option} does not apply to {kind}, only to {fitting}")
    if kind is Kind.STATEMENT and player is None:
        raise UnusableInput("a statement needs --player, with a subject or an opaque id")
    if by and transactions:
        raise UnusableInput("choose either --by or --transactions")
    if as_csv and as_json:
        raise UnusableInput("choose either --csv or --json")
    from_ms, to_ms = dates.period(since, until, zone)
    scope = Scope(
        from_ms=from_ms,
        to_ms=to_ms,
        zone=dates.time_zone(zone),
        currency=_typed("--currency", currency).upper(),
        table_id=_typed("--table", table),
        player_id=_typed("--player", player),
        large=large or 0,
        brand=brand or "",
        by=by or "",
        transactions=transactions,
    )
    players.named(scope.player_id, brand)  # refuses an opaque id of another brand
    order = _Order(kind, scope, zone, read_key(key) if key else None, as_csv, as_json)
    try:
        with tempfile.TemporaryDirectory(prefix="sette-") as scratch:
            if trail is None and client:
                await _export(client, order, trail := Path(scratch) / "trail.sette")
            assert trail, "`command` goes without a client only if it has a trail"
            await _read(trail, order, _People(None if no_names else client))
    except Unreconciled as error:
        _fail(order, f"the report does not reconcile with the ledger, at {error}")
    except sqlite3.OperationalError as error:
        raise UnusableInput(f"cannot use the temporary folder ({error}); set TMPDIR") from None


@functools.wraps(connected("auditor")(_report))
def command(**options: Any) -> None:
    # With a trail file the service gives only names, so the report goes on without it.
    began = False

    @functools.wraps(_report)
    async def served(client: Client, /, **own: Any) -> None:
        nonlocal began
        began = True
        await _report(client, **own)

    if not (options["trail"] and options["no_names"]):
        try:
            return connected("auditor")(served)(**options)
        except UnusableInput as error:
            if began or not options["trail"]:
                raise
            stderr.print(f"Showing opaque ids, with no service to ask: {plain(str(error))}")
    own = {name: value for name, value in options.items() if name in _report.__annotations__}
    return eventloop.run(_report(None, **own))


def _typed(option: str, text: str | None) -> str:
    if text is None:
        return ""
    if not text.strip():
        raise UnusableInput(f"{option} is empty")
    try:
        return names.check_text(option, text.strip(), _MAX_TYPED_CHARACTERS)
    except Refusal as refusal:
        raise UnusableInput(refusal.detail) from None


async def _export(client: Client, order: _Order, file: Path) -> None:
    """Not narrowed to a brand, which would leave out its players' part in shared tables."""
    scope = order.scope
    request = pb.ExportRequest(
        table_ids=[scope.table_id] if scope.table_id else [],
        from_ms=0 if REPORTS[order.kind].cumulative else scope.from_ms,
        to_ms=scope.to_ms,
    )
    async with aclosing(client.stream(request)) as responses:
        await save((response.chunk async for response in responses), file)


async def _read(trail: Path, order: _Order, people: _People) -> None:
    verdict = await asyncio.to_thread(_verified, trail, order)
    scope, notes = await _settle(trail, order.scope, people, partial=verdict.partial)
    if verdict.partial:
        notes.append(f"The trail is partial, and the report sees only {verdict.covers}.")
    with report(order.kind, read_records(trail), scope) as sheet:
        await people.learn([*sheet.people(), *filter(None, [scope.player_id])])
        sheet.notes += notes
        shown = Shown(sheet, people, scope.zone)
        if order.as_json:
            asked = msgspec.structs.asdict(scope) | {"zone": str(scope.zone)}
            proof = {name: getattr(verdict, name) for name in _PROOF}
            render.write_json(shown, {"ok": True, "report": order.kind, **asked, "trail": proof})
            return
        if order.as_csv:
            render.write_csv(shown)
        else:
            stdout.print(plain(_title(order, scope, people)), end="\n\n", style="bold")
            render.write_table(shown)
            stdout.print()
        for note in (AGREEMENT, *sheet.notes):
            (stderr if order.as_csv else stdout).print(plain(note), soft_wrap=False)


def _verified(trail: Path, order: _Order) -> Verdict:
    try:
        with progress("Verifying bytes", trail.stat().st_size) as advance:
            # A false fact changes no figure, and reports are how it is looked into.
            verdict = verify(trail, order.key, progress=advance, check_facts=False)
    except (NotATrail, OSError, BrokenExecutor) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnusableInput(f"cannot verify {trail} as a trail: {cause}") from None
    if verdict.failure:
        if not (order.as_json or order.as_csv):
            print_failure(verdict.failure)
        what = f"the trail does not verify, so there is no report: {verdict.failure.what}"
        _fail(order, what, trail=verdict_json(verdict))
    stderr.print(f"Verified the trail: {verdict.records:,} records, by key {verdict.signer}.")
    if not verdict.signer_checked:
        stderr.print(UNCHECKED_SIGNER)
    return verdict


async def _settle(
    trail: Path, scope: Scope, people: _People, *, partial: bool
) -> tuple[Scope, list[str]]:
    """Turn a subject into its id, and tell a mistyped filter from a quiet period."""
    if not (scope.player_id or scope.table_id or scope.currency or scope.brand):
        return scope, []
    known, notes = census(read_records(trail)), []
    if scope.player_id and scope.player_id not in known["player"]:
        await people.learn(known["player"])
        found = [person.id for person in people.values() if person.subject == scope.player_id]
        if not found and not people.client:
            raise UnusableInput(
                f"no opaque id in the trail is {scope.player_id!r}, "
                "and a subject needs the service to say whose it is"
            )
        if found:
            scope = msgspec.structs.replace(scope, player_id=await _one_of(found, scope, people))
    filters = {"player": scope.player_id, "table": scope.table_id, "currency": scope.currency}
    for name, value in (filters | {"brand": scope.brand}).items():
        if value and value not in known[name]:
            if not partial:
                raise UnusableInput(f"the trail has no {name} {value!r}")
            notes.append(f"This part of the books has no {name} {value!r}.")
    return scope, notes


async def _one_of(namesakes: list[str], scope: Scope, people: _People) -> str:
    """The same subject in two brands is two players."""
    by_brand = {names.brand_of(player_id): player_id for player_id in namesakes}
    own = await own_brand(people.client) if people.client else ""
    if (brand := scope.brand or own or names.DEFAULT_BRAND) not in by_brand:
        raise UnusableInput(
            f"the trail has no player {scope.player_id!r} of the brand {brand}, "
            f"but has one of {' and of '.join(sorted(by_brand))}; choose with --brand"
        )
    return by_brand[brand]


def _title(order: _Order, scope: Scope, people: _People) -> str:
    parts = [
        REPORTS[order.kind].title,
        scope.player_id and f"player {who(scope.player_id, people)}",
        scope.table_id and f"table {scope.table_id}",
        scope.brand and f"brand {scope.brand}",
        scope.currency,
        scope.from_ms and f"from {dates.format_time(scope.from_ms, order.zone)}",
        scope.to_ms and f"before {dates.format_time(scope.to_ms, order.zone)}",
        f"times in {scope.zone}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _fail(order: _Order, what: str, **more: object) -> NoReturn:
    stderr.print(f"sette: {plain(what)}", style="bold red")
    if order.as_json:
        print_json({"ok": False, "error": what, **more})
    raise typer.Exit(1)
