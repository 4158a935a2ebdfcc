"""Showing what the verifier found: the verdict, the trial balance and what is unfinished."""

from collections.abc import Sequence
from typing import Any

import msgspec
from rich import box
from rich.table import Table
from rich.text import Text

from sette_audit.verdict import (
    Excuse,
    Failure,
    Gap,
    GapRecord,
    InPlay,
    TrialBalance,
    UnprovedFacts,
    Verdict,
)
from sette_book import names
from sette_cli.args.dates import format_time
from sette_cli.output import plain, stdout

_MAX_LISTED = 20
_PART_CANNOT_SHOW = (
    "It cannot show how its opening balances came about, what any other book or record holds, "
    "or that nothing was left out. Its pauses, exclusions and limits are taken as stated."
)
_EXCUSES: dict[Excuse, str] = {
    "log_unread": "the worker says that it could not read the log",
    "recovery": "a recovery may have lost records of that book",
    "gap": "a gap has lost records of that book",
    "old_release": "release 0.1.0 could be this late",
}


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    return dict(msgspec.to_builtins(verdict))


def print_verdict(verdict: Verdict) -> None:
    if verdict.failure:
        print_failure(verdict.failure)
        return
    rounds = _count(verdict.rounds, "round")
    if verdict.void_rounds:
        rounds += f" (and {verdict.void_rounds:,} void)"
    extent = f"{_count(verdict.records, 'record')} in {_count(verdict.books, 'book')}"
    if verdict.partial:
        stdout.print(
            Text.assemble(("Partial trail", "bold yellow"), f": {rounds}, {extent}, verified.")
        )
        stdout.print(f"It covers {plain(verdict.covers or '')}.")
        stdout.print(_PART_CANNOT_SHOW)
    else:
        stdout.print(Text.assemble(("Verified", "bold green"), f" {rounds}, {extent}."))
    for gap in verdict.gaps:
        stdout.print(Text.assemble(("Gap", "bold yellow"), f": {plain(describe_gap(gap))}"))
    if verdict.facts_checked:
        facts = _count(verdict.facts, "fact")
        stdout.print(f"Pauses, exclusions and limits: {facts} borne out by their books.")
    if unproved := sum(each.records for each in verdict.unproved_facts):
        line = f": {_count(unproved, 'fact')} not borne out, for the reasons listed below."
        stdout.print(Text.assemble(("Unproved", "bold yellow"), line))
    if verdict.signer_checked:
        stdout.print(f"Signed by the operator's key {verdict.signer}.")
    else:
        stdout.print(
            f"The signer is unchecked: anyone could have made key {verdict.signer} and this file. "
            "Pass --key with the operator's public key.",
            style="bold yellow",
        )
    if verdict.checkpoint_size is not None:
        stdout.print(
            f"All that the checkpoint of size {verdict.checkpoint_size:,} covers is intact."
        )
    print_trial_balance(verdict.trial_balance, partial=verdict.partial)
    print_list("Records", [f"{e.book}, {e.first:,} to {e.last:,}" for e in verdict.extents])
    print_list(
        "Transfers whose other side is outside this file",
        [
            f"{t.amount:,} {t.currency} from {t.source} to {t.destination}"
            for t in verdict.crossings
        ],
    )
    print_list(
        "In transit",
        [
            f"{t.amount:,} {t.currency} from {t.source} to {t.destination}, {t.state}"
            for t in verdict.in_transit
        ],
    )
    print_list("In play, with the seed still secret", [*map(_unrevealed, verdict.in_play)])
    print_list(
        "Recoveries, before which records may have been lost",
        [
            f"{format_time(r.began_ms)}: {_count(r.records, 'record')}, with "
            f"{_count(r.debits, 'debit')}{_amounts(r.debited)} and "
            f"{_count(r.answers, 'answer')}{_amounts(r.credited)} supplied"
            for r in verdict.recoveries
        ],
    )
    print_list("Abandoned, with the seed lost", [*map(_unrevealed, verdict.abandoned)])
    print_list("Unproved facts", [*map(_unproved, verdict.unproved_facts)])
    for gap in verdict.gaps:
        print_gap_records(f"Set on the operator's word, {format_time(gap.began_ms)}", gap)


