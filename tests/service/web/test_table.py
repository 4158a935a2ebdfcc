"""The reference table in a real browser."""

import asyncio
import base64
import itertools
import re
from contextlib import aclosing

import pytest
from playwright.async_api import expect

import sette_rng
from sette import v1 as pb
from sette_book.names import table_book
from sette_game.cards import NAMES
from tests.service.casino import do, events, legal, seat_refusers

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}

on_both = pytest.mark.parametrize("sockets", ["held", "refused"], ids=["socket", "connect"])


async def steer(web, accomplice, table, wanted):
    """The test knows the seed and gives the last cut, so it can choose among honest shuffles."""
    seed, update = (await web.services.books.load(table_book(table))).seed, None
    view = await web.view(table)
    async with aclosing(web.operator.watch(table, after=0)) as updates:
        seen = []
        while not update or update.sequence < view.sequence:
            seen.append(update := await anext(updates))
    cuts = {cut.seat: cut.value for cut in events(seen, "cut_given")[-2:]}
    own = await accomplice.get_table(table)
    for attempt in itertools.count():
        cuts[own.seat.seat] = value = str(attempt).encode()
        pack = sette_rng.Stream(seed, view.commitment, cuts, "pack").shuffle(NAMES)
        if wanted(pack):
            break
    cut = legal(own, "CUT")
    cut.cut.value = value
    await accomplice.act(table, cut)
    await do(accomplice, table, "PASS")
    return seed, pack


async def against_a_banker(web, visit, table=None, **options):
    """A visitor who may bet, at a table that a plain client banks."""
    table = table or await web.table()
    visitor, banker = await visit(table, **options), await web.player()
    await visitor.client.sit(table, 1000, "EUR")
    await do(visitor.client, table, "REFUSE_BANK")
    await banker.sit(table, 1000, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)
    await do(banker, table, "START")
    return table, visitor, banker


async def played_a_round(web, visit):
    table, ann, banker = await against_a_banker(web, visit)
    await ann.press("Bet 0.10")
    await both_stand(web, table, ann, banker)
    return ann


async def both_stand(web, table, visitor, banker):
    await visitor.press("Stand")
    await web.reaches(table, pb.PHASE_BANKING)
    await do(banker, table, "STAND")


async def bet_held_up(visitor):
    """Presses Bet, and gives its request, which has yet to leave the browser."""
    # The page also cuts for the lots, at a time of its own.
    held = await visitor.calls.hold("Act", lambda act: act["action"]["kind"] == "ACTION_KIND_BET")
    await visitor.press("Bet 0.10")
    return await held


async def reload_unanswered(visitor):
    await visitor.page.reload()
    await visitor.calls.break_off()


async def verifies_as_uncut(visitor):
    await visitor.press("Verify round 2")
    await visitor.sees("Consistent, but shuffled without your cut.")
    await expect(visitor.page.locator(".checks .skipped")).to_contain_text("Your cut was sent")
    await expect(visitor.page.locator(".checks .passed")).to_have_count(5)


