"""Properly signed trails in which each book replays, held to the pauses, exclusions and limits."""

import pytest

from sette import v1 as pb
from sette_audit import verify
from sette_audit.claims import OLD_WAIT_MS
from sette_audit.fact_check import EXCUSED_DAYS
from sette_audit.frames import Kind
from sette_audit.sources import TOLERANCE_MS
from sette_audit.verdict import Failure
from sette_engine import versions
from sette_ledger.days import DAY_MS
from tests.audit.trails import (
    DEPOSIT,
    OPERATOR,
    SERVICE,
    TABLE,
    Stamping,
    events,
    reseal,
    split,
    wallet,
)

WEEK_MS = 7 * DAY_MS
LATE_MS = TOLERANCE_MS + 1_000
FREE, SUSPENDED = pb.RESTRICTION_UNSPECIFIED, pb.RESTRICTION_SUSPENDED
PLAYS_ON = "a suspended or excluded player plays on"


class Released(Stamping):
    rules_version = versions.FIRST


def solo(kind=Stamping, **rules):
    """Only `pa` plays, against the house."""
    return kind().open_table(players=["pa"], house_banked=True, rules=pb.Rules(**rules))


def until(casino, phase):
    while casino.states[TABLE].phase != phase:
        casino.move()
    return casino


def act(casino, kind, **fields):
    table = casino.states[TABLE]
    moment = {"round": table.draw, "decision": table.decision}
    return casino.act(table.seat_of("pa").number, kind=f"ACTION_KIND_{kind}", **moment, **fields)


def deposit(casino, owner_id="pa"):
    casino.deposit(owner_id, f"at {casino.now_ms}")
    return casino.read(wallet(owner_id))[-1]


def recover(casino):
    casino.submit("log", SERVICE, note={"what": "recover", "reason": "a loss", "after": "rebuilt"})
    return casino


def bridge(casino, book):
    order = pb.BridgeGap(began_ms=casino.now_ms + 1, lost_records=1)
    casino.submit(book, SERVICE, bridge_gap=order)
    return casino


@pytest.fixture
def proved(check):
    def run(casino):
        verdict = check(casino.trail())
        assert (verdict.failure, verdict.facts_checked, verdict.unproved_facts) == (None, True, [])
        return verdict

    return run


@pytest.fixture
def blamed(check):
    """Gives the failure, which must name this record."""

    def run(casino, record):
        failure = check(casino.trail()).failure
        assert (failure.book, failure.record) == (record.book, record.sequence)
        return failure

    return run


@pytest.fixture
def unproved(check):
    def run(casino, **export):
        verdict = check(casino.trail(**export))
        assert verdict.failure is None
        return [(each.source, each.why, each.records) for each in verdict.unproved_facts]

    return run


def test_an_excluded_player_who_bets_for_a_week_is_caught_at_the_first_bet(check):
    casino = solo().play(2).restrict("pa").wait(LATE_MS)
    since_ms = casino.now_ms
    for _ in range(7):
        casino.play(1).wait(DAY_MS)
    first = casino.find(lambda r: events(r, "bet_placed") and r.time_ms > since_ms)
    assert check(casino.trail()).failure == Failure(
        PLAYS_ON,
        expected="free to play",
        found="barred, as of record 1 of player/pa",
        book=TABLE,
        round=first.command.act.round,
        record=first.sequence,
    )


def test_bets_in_a_suspension_are_caught_between_honest_ones(blamed):
    casino = until(solo().play(1), pb.PHASE_BETTING)
    casino.restrict("pa", SUSPENDED, casino.now_ms + DAY_MS).wait(LATE_MS)
    bet = act(casino, "BET", amount=10)
    assert blamed(casino.wait(DAY_MS).play(2), bet).what == PLAYS_ON


@pytest.mark.parametrize(("late_ms", "ok"), [(TOLERANCE_MS, True), (TOLERANCE_MS + 1, False)])
def test_the_tolerance_is_exact_on_both_sides(check, late_ms, ok):
    after = until(solo(), pb.PHASE_BETTING).restrict("pa").wait(late_ms - 1)
    act(after, "BET", amount=10)
    before = until(solo(), pb.PHASE_BETTING).restrict("pa").wait(DAY_MS)
    act(before, "BET", amount=10)
    before.wait(late_ms - 1).restrict("pa", FREE)
    assert (check(after.trail()).ok, check(before.trail()).ok) == (ok, ok)


def test_an_exclusion_outlasts_its_time_and_a_suspension_does_not(proved, check):
    casino = solo()
    casino.restrict("pa", SUSPENDED, casino.now_ms + DAY_MS).wait(DAY_MS).play(2)
    deposit(casino)
    proved(casino)
    casino.restrict("pa", until_ms=casino.now_ms + DAY_MS).wait(WEEK_MS).play(2)
    assert check(casino.trail()).failure.what == PLAYS_ON


