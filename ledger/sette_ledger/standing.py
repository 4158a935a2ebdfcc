"""A player's book: their suspension or exclusion, and their limits, across all currencies."""

import hashlib
import uuid

from sette import v1 as pb
from sette_book import control, names
from sette_book.refusal import Refusal
from sette_book.step import Step
from sette_book.stored import Stored
from sette_ledger import gap
from sette_ledger.accounts import Accounts
from sette_ledger.days import DAY_MS, spell
from sette_ledger.limits import KINDS, PERIODS
from sette_ledger.money import MAX_WALLET_AMOUNT, check_amount, check_currency

EASING_DELAY_MS = DAY_MS
# For the player and the operator each: all nine limits in 16 currencies.
MAX_LIMITS = 144
MIN_CHECK_MS, MAX_CHECK_MS = 1_000, DAY_MS
OWN_CHOICE = "the player's own choice"
MAX_RESTRICTION_MS = 100 * 366 * DAY_MS

_CONTROLS = {
    pb.RESTRICTION_UNSPECIFIED: "reinstate_player",
    pb.RESTRICTION_SUSPENDED: "suspend_player",
    pb.RESTRICTION_EXCLUDED: "exclude_player",
}


class Player(Stored, tag="player"):
    # An encoded `Standing`, as of the book's last record.
    standing: bytes = b""

    @property
    def accounts(self) -> Accounts:
        """Always empty: this book holds no money."""
        return Accounts("")

    def at(self, now_ms: int) -> pb.Standing:
        """A suspension ends and a limit eases by the clock alone, with no record."""
        kept = pb.Standing.FromString(self.standing)
        standing = pb.Standing(reality_check_ms=kept.reality_check_ms)
        if kept.break_until_ms > now_ms:
            standing.break_until_ms = kept.break_until_ms
        if kept.restriction != pb.RESTRICTION_SUSPENDED or not 0 < kept.until_ms <= now_ms:
            standing.restriction, standing.until_ms = kept.restriction, kept.until_ms
        for limit in kept.limits:
            if 0 < limit.eases_ms <= now_ms:
                if not limit.HasField("eases_to"):
                    continue
                _set_now(limit, limit.eases_to)
            standing.limits.append(limit)
        return standing


def restore(carried: pb.Carried) -> Player:
    return Player(carried.standing.SerializeToString())


def decide(player: Player | None, step: Step) -> Player:
    standing, command = (player or Player()).at(step.now_ms), step.record.command
    match command.WhichOneof("kind"):
        case "restrict":
            _restrict(standing, step, command.restrict)
        case "set_limit":
            _set_limit(standing, step, command.set_limit)
        case "set_reality_check":
            _set_reality_check(standing, step, command.set_reality_check.interval_ms)
        case "note":
            step.require(pb.ROLE_OPERATOR)
            note = command.note
            control.record(step, note.what, note.reason, note.before, note.after)
        case "bridge_gap":
            gap.check_no_money(command.bridge_gap)
            before, standing = standing, command.bridge_gap.state.standing
            gap.announce(step, _describe(before), _describe(standing))
        case _:
            raise Refusal(pb.REASON_MALFORMED_REQUEST, "a player's book takes no such command")
    step.record.carried.standing.CopyFrom(standing)
    return Player(standing.SerializeToString())


def as_facts(standing: pb.Standing, currency: str, sequence: int) -> pb.Facts:
    """What a wallet in this currency is told, when the player's book has so many records."""
    return pb.Facts(
        barred=bool(standing.restriction),
        limits=[limit for limit in standing.limits if limit.currency == currency],
        standing_sequence=sequence,
    )


def removal_id(players_head: bytes, table_book: str) -> str:
    """The request id under which the service takes a barred player from a table. It looks like any
    other, unless one knows the hash of the latest record in the player's own book."""
    digest = hashlib.sha256(players_head + table_book.encode()).digest()
    return str(uuid.UUID(bytes=digest[:16], version=4))


def describe_restriction(restriction: pb.Restriction.ValueType, until_ms: int) -> str:
    if restriction == pb.RESTRICTION_SUSPENDED:
        return f"suspended until {spell(until_ms) if until_ms else 'reinstated'}"
    if restriction == pb.RESTRICTION_EXCLUDED:
        return f"excluded until at least {spell(until_ms)}" if until_ms else "excluded"
    return "free to play"


def describe_limit(limit: pb.Limit) -> str:
    words = f"{KINDS[limit.kind]} limit {limit.amount} {limit.currency} a {PERIODS[limit.period]}"
    if limit.eases_ms:
        eased = limit.eases_to if limit.HasField("eases_to") else "none"
        words += f", {eased} from {spell(limit.eases_ms)}"
    return words


def _describe(standing: pb.Standing) -> str:
    restriction = describe_restriction(standing.restriction, standing.until_ms)
    return "; ".join([restriction, *map(describe_limit, standing.limits)])


