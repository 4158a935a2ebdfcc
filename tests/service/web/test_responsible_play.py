"""Time and result, reality checks, limits and breaks, in a real browser."""

import pytest
from playwright.async_api import expect

from sette import v1 as pb
from tests.service.casino import HOUR_MS, legal, until

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 360, "height": 640}}


async def seated_pair(web, visit, **fields):
    """Ann sat down before she signed in, and watches the table."""
    table, ann, bob = (
        await web.table(**fields),
        await visit(signed_in=False, **PHONE),
        await web.player(),
    )
    for player in ann.client, bob:
        await player.sit(table, 1000, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)
    await ann.page.goto(f"{ann.url}/#token={ann.token}&table={table}")
    await shows_net(ann, 0)
    return table, ann, bob


async def shows_net(visitor, cents):
    amount = f"{cents / 100:+.2f}".replace("-", "−") if cents else "0.00"
    await expect(visitor.page.get_by_text(f"Net {amount} EUR")).to_be_in_viewport()


async def stack_of(player):
    [seat] = await player.seats()
    return seat.stack


async def test_the_result_follows_rake_and_bank_sales_but_not_payments(web, visit):
    rules = {"preset": "italian", "rake_bps": 1000, "bank_sale": True}
    table, ann, bob = await seated_pair(web, visit, rules=rules)
    await ann.client.top_up(table, 500, "EUR")
    await web.operator.deposit(ann.client.subject, 700, "EUR", reference="more")
    pair = [ann.client, bob]
    while await stack_of(ann.client) + await stack_of(bob) == 2500:
        await web.play_round(table, pair)
    await shows_net(ann, await stack_of(ann.client) - 1500)

    seller, buyer = pair[:: -1 if (await web.reaches(table, pb.PHASE_STARTING)).banker else 1]
    offer = legal(await seller.get_table(table), "OFFER")
    offer.amount = 77
    await seller.act(table, offer)
    await buyer.act(table, legal(await buyer.get_table(table), "ACCEPT"))
    await shows_net(ann, net := await stack_of(ann.client) - 1500)
    await ann.client.act(table, legal(await ann.client.get_table(table), "LEAVE"))
    await ann.page.reload()
    await shows_net(ann, net)
    await ann.page.evaluate("scrollTo(0, 9999)")
    await shows_net(ann, net)


async def test_a_new_sign_in_starts_afresh_and_says_what_happened_meanwhile(web, visit):
    table, ann, bob = await seated_pair(web, visit)
    await ann.page.goto("about:blank")
    while await stack_of(ann.client) == 1000:
        await web.play_round(table, [ann.client, bob])
    lost = abs(await stack_of(ann.client) - 1000)
    await ann.page.goto(f"{ann.url}/#token={web.stack.token('player', ann.client.subject)}")
    await expect(ann.page.locator("#pinned")).to_contain_text(f"{lost / 100:.2f} EUR")
    await shows_net(ann, 0)


async def test_a_reality_check_waits_for_the_hand_and_for_an_answer(web, visit):
    table, ann, bob = await seated_pair(web, visit)
    pair = [ann.client, bob]
    banker, punter = pair[:: -1 if (await web.view(table)).banker else 1]
    await banker.act(table, legal(await banker.get_table(table), "START"))
    await punter.act(table, legal(await punter.get_table(table), "BET"))
    await ann.client.call(pb.ChooseRealityCheckRequest(check={"interval_ms": 1000}))
    await ann.page.clock.install()
    await ann.page.reload()
    await expect(ann.page.locator(".felt .card").first).to_be_visible()
    await ann.page.clock.run_for(6000)
    check = ann.page.get_by_role("dialog", name="Reality check")
    await ann.press("Wallet", "Close")
    await web.play_round(table, pair)
    await expect(check).to_contain_text("Net result")
    await ann.page.keyboard.press("Enter")
    await ann.press("Stop and cash out")
    await expect(ann.page.locator(".banner")).to_be_visible()
    assert list(await ann.client.seats()) == []


async def test_a_player_sets_a_limit_and_a_reminder_and_is_held_to_them(web, visit):
    ann = await visit(await web.table(), **PHONE)
    await ann.press("Limits")
    for typed, warning in ("7,50", "You cannot undo that today"), ("20", "only after 24 hours"):
        await ann.page.get_by_label("Set the limit: amount").fill(typed)
        await ann.page.keyboard.press("Enter")
        await ann.sees(warning)
        await ann.press("Confirm the limit")
        await ann.sees("Daily loss limit: 7.50 EUR")
    await ann.sees("It rises to 20.00 EUR on")
    await ann.page.get_by_label("Remind me every").select_option(label="15 minutes")
    await ann.press("Save")
    await expect(ann.page.get_by_text("Saved.")).to_have_count(2)
    await ann.press("Close", "Take a seat")
    await expect(ann.button("Sit down with 7.50")).to_be_visible()
    player = (await ann.client.call(pb.GetPlayerRequest())).player
    assert player.reality_check.own_interval_ms == HOUR_MS / 4


async def test_a_break_and_an_exclusion_are_confirmed_and_then_explained(web, visit):
    ann = await visit(await web.table(), **PHONE)
    await ann.sit()
    await ann.press("Limits", "Exclude myself…")
    await ann.sees("Nobody can undo this before")
    await ann.page.keyboard.press("Enter")
    await ann.press("Take a break…")
    await ann.sees("You cannot undo or shorten this.")
    assert not (await ann.client.call(pb.GetPlayerRequest())).player.restriction
    await ann.press("Start my break")
    await ann.sees("You can play again from")
    await ann.press("Exclude myself…", "Exclude me")
    await expect(ann.page.get_by_role("dialog")).to_contain_text(
        "The exclusion lasts until at least"
    )
    await ann.press("Close")
    await ann.page.get_by_role("link", name="Lobby").first.click()
    await expect(ann.page.locator(".lobby .barred")).to_contain_text("goes back to your wallet")

    async def is_paid():
        return await web.balance(ann.client) == 5000

    await until(is_paid)