@pytest.mark.parametrize(
    ("phase", "kind", "fields", "ok"),
    [
        (pb.PHASE_STAKING, "BET", {"amount": 10}, True),
        (pb.PHASE_STAKING, "BET", {"amount": 11}, False),
        (pb.PHASE_PLAYING, "DRAW", {}, True),
        (pb.PHASE_PLAYING, "DRAW", {"amount": 100}, False),
        (pb.PHASE_PLAYING, "STAND", {}, True),
    ],
)
def test_a_barred_player_may_finish_a_hand_but_not_stake_more(check, phase, kind, fields, ok):
    casino = until(solo(bet_after_card=True, raise_on_draw=True), pb.PHASE_STAKING)
    if phase == pb.PHASE_PLAYING:
        act(casino, "BET", amount=10)
    act(casino.restrict("pa").wait(DAY_MS), kind, **fields)
    failure = check(casino.trail()).failure
    assert (failure and failure.what) == (None if ok else PLAYS_ON)


def test_a_barred_banker_starts_no_round(blamed):
    casino = until(Stamping().open_table(), pb.PHASE_STARTING)
    table = casino.states[TABLE]
    casino.restrict(table.seats[table.banker].player_id).wait(LATE_MS)
    assert blamed(casino, casino.move()).what == PLAYS_ON


def test_a_barred_player_may_be_seated_by_a_buy_in_on_its_way_and_be_paid(proved):
    casino = solo()
    casino.deposit("pb")
    sent = casino.send("pb")
    casino.restrict("pb").wait(DAY_MS).resolve(casino.receive(sent))
    proved(casino.close_table())


@pytest.mark.parametrize("pay", [Stamping.deposit, Stamping.send])
def test_new_money_cannot_leave_an_exclusion_out(blamed, pay):
    casino = solo().stop_listening().restrict("pa").wait(LATE_MS)
    pay(casino, "pa")
    failure = blamed(casino, casino.read(wallet("pa"))[-1])
    assert failure.what == "facts.barred differs from record 1 of player/pa"
    assert (failure.expected, failure.found, failure.round) == ("True", "False", None)


def test_a_deposit_cannot_cite_a_limit_that_was_lowered_since(blamed):
    casino = Stamping().limit("pa", DEPOSIT).stop_listening().limit("pa", 5).wait(LATE_MS)
    failure = blamed(casino, deposit(casino))
    assert failure.what == "facts.limits[0].amount differs from record 2 of player/pa"


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda facts: facts.ClearField("limits"), "facts.limits[0]"),
        (lambda facts: setattr(facts.limits[0], "amount", 10**9), "facts.limits[0].amount"),
        (lambda facts: setattr(facts.limits[0], "period", 2), "facts.limits[0].period"),
        (lambda facts: setattr(facts, "standing_sequence", 2**64 - 1), "facts.standing_sequence"),
    ],
)
def test_stamped_limits_are_the_books_own_in_that_currency(proved, blamed, change, what):
    casino = Stamping().limit("pa", 1, "USD").limit("pa", DEPOSIT).wait(LATE_MS)
    record = deposit(casino)
    assert proved(casino).facts == 1
    change(record.facts)
    assert blamed(casino.forge(record), record).what.startswith(f"{what} differs")


