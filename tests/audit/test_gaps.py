"""A gap's record may set any state that play could have reached, but never in silence."""

import copy

import pytest
from typer.testing import CliRunner

from sette import v1 as pb
from sette_audit import checkpoint, reports
from sette_audit.reports.lines import Scope, read_records
from sette_book.refusal import Refusal
from sette_cli.main import app
from sette_engine import books
from tests.audit.trails import DEPOSIT, OPERATOR, SERVICE, TABLE, Casino, events, wallet


@pytest.fixture
def casino():
    return Casino().open_table().play(2).deal()


def order_for(casino, book, **more):
    order = books.order_to_reach(casino.states[book])
    order.MergeFrom(pb.BridgeGap(**{"began_ms": casino.now_ms + 1} | more))
    return order


def bridge(casino, book, order, actor=SERVICE):
    casino.now_ms = max(casino.now_ms - 1, order.began_ms - 1)
    return casino.submit(book, actor, bridge_gap=order)


def transfer(source, destination, kind, owner_id, amount=5):
    terms = {"source": source, "destination": destination, "owner_id": owner_id, "amount": amount}
    return pb.Transfer(transfer_id="lost", kind=f"TRANSFER_KIND_{kind}", currency="EUR", **terms)


def test_money_that_a_gap_makes_is_in_the_verdict_and_the_trial_balance(check, casino, tmp_path):
    order = order_for(casino, wallet("pa"), lost_records=3)
    order.state.balances[0].amount += 777
    bridge(casino, wallet("pa"), order)

    verdict = check(casino.trail())

    [gap], [balance] = verdict.gaps, verdict.trial_balance
    assert (verdict.ok, gap.lost_records, gap.net) == (True, 3, {"EUR": 777})
    assert (balance.gap, balance.deposited, balance.due) == (777, 3 * DEPOSIT, balance.held)
    said = CliRunner().invoke(app, ["verify", str(tmp_path / "trail.sette")]).output
    assert said.splitlines()[1].startswith("Gap: at least 3 records lost")
    assert "Gaps, net" in said


def test_a_gap_that_claims_no_loss_and_nets_to_nothing_still_shows_who_gained(check, casino):
    order = order_for(casino, TABLE)
    before = {b.account: b.amount for b in order.state.balances}
    order.state.balances[0].amount += 300
    order.state.balances[1].amount -= 300
    record = bridge(casino, TABLE, order)

    verdict = check(casino.trail())

    [gap] = verdict.gaps
    assert (gap.net, gap.gained, gap.lost) == ({"EUR": 0}, {"EUR": 300}, {"EUR": 300})
    assert gap.records[0].gains == {"pa": 300, "pb": -300}
    assert casino.states[TABLE].stack(2) == before["stack/2"], "the stakes went back"
    [ended] = events(record, "round_ended")
    assert [draw.round for draw in verdict.abandoned] == [ended.round]


def test_a_seat_that_changes_hands_in_a_gap_shows_in_both_statements(check, casino, tmp_path):
    order = order_for(casino, TABLE, leaving=[0])
    order.state.table.seats[0].player_id, stack = "pz", order.state.balances[0].amount
    bridge(casino, TABLE, order)
    casino.relay()
    casino.play(2)

    assert check(casino.trail()).gaps[0].records[0].gains == {"pa": -stack, "pz": stack}
    for player_id, amount in (("pa", -stack), ("pz", stack)):
        records, scope = read_records(tmp_path / "trail.sette"), Scope(player_id=player_id)
        with reports.report(reports.Kind.STATEMENT, records, scope) as sheet:
            assert [row["amount"] for row in sheet.rows() if row["what"] == "gap"] == [amount]
    for kind in set(reports.Kind) - {reports.Kind.STATEMENT}:
        with reports.report(kind, read_records(tmp_path / "trail.sette"), Scope()):
            pass


def test_an_exclusion_that_a_gap_lifts_is_named(check, casino):
    exclude = pb.Restrict(restriction=pb.RESTRICTION_EXCLUDED, reason="asked to be")
    casino.submit("player/pa", OPERATOR, restrict=exclude)
    bridge(casino, "player/pa", pb.BridgeGap(began_ms=casino.now_ms + 1))
    [record] = check(casino.trail()).gaps[0].records
    assert (record.before, record.after) == ("excluded", "free to play")


def test_a_transfer_that_a_gap_invents_is_counted(check, casino):
    sent = transfer(TABLE, wallet("pa"), "CASH_OUT", "pa", 900)
    bridge(casino, TABLE, order_for(casino, TABLE, sent=[sent]))
    casino.relay()
    casino.relay()
    [gap] = check(casino.trail()).gaps
    assert (gap.net, gap.records[0].staged_amount) == ({"EUR": 900}, 900)


@pytest.mark.parametrize("part", ["events", "entries", "gains", "abandoned"])
def test_a_gap_cannot_leave_out_what_it_did(check, casino, part):
    order = order_for(casino, TABLE)
    order.state.balances[0].amount += 1
    record = bridge(casino, TABLE, order)
    if part == "gains":
        events(record, "gap_bridged")[0].ClearField("gains")
    elif part == "abandoned":
        record.events.remove(next(e for e in record.events if e.HasField("draw_abandoned")))
    else:
        record.ClearField(part)
    assert check(casino.forge(record).trail()).failure.record == record.sequence


