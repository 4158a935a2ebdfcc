"""A player's standing, and all that support staff see of them at a glance."""

from collections.abc import Sequence
from typing import NamedTuple

from sette import v1 as pb
from sette_cli.args.dates import format_time
from sette_cli.output import plain, print_json, stdout
from sette_cli.render.answers import as_object, print_rows
from sette_cli.render.story.words import signed
from sette_cli.render.wallets import what
from sette_ledger.standing import describe_limit, describe_restriction


class Overview(NamedTuple):
    person: pb.Person
    player: pb.Player
    wallets: Sequence[pb.Wallet]
    seats: Sequence[pb.PlayerSeat]
    rounds: Sequence[pb.RoundSummary]
    # Each with its currency.
    payments: Sequence[tuple[str, pb.StatementLine]]


def standing_of(called: str, player: pb.Player) -> list[str]:
    standing = describe_restriction(player.restriction, player.until_ms)
    lines = [
        f"  {describe_limit(held.limit)}; {held.used} used; "
        f"set by the {'player' if held.limit.set_by_player else 'operator'}"
        for held in player.limits
    ]
    heading = f"{called} ({player.player_id}) is {standing}."
    heading += " Limits are in minor units." if lines else ""
    lines = lines or ["  no limits"]
    if interval_ms := player.reality_check.interval_ms:
        lines.append(f"  a reality check every {interval_ms / 60_000:g} minutes")
    return [heading, *lines]


def print_overview(seen: Overview, zone: str | None, *, as_json: bool) -> None:
    if as_json:
        print_json(
            {
                "ok": True,
                "person": as_object(seen.person),
                "player": as_object(seen.player),
                "wallets": list(map(as_object, seen.wallets)),
                "seats": list(map(as_object, seen.seats)),
                "rounds": list(map(as_object, seen.rounds)),
                "payments": [{"currency": c, **as_object(line)} for c, line in seen.payments],
            }
        )
        return
    person = seen.person
    called = ", ".join(filter(None, (person.name, person.subject))) or "An erased player"
    for text in standing_of(called, seen.player):
        stdout.print(plain(text))
    wallets = [(w.currency, _balance(w), f"{w.in_transit:,}", _remarks(w)) for w in seen.wallets]
    _section("Wallets", ("Currency", "Balance", "In transit", "Remarks"), wallets)
    seats = [
        (
            *(seat.table_id, seat.seat, seat.currency),
            *(f"{amount:,}" for amount in (seat.stack, seat.in_play, seat.pending)),
            "leaving" * seat.leaving,
        )
        for seat in seen.seats
    ]
    _section("Seats", ("Table", "Seat", "Currency", "Stack", "In play", "Top-up", "Remarks"), seats)
    rounds = [
        (
            format_time(each.ended_ms, zone),
            each.table_id,
            each.round,
            ("banker" if seat.banker else "player") + ", void" * each.void,
            f"{signed(seat.net)} {each.currency}",
        )
        for each in seen.rounds
        for seat in each.seats
        if seat.player_id == person.id
    ]
    _section("Latest rounds", ("Ended", "Table", "Round", "As", "Result"), rounds)
    payments = [
        (format_time(line.time_ms, zone), what(line), f"{signed(line.amount)} {currency}")
        for currency, line in seen.payments
    ]
    _section("Latest payments", ("Time", "What", "Amount"), payments)
    stdout.print("\nAmounts are in minor units.")


def _section(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    stdout.print(f"\n{title}", style="bold")
    print_rows(headings, rows, empty="  none")


def _balance(wallet: pb.Wallet) -> str:
    return "unknown" if wallet.platform_trouble else f"{wallet.balance:,}"


def _remarks(wallet: pb.Wallet) -> str:
    remarks = (
        wallet.frozen and "frozen",
        wallet.seamless and "kept by the platform",
        wallet.platform_trouble,
        bool(wallet.pending_amount) and f"owed {wallet.pending_amount:,}",
    )
    return "; ".join(remark for remark in remarks if remark)