def test_a_limit_eases_by_the_clock_and_no_sooner(proved, blamed):
    casino = Stamping().limit("pa", DEPOSIT).limit("pa", None).wait(DAY_MS // 2)
    early = deposit(casino)
    late = deposit(casino.wait(DAY_MS))
    assert (len(early.facts.limits), len(late.facts.limits)) == (1, 0)
    proved(casino)
    early.facts.CopyFrom(late.facts)
    assert blamed(casino.forge(early), early).what.startswith("facts.limits[0] differs")


def test_a_worker_may_see_an_easing_that_a_record_has_just_cancelled(proved):
    casino = Stamping().limit("pa", 5).limit("pa", DEPOSIT).stop_listening()
    deposit(casino.wait(DAY_MS - 500).limit("pa", 1).wait(1_000))
    proved(casino)


def test_a_players_book_that_was_cited_cannot_be_left_out(blamed):
    casino = Stamping().limit("pa", DEPOSIT)
    record = deposit(casino)
    del casino.stored["player/pa"]
    assert "differs from player/pa, then empty" in blamed(casino, record).what


def test_play_through_a_pause_is_caught(proved, blamed):
    casino = solo().play(1).pause().wait(DAY_MS).pause(False).wait(DAY_MS).play(1)
    proved(casino)
    record = casino.stop_listening().pause().wait(LATE_MS).move()
    failure = blamed(casino.play(1), record)
    assert failure.what == "facts.service_paused differs from record 3 of log"


def test_a_missing_pause_is_caught(blamed):
    casino = solo().stop_listening().pause().wait(LATE_MS)
    record = casino.move()
    assert not record.HasField("facts")
    assert blamed(casino, record).what == "facts.service_paused differs from record 1 of log"


@pytest.mark.parametrize("log_unread", [False, True])
def test_a_table_cannot_be_told_of_a_pause_that_never_was(blamed, log_unread):
    casino = solo().pause()
    casino.log_unread = log_unread
    record = casino.submit(TABLE, SERVICE, notice=pb.Notice())
    del casino.stored["log"]
    assert blamed(casino, record).what == "facts.service_paused differs from log, then empty"


def test_a_log_that_could_not_be_read_excuses_only_the_pause(proved, unproved, check):
    casino = until(solo(), pb.PHASE_BETTING).stop_listening()
    casino.log_unread = True
    proved(until(casino.play(1), pb.PHASE_BETTING))
    act(casino.pause().wait(DAY_MS), "BET", amount=10)
    assert unproved(casino) == [("log", "log_unread", 1)]
    assert check(casino.restrict("pa").wait(LATE_MS).play(2).trail()).failure.what == PLAYS_ON


def lose_reinstatement():
    casino = until(solo(), pb.PHASE_BETTING).restrict("pa").wait(DAY_MS).restrict("pa", FREE)
    act(casino.wait(LATE_MS), "BET", amount=10)
    deposit(casino)
    del casino.stored["player/pa"][-1]
    casino.states["player/pa"] = solo().restrict("pa").states["player/pa"]
    return casino.wait(LATE_MS)


def test_what_a_recovery_may_have_lost_is_listed_and_later_play_is_not_excused(unproved, check):
    casino = lose_reinstatement()
    assert check(casino.trail()).failure.what == PLAYS_ON
    recover(casino.limit("pa", 5).wait(LATE_MS))
    assert unproved(casino) == [("player/pa", "recovery", 2)]
    assert check(casino.wait(LATE_MS).play(2).trail()).failure.what == PLAYS_ON


def test_a_recovery_excuses_nothing_that_a_book_had_long_gone_past(check):
    casino = recover(lose_reinstatement().limit("pa", 5).wait(WEEK_MS))
    assert check(casino.trail()).failure.what == PLAYS_ON


def test_a_gap_excuses_only_the_book_that_lost_records(unproved, check):
    casino = bridge(lose_reinstatement(), "log")
    assert check(casino.trail()).failure.what == PLAYS_ON
    deposit(bridge(casino, "player/pa").wait(LATE_MS).play(2))
    assert unproved(casino) == [("player/pa", "gap", 2)]


@pytest.mark.parametrize("plea", [recover, lambda casino: bridge(casino, "log")])
def test_no_loss_excuses_a_week_of_play_through_a_pause(check, plea):
    casino = solo().stop_listening().pause()
    for _ in range(7):
        casino.wait(DAY_MS).play(1)
    assert "facts.service_paused differs" in check(plea(casino).trail()).failure.what


def bridge_excluded(casino):
    state = casino.read("player/pa")[-1].carried
    order = pb.BridgeGap(began_ms=casino.now_ms + 1, lost_records=1, state=state)
    casino.submit("player/pa", SERVICE, bridge_gap=order)


@pytest.mark.parametrize("is_daily", [False, True])
@pytest.mark.parametrize(("plea", "why"), [(recover, "recovery"), (bridge_excluded, "gap")])
def test_no_losses_excuse_an_excluded_players_bets_for_long(check, unproved, plea, why, is_daily):
    def betting(days):
        casino = solo().restrict("pa")
        for day in reversed(range(days)):
            casino.wait(DAY_MS).play(1)
            if is_daily or not day:
                plea(casino)
        return casino

    assert unproved(betting(EXCUSED_DAYS)) == [("player/pa", why, EXCUSED_DAYS)]
    assert check(betting(EXCUSED_DAYS + 1).trail()).failure.what == PLAYS_ON


def test_no_recovery_excuses_a_week_of_deposits_that_ignore_a_limit(check):
    casino = Stamping().stop_listening().limit("pa", 5)
    for _ in range(7):
        deposit(casino.wait(DAY_MS))
    assert "facts.limits[0] differs" in check(recover(casino).trail()).failure.what


def test_an_unread_log_excuses_a_pause_for_days_but_not_for_a_week(unproved, check):
    casino = solo().stop_listening().pause().pause(False)
    casino.log_unread = True
    for _ in range(7):
        casino.wait(DAY_MS).play(1)
    casino.pause()
    for _ in range(EXCUSED_DAYS):
        casino.wait(DAY_MS).play(1)
    assert [why for _, why, _ in unproved(casino)] == ["log_unread"]
    failure = check(casino.wait(DAY_MS).play(1).trail()).failure
    assert "facts.service_paused differs" in failure.what


@pytest.mark.parametrize("book", ["log", "player/pa"])
def test_an_operators_note_is_no_recovery(check, book):
    casino = lose_reinstatement()
    casino.submit(book, OPERATOR, note={"what": "recover", "reason": "a loss", "after": "rebuilt"})
    assert check(casino.trail()).failure.what == PLAYS_ON


def test_a_recoverys_own_records_need_no_facts(proved):
    casino = solo().pause().wait(DAY_MS)
    assert not casino.recover(TABLE).HasField("facts")
    proved(recover(casino))


def test_the_released_worker_may_be_late_by_a_minute_and_no_more(unproved, check):
    casino = until(solo(Released), pb.PHASE_BETTING).restrict("pa").wait(OLD_WAIT_MS)
    act(casino, "BET", amount=10)
    assert unproved(casino) == [("player/pa", "old_release", 1)]
    assert check(casino.wait(LATE_MS).play(2).trail()).failure.what == PLAYS_ON


def test_the_released_worker_looked_nobody_up_for_a_raise(proved):
    casino = until(solo(Released, raise_on_draw=True), pb.PHASE_BETTING)
    act(casino, "BET", amount=10)
    act(casino.restrict("pa").wait(DAY_MS), "DRAW", amount=100)
    proved(casino)


def test_the_released_worker_took_no_bet_without_the_log(unproved, blamed):
    casino = solo(Released).stop_listening().pause().wait(DAY_MS)
    until(casino, pb.PHASE_BETTING)
    assert [why for _, why, _ in unproved(casino)] == ["old_release"]
    assert "facts.service_paused differs" in blamed(casino, act(casino, "BET", amount=10)).what


def test_a_bar_that_a_table_is_told_of_must_be_true(proved, blamed):
    casino = solo(Released).restrict("pa")
    casino.facts[TABLE] = pb.Facts(barred=True, standing_sequence=1)
    record = super(Stamping, casino).submit(TABLE, SERVICE, notice=pb.Notice(player_id="pa"))
    proved(casino)
    del casino.stored["player/pa"]
    assert blamed(casino, record).what == "facts.barred differs from player/pa, then empty"


def test_an_export_takes_in_controls_that_came_while_it_listed_the_books(proved):
    class Slow(Stamping):
        async def heads(self):
            heads = await super().heads()
            if "log" not in heads:
                deposit(self.pause().pause(False).limit("pa", 9 * DEPOSIT).play(1))
                heads |= {book: len(self.stored[book]) for book in (TABLE, wallet("pa"))}
            return heads

    assert proved(solo(Slow)).rounds == 1


@pytest.mark.parametrize("kind", [Released, Stamping])
def test_only_the_released_export_may_lack_such_controls(check, kind):
    casino = kind().limit("pa", DEPOSIT)
    deposit(casino)
    del casino.stored["player/pa"]
    verdict = check(casino.trail(casino.now_ms - 1))
    assert verdict.ok == bool(verdict.unproved_facts) == (kind is Released)
    assert not check(casino.trail(casino.now_ms - DAY_MS)).ok


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.usefixtures("short_segments")
def test_books_may_come_in_any_order_and_to_any_process(check, monkeypatch, jobs):
    def backwards(casino):
        header, *body, listing, seal = split(casino.trail())
        manifest = listing.parse(pb.TrailManifest)
        manifest.heads.reverse()
        place = [head.book for head in manifest.heads].index
        body.sort(key=lambda frame: place(frame.parse(pb.TrailSegment).book))
        listing = type(listing)(Kind.MANIFEST, manifest.SerializeToString())
        return check(reseal([header, *body, listing, seal]), jobs=jobs)

    monkeypatch.setattr(verify, "JOB_BYTES", 1)
    casino = solo().pause().pause(False).limit("pa", 9 * DEPOSIT).wait(DAY_MS).play(3)
    deposit(casino)
    # A pause for the table's records but two bare receipts. A standing for three payments and bets.
    assert backwards(casino).facts == len(casino.stored[TABLE]) - 2 + 3 + 3
    assert backwards(casino.restrict("pa").wait(DAY_MS).play(1)).failure.what == PLAYS_ON