@pytest.mark.slow
async def test_two_browsers_sell_the_bank_split_a_hand_and_verify_it(web, visit):
    table = await web.table(rules={"preset": "spanish", "bank_sale": True})
    accomplice = await web.player()
    await accomplice.sit(table, 1000, "EUR")
    await do(accomplice, table, "REFUSE_BANK")
    player = await visit(table, name="Ann")
    await player.sit()
    await player.sees("You hold the bank")
    banker = await visit(table, name="Bea", **PHONE)
    await banker.sit()

    await player.press("Sell the bank…")
    await player.page.get_by_label("Offer to Bea for: amount").fill("1,25")
    await player.press("Offer to Bea for 1.25")
    await banker.press("Buy the bank for 1.25", "Pay 1.25")
    await player.sees("Bea buys the bank.")

    await banker.press("Deal")
    for each in player, banker:
        each.tap.forget()
    await player.page.get_by_label("Bet: amount").fill("0.5")
    await player.press("Bet 0.50")
    await banker.sees("Ann bets 0.50.")
    seed, (first, hidden, second, *_) = await steer(
        web, accomplice, table, lambda p: p[0][0] in "JQK" and p[2][0] in "JQK" and p[1][0] == "5"
    )
    await player.press("Draw")
    await player.sees_cards([first, second])
    await banker.sees_cards(["back", second], "Ann")
    assert player.tap.holds_card(first)
    assert not banker.tap.holds_card(first)

    await player.press("Split for 0.50")
    await banker.sees_cards([first, second], "Ann")
    await expect(player.page.locator(".mine .hand")).to_have_count(2)
    await player.press("Stand")
    await banker.sees("Hand 1: Ann stands.")
    await expect(player.page.locator(".mine .hand").nth(1)).to_have_class(re.compile("active"))
    await player.sees_cards(["back"], "Bea")
    assert banker.tap.holds_card(first)
    assert banker.tap.holds_card(hidden)
    assert not player.tap.holds_card(hidden)
    assert not any(each.tap.holds(seed, base64.b64encode(seed)) for each in (player, banker))

    await player.press("Stand")
    await player.sees_cards([hidden], "Bea")
    await banker.press("Stand")
    for each, stack, net in (player, "10.25", "−1.00"), (banker, "9.75", "+1.00"):
        await expect(each.page.locator(".mine .stack")).to_contain_text(stack)
        await expect(each.page.locator(".outcome")).to_have_text(net)
        await each.press("Verify round 2")
        await each.sees("Verified in this browser.")
        await expect(each.page.locator(".checks .passed")).to_have_count(6)
    assert await banker.page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
async def test_verify_fails_when_the_service_tells_another_story(web, visit):
    ann = await played_a_round(web, visit)
    other = bytes(32)

    def another_seed(told):
        told["seed"] = base64.b64encode(other).decode()

    def another_seed_and_commitment(told):
        another_seed(told)
        commitment = sette_rng.commit(told["summary"]["tableId"], 2, other)
        told["commitment"] = base64.b64encode(commitment).decode()

    async def forge(route):
        told = await (await route.fetch()).json()
        alter(told)
        await route.fulfill(json=told)

    await ann.page.route("**/GetRound", forge)
    await ann.press("History")
    for alter, complaint in (  # noqa: B007 (forge reads it)
        (another_seed, "The seed does not match the commitment"),
        (another_seed_and_commitment, "This browser saw another commitment"),
        (lambda told: told["cuts"].pop(0), "Your cut was accepted, but left out"),
        (lambda told: told.pop("records"), "The record shows no deal"),
    ):
        await ann.page.get_by_role("button", name="Verify round 2 at").click()
        await ann.sees("This round does not verify.")
        await expect(ann.page.locator(".checks .failed", has_text=complaint)).to_be_visible()
        await ann.page.keyboard.press("Escape")


@pytest.mark.slow
async def test_another_browser_verifies_a_past_round_and_says_what_it_did_not_see(web, visit):
    ann = await played_a_round(web, visit)
    await ann.sees("Verify round 2")
    await ann.page.goto(f"{ann.url}/#")
    await ann.page.evaluate("localStorage.clear()")
    await ann.press("History")
    await ann.page.get_by_role("button", name="Verify round 2 at").click()
    await ann.sees("Consistent, but this browser did not witness this round.")
    await expect(ann.page.locator(".checks .skipped")).to_have_count(3)


@pytest.mark.slow
async def test_verify_accuses_nobody_over_a_round_whose_seed_was_lost(web, visit):
    ann = await played_a_round(web, visit)

    async def abandon(route):
        told = await (await route.fetch()).json()
        del told["seed"], told["pack"], told["cuts"]
        told["summary"]["void"] = True
        await route.fulfill(json=told)

    await ann.page.route("**/GetRound", abandon)
    await ann.press("Verify round 2")
    await ann.sees("its seed was lost in a recovery")
    await expect(ann.page.locator("dialog .failed")).to_have_count(0)