def describe_gap(gap: Gap) -> str:
    books = _count(len({record.book for record in gap.records}), "book")
    money = "".join(
        f" In {code}, owners gained {gap.gained[code]:,} and lost {gap.lost[code]:,}, and the net "
        f"amount is {net:+,}."
        for code, net in sorted(gap.net.items())
    )
    return (
        f"at least {_count(gap.lost_records, 'record')} lost. On {format_time(gap.began_ms)} the "
        f"operator set the state of {books}, which nothing proves.{money}"
    )


def print_gap_records(title: str, gap: Gap) -> None:
    """The most money first, as only so many are shown."""
    records = sorted(gap.records, key=lambda r: -r.staged_amount - sum(map(abs, r.gains.values())))
    print_list(title, [*map(_gap_record, records)])


def _gap_record(record: GapRecord) -> str:
    line = f"{record.book} record {record.record:,}: from {record.before} to {record.after}"
    if names.is_table(record.book):
        line += "".join(f"; {owner} {amount:+,}" for owner, amount in record.gains.items())
    if record.stages:
        line += f"; {_count(record.stages, 'step')} of transfers, for {record.staged_amount:,}"
    return line


def _amounts(by_currency: dict[str, int]) -> str:
    listed = ", ".join(f"{amount:,} {code}" for code, amount in sorted(by_currency.items()))
    return f" ({listed})" if listed else ""


def _unproved(facts: UnprovedFacts) -> str:
    return (
        f"{facts.source} does not bear out {_count(facts.records, 'record')} from "
        f"{format_time(facts.from_ms)} to {format_time(facts.to_ms)}, such as {facts.book} record "
        f"{facts.record:,}: {_EXCUSES[facts.why]}"
    )


def _unrevealed(draw: InPlay) -> str:
    return (
        f"{draw.book} round {draw.round}: {draw.amount:,} {draw.currency} at stake, "
        f"{_count(draw.unreplayed_records, 'record')} not replayed"
    )


def print_trial_balance(balances: Sequence[TrialBalance], *, partial: bool = False) -> None:
    """A table for each currency, since side by side a narrow terminal would cut digits off."""
    for balance in balances:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.add_column(Text(f"Trial balance, {plain(balance.currency)}"))
        table.add_column("Minor units", justify="right", overflow="fold")
        if partial:
            table.add_row("Opening balances", f"{balance.opening:,}")
            table.add_row("Transfers, net", f"{balance.transferred:,}")
        table.add_row("Deposited", f"{balance.deposited:,}")
        table.add_row("Withdrawn", f"{balance.withdrawn:,}")
        if balance.shortfall:
            table.add_row("Shortfall in recoveries", f"{balance.shortfall:,}")
        if balance.gap:
            table.add_row("Gaps, net", f"{balance.gap:,}")
        table.add_row("To account for", f"{balance.due:,}", style="bold")
        table.add_row("In wallets", f"{balance.wallets:,}")
        table.add_row("In stacks", f"{balance.stacks:,}")
        table.add_row("In play", f"{balance.in_play:,}")
        table.add_row("Rake at tables", f"{balance.rake:,}")
        table.add_row("In transit", f"{balance.in_transit:,}")
        table.add_row("Accounted for", f"{balance.held:,}", style="bold")
        stdout.print()
        stdout.print(table)


def print_failure(failure: Failure) -> None:
    places = {"book": failure.book, "round": failure.round, "record": failure.record}
    place = ", ".join(f"{name} {value}" for name, value in places.items() if value is not None)
    line = f" at {place}: {failure.what}" if place else f": {failure.what}"
    compared = {"expected": failure.expected, "found": failure.found}
    details = [f"{name:<8} {value}" for name, value in compared.items() if value is not None]
    if details and not place:
        line, details = f"{line} (expected {failure.expected}, found {failure.found})", []
    stdout.print(Text.assemble(("Failed", "bold red"), plain(line)))
    for detail in details:
        stdout.print(f"  {plain(detail)}")


def print_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        stdout.print(f"\n{title}", style="bold")
    for line in lines[:_MAX_LISTED]:
        stdout.print(f"  {plain(line)}")
    if len(lines) > _MAX_LISTED:
        stdout.print(f"  and {len(lines) - _MAX_LISTED:,} more, which --json lists")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