def test_a_gap_excuses_no_stage_that_it_does_not_name(check, casino):
    bridge(casino, wallet("pa"), order_for(casino, wallet("pa"), lost_records=9))
    casino.receive(transfer(wallet("pa"), TABLE, "TOP_UP", "pa"))
    assert "never sent" in check(casino.trail()).failure.what


def test_a_gap_cannot_repeat_or_alter_a_stage_that_survives(check, casino):
    received = casino.find(lambda r: r.command.HasField("receive")).events[0].transfer_received
    again = copy.deepcopy(casino.stored), copy.deepcopy(casino.states)
    bridge(casino, TABLE, order_for(casino, TABLE, received=[received]))
    assert "received twice" in check(casino.trail()).failure.what

    casino.stored, casino.states = again
    altered = pb.TransferOutcome(transfer=casino.send("pa", top_up=True))
    altered.transfer.amount += 1
    bridge(casino, TABLE, order_for(casino, TABLE, received=[altered]))
    assert "amount differs" in check(casino.trail()).failure.what


def test_a_gap_cannot_pass_for_an_older_one(check, casino):
    order = order_for(casino, wallet("pa"))
    order.began_ms -= 10**6
    bridge(casino, wallet("pa"), order)
    assert "time of its recovery" in check(casino.trail()).failure.what


def test_a_gap_does_not_satisfy_a_checkpoint_of_the_records_that_it_stands_for(check, casino):
    casino.deposit("pa", "embarrassing")
    old, order = checkpoint.parse(casino.archive().note()), order_for(casino, wallet("pa"))
    del casino.stored[wallet("pa")][-1]
    casino.states[wallet("pa")] = books.restore(wallet("pa"), casino.read(wallet("pa"))[-1].carried)
    bridge(casino, wallet("pa"), order)
    assert check(casino.trail()).ok
    assert "rewritten after the checkpoint" in check(casino.trail(), checkpoint=old).failure.what


@pytest.mark.parametrize(
    ("book", "spoil"),
    [
        (wallet("pa"), lambda o: o.state.balances.add(account="cashier", amount=1)),
        (wallet("pa"), lambda o: o.state.balances.add(account="wallet", amount=-1)),
        (wallet("pa"), lambda o: o.sent.append(transfer(wallet("pa"), wallet("pb"), "RAKE", "pb"))),
        (
            wallet("pa"),
            lambda o: o.resolved.add(transfer=transfer(wallet("pa"), TABLE, "BUY_IN", "pa")),
        ),
        (TABLE, lambda o: o.state.balances.add(account="stack/7", amount=1)),
        (TABLE, lambda o: o.state.balances.add(account="cover", amount=1)),
        (TABLE, lambda o: o.sent.append(transfer(TABLE, wallet("pb"), "CASH_OUT", "pa"))),
        (TABLE, lambda o: setattr(o.state.table.config.rules, "rake_bps", 900)),
        (TABLE, lambda o: setattr(o.state.table, "draw", 1)),
        (TABLE, lambda o: setattr(o.state.table, "banker", 6)),
        (TABLE, lambda o: o.state.table.seats.add(seat=3, player_id="pa")),
        (TABLE, lambda o: o.state.table.seats.add(seat=3, player_id="house")),
        (TABLE, lambda o: o.state.table.seats.add(seat=99, player_id="pz")),
    ],
)
def test_a_gap_sets_no_state_that_play_could_not_reach(casino, book, spoil):
    order = order_for(casino, book)
    spoil(order)
    with pytest.raises(Refusal):
        bridge(casino, book, order)


def test_only_the_service_bridges_a_gap_and_no_table_opens_again(casino):
    with pytest.raises(Refusal, match="WRONG_ROLE"):
        bridge(casino, wallet("pa"), order_for(casino, wallet("pa")), OPERATOR)
    order = order_for(casino.close_table(), TABLE)
    order.closing = False
    with pytest.raises(Refusal, match="closed table"):
        bridge(casino, TABLE, order)


def test_limits_their_use_a_freeze_and_a_pause_come_through_a_gap(check):
    lost, casino = Casino().open_table(), Casino()
    limit = pb.SetLimit(kind=1, period=1, currency="EUR", amount=9, reason="asked for")
    lost.submit("player/pa", OPERATOR, set_limit=limit)
    lost.submit("log", OPERATOR, set_pause=pb.SetPause(paused=True, reason="works"))
    lost.recover(wallet("pa"))
    for book in ("player/pa", "log", wallet("pa")):
        bridge(casino, book, order_for(lost, book))
    assert [casino.states[b] for b in ("player/pa", "log")] == [
        lost.states[b] for b in ("player/pa", "log")
    ]
    kept, had = casino.states[wallet("pa")], lost.states[wallet("pa")]
    assert (kept.counts, kept.frozen) == (had.counts, True)
    assert check(casino.trail()).ok