@on_both
async def test_a_reload_in_mid_hand_returns_to_the_same_hand(web, visit, sockets):
    table, ann, banker = await against_a_banker(web, visit, sockets=sockets)
    await bet_held_up(ann)
    await ann.calls.send_and_keep_the_answer()
    held = (await ann.client.get_table(table)).seat.hands[0].cards
    assert "token" not in ann.page.url
    await reload_unanswered(ann)
    await ann.sees_cards(held)
    await both_stand(web, table, ann, banker)
    await ann.press("Verify round 2")
    await expect(ann.page.locator(".checks .passed")).to_have_count(6)


@pytest.mark.slow
@on_both
async def test_a_cut_that_never_arrived_is_sent_again_unchanged(web, visit, sockets):
    table, ann, banker = await against_a_banker(web, visit, sockets=sockets)
    bet = await bet_held_up(ann)
    first = bet["action"]["cut"]["value"]
    await reload_unanswered(ann)
    await ann.press("Bet 0.10")
    await both_stand(web, table, ann, banker)
    await ann.press("Verify round 2")
    await ann.sees("Verified in this browser.")
    await ann.page.get_by_text("Technical details").click()
    await ann.sees(base64.b64decode(first).hex())


@pytest.mark.slow
@on_both
async def test_a_cut_dropped_while_its_answer_is_held_back_earns_no_full_pass(web, visit, sockets):
    table, ann, banker = await against_a_banker(web, visit, sockets=sockets)
    request = await bet_held_up(ann)
    del request["action"]["cut"]
    await ann.calls.send_and_keep_the_answer(request)
    await reload_unanswered(ann)
    await both_stand(web, table, ann, banker)
    await verifies_as_uncut(ann)


@pytest.mark.slow
@on_both
async def test_a_cut_refused_because_the_seat_has_cut_elsewhere_accuses_nobody(web, visit, sockets):
    table, ann, banker = await against_a_banker(web, visit, sockets=sockets)
    await bet_held_up(ann)
    await do(ann.client, table, "CUT")
    await ann.calls.let_go()
    await both_stand(web, table, ann, banker)
    await verifies_as_uncut(ann)


@pytest.mark.slow
@on_both
async def test_an_answer_that_is_held_back_does_not_block_the_next_move(web, visit, sockets):
    table, ann, banker = await against_a_banker(web, visit, sockets=sockets)
    await bet_held_up(ann)
    await ann.calls.send_and_keep_the_answer()
    await both_stand(web, table, ann, banker)
    await ann.calls.give_the_answer()
    await ann.press("Verify round 2")
    await expect(ann.page.locator(".checks .passed")).to_have_count(6)


@pytest.mark.parametrize("sockets", ["passed", pytest.param("refused", marks=pytest.mark.slow)])
async def test_a_broken_stream_resumes_with_nothing_missed_or_repeated(web, visit, sockets):
    table, ann, banker = await against_a_banker(web, visit, sockets=sockets)
    await banker.top_up(table, 1, "EUR")
    await ann.sees("tops up by 0.01")
    ann.tap.cut()
    await ann.sees("Reconnecting")
    for amount in 2, 3:
        await banker.top_up(table, amount, "EUR")
    ann.tap.down = False
    told = ann.page.get_by_role("log").get_by_text("tops up")
    await expect(told).to_have_text([f"Seat 2 tops up by 0.0{n}." for n in (1, 2, 3)])
    await expect(ann.page.get_by_text("Reconnecting")).to_have_count(0)


@pytest.mark.slow
@on_both
async def test_a_buy_in_whose_answer_is_lost_is_paid_once(web, visit, sockets):
    ann = await visit(await web.table(), sockets=sockets)
    held = await ann.calls.hold("Sit", bool)
    sitting = asyncio.create_task(ann.sit())
    await held
    await ann.calls.send_and_keep_the_answer()
    await ann.calls.break_off()
    await sitting
    await expect(ann.page.get_by_role("dialog")).to_have_count(0)
    assert await web.balance(ann.client) == 4000