def _restrict(standing: pb.Standing, step: Step, order: pb.Restrict) -> None:
    own = _is_own(step)
    if order.restriction not in _CONTROLS:
        raise _malformed("the restriction is of no known kind")
    if order.until_ms and not order.restriction:
        raise _malformed("a reinstatement takes no time")
    if order.until_ms and not 0 < order.until_ms - step.now_ms <= MAX_RESTRICTION_MS:
        raise _malformed("the time must be in the future, by 100 years at most")
    before = describe_restriction(standing.restriction, standing.until_ms)
    if standing.restriction == pb.RESTRICTION_EXCLUDED:
        shortened = standing.until_ms > max(step.now_ms, order.until_ms)
        if shortened or order.restriction == pb.RESTRICTION_SUSPENDED:
            raise Refusal(pb.REASON_EXCLUSION_STANDS, f"the player is {before}")
    if own and not _is_as_strict(order, standing):
        detail = f"a player may only make their restriction stricter, and is {before}"
        raise Refusal(pb.REASON_WRONG_ROLE, detail)
    if own and order.restriction == pb.RESTRICTION_SUSPENDED and order.until_ms:
        standing.break_until_ms = order.until_ms
    own_break = pb.Standing(restriction=pb.RESTRICTION_SUSPENDED, until_ms=standing.break_until_ms)
    stands = order if not own_break.until_ms or _is_as_strict(order, own_break) else own_break
    after = describe_restriction(stands.restriction, stands.until_ms)
    if stands is own_break and after == before:
        raise Refusal(pb.REASON_EXCLUSION_STANDS, f"by their own choice, the player is {before}")
    standing.restriction, standing.until_ms = stands.restriction, stands.until_ms
    control.record(
        step, _CONTROLS[order.restriction], order.reason or OWN_CHOICE * own, before, after
    )


def _is_as_strict(order: pb.Restrict, standing: pb.Standing) -> bool:
    """A suspension with no time lasts until it is lifted. An exclusion never ends by itself."""
    if order.restriction == standing.restriction == pb.RESTRICTION_SUSPENDED:
        return not order.until_ms or 0 < standing.until_ms <= order.until_ms
    return order.restriction != pb.RESTRICTION_UNSPECIFIED


def _set_reality_check(standing: pb.Standing, step: Step, interval_ms: int) -> None:
    step.require(pb.ROLE_PLAYER)
    _is_own(step)
    if interval_ms and not MIN_CHECK_MS <= interval_ms <= MAX_CHECK_MS:
        raise _malformed(f"interval_ms must be zero, or {MIN_CHECK_MS} to {MAX_CHECK_MS}")
    before, after = (
        f"a reality check every {each / 1000:g} s" if each else "no reality check"
        for each in (standing.reality_check_ms, interval_ms)
    )
    control.record(step, "set_reality_check", OWN_CHOICE, before, after)
    standing.reality_check_ms = interval_ms


def _is_own(step: Step) -> bool:
    """Whether the player gives the command. Only they and the operator may."""
    step.require(pb.ROLE_OPERATOR, pb.ROLE_PLAYER)
    own = step.record.actor.role == pb.ROLE_PLAYER
    if own and step.record.book != names.player_book(step.record.actor.id):
        raise Refusal(pb.REASON_NOT_YOURS, "a player may limit only themselves")
    return own


def _set_limit(standing: pb.Standing, step: Step, order: pb.SetLimit) -> None:
    own = _check_limit(step, order)
    amount = order.amount if order.HasField("amount") else None
    peers = [limit for limit in standing.limits if limit.set_by_player == own]
    wanted = (order.kind, order.period, order.currency)
    limit = next((p for p in peers if (p.kind, p.period, p.currency) == wanted), None)
    before = "no limit" if limit is None else describe_limit(limit)
    if limit is not None:
        _change(limit, amount, step.now_ms)
    elif amount is not None:
        if len(peers) >= MAX_LIMITS:
            raise Refusal(pb.REASON_TOO_MANY_LIMITS, f"{MAX_LIMITS} limits are set already")
        limit = standing.limits.add(
            kind=order.kind,
            period=order.period,
            currency=order.currency,
            amount=amount,
            set_by_player=own,
        )
    after = "no limit" if limit is None else describe_limit(limit)
    control.record(step, "set_limit", order.reason or OWN_CHOICE * own, before, after)


def _check_limit(step: Step, order: pb.SetLimit) -> bool:
    """Whether the limit is the player's own."""
    own = _is_own(step)
    if order.kind not in KINDS or order.period not in PERIODS:
        raise _malformed("a limit needs a kind and a period")
    check_currency(order.currency)
    if order.amount:
        check_amount("amount", order.amount, MAX_WALLET_AMOUNT)
    return own


def _change(limit: pb.Limit, amount: int | None, now_ms: int) -> None:
    if amount is not None and amount <= limit.amount:
        _set_now(limit, amount)
        return
    asked_before = limit.eases_to if limit.HasField("eases_to") else None
    if limit.eases_ms and asked_before == amount:
        return
    limit.eases_ms = now_ms + EASING_DELAY_MS
    limit.ClearField("eases_to")
    if amount is not None:
        limit.eases_to = amount


def _set_now(limit: pb.Limit, amount: int) -> None:
    limit.amount, limit.eases_ms = amount, 0
    limit.ClearField("eases_to")


def _malformed(detail: str) -> Refusal:
    return Refusal(pb.REASON_MALFORMED_REQUEST, detail)