async def test_names_that_look_like_markup_show_as_text(web, visit):
    name = "<img src=x onerror=alert(1)>"
    await web.table(name="<script>")
    ann = await visit(name=name)
    await ann.page.get_by_role("link", name="<script>").click()
    await ann.sit()
    await expect(ann.page.get_by_role("heading", level=1)).to_have_text("<script>")
    await expect(ann.page.locator(".mine bdi")).to_have_text(name)
    await expect(ann.page.locator("body script, main img")).to_have_count(0)


@pytest.mark.slow
async def test_a_hand_is_played_by_keyboard_and_announced_whatever_the_devices_clock(web, visit):
    table = await web.table({"turn_ms": 90_000})
    _, ann, _ = await against_a_banker(web, visit, table)
    await ann.page.clock.set_system_time("2001-01-01")
    await expect(ann.page.get_by_role("group", name="Your moves")).to_be_focused()
    for key in "Tab", "Tab", "ArrowUp", "Enter":
        await ann.page.keyboard.press(key)
    await expect(ann.page.get_by_role("log")).to_contain_text("You bet 0.20.")
    await expect(ann.page.get_by_role("status").get_by_text("Your turn. You hold")).to_be_attached()
    await expect(ann.page.get_by_role("timer")).to_have_text(re.compile(r"^[1-9]\d s$"))
    for key in "Tab", "Tab", "Enter":
        await ann.page.keyboard.press(key)
    await ann.sees("You stand.")


@pytest.mark.slow
async def test_bots_the_house_the_rules_and_a_pause_are_shown_as_such(web, visit):
    table = await web.table(house_banked=True, rules={"preset": "italian"})
    await (await web.player(name="Robo", bot=True)).sit(table, 1000, "EUR")
    ann = await visit(table)
    for seat, badge in ("Robo", "Bot"), ("The house", "House"):
        await expect(ann.page.get_by_role("group", name=seat).locator(".badge")).to_have_text(badge)
    await web.operator.call(pb.SetTablePauseRequest(table_id=table, paused=True, reason="a check"))
    await ann.sees("Play is paused. Your stack is safe")
    await ann.press("Rules")
    await ann.sees("The king of coins is wild.")


@pytest.mark.slow
async def test_a_wallet_shows_every_digit_and_a_refusal_is_told_kindly(web, visit):
    table = await web.table()
    ann = await visit(table, balance=10**15 - 1)
    await ann.press("Wallet")
    await ann.sees("9,999,999,999,999.99 EUR")
    await ann.press("Close", "Sit here, in seat 3")
    await (await web.player()).sit(table, 1000, "EUR", seat=2)
    await ann.press("Sit down with 10.00")
    await ann.sees("Someone has just taken that seat.")


@pytest.mark.parametrize("pasted", ["{}", ' "Bearer {}" '])
async def test_a_token_is_asked_for_until_a_good_one_is_given(web, visit, pasted):
    ann = await visit(await web.table(name="Corner"), signed_in=False)
    expired = web.stack.token("player", "ann", ttl_s=-5)
    for token, answer in (expired, "Your sign-in has expired"), (ann.token, "Corner"):
        await ann.page.get_by_label("Your token").fill(pasted.format(token))
        await ann.press("Sign in")
        await ann.sees(answer)


@pytest.mark.slow
async def test_at_a_full_table_a_phone_shows_the_players_cards_above_their_buttons(web, visit):
    table = await web.table(seats=10, rules={"preset": "brazilian"})
    ann, others = await visit(table, **PHONE), [await web.player() for _ in range(9)]
    await seat_refusers(table, ann.client, *others[:-1])
    await others[-1].sit(table, 1000, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)
    await do(others.pop(), table, "START")
    for player in [ann.client, *others] * 2:
        await do(player, table, "BET")
    await expect(ann.button("Stand")).to_be_in_viewport(ratio=1)
    card, bar = [await ann.page.locator(part).bounding_box() for part in (".mine .card", ".bar")]
    assert 0 < card["y"] < card["y"] + card["height"] < bar["y"]
