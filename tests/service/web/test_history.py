"""Past rounds in a browser: the list, the replay, Verify's words, receipts and the rules."""

import asyncio
import base64
import json
import re

import pytest
from google.protobuf.json_format import MessageToDict
from playwright.async_api import expect
from typer.testing import CliRunner

from sette import v1 as pb
from sette_cli.main import app
from sette_game.rules import PRESETS
from tests.client.offline_play import EVERY_OPTION, BotTable
from tests.service.casino import do, seat_refusers
from tests.service.platforms.world import heard
from tests.service.web.framing import framed
from tests.service.web.test_launch import SANDBOX, launch, sites, w  # noqa: F401
from tests.service.web.test_modules import greedy, page, recalled  # noqa: F401
from tests.service.web.test_table import against_a_banker, steer

pytestmark = pytest.mark.slow

STEPS = """async (rounds) => {
  const { stepsOf } = await import("/steps.js");
  (await import("/session.js")).holdToken(`x.${btoa('{"sub": "ann"}')}.x`);
  return JSON.stringify(JSON.parse(rounds).map(stepsOf), (_, v) => typeof v === "bigint" ? 0 : v);
}"""


async def steps_of(page, table):  # noqa: F811
    """By the round's number, as the first bot's browser would have them."""
    rounds = {int(number): told for number, told, _ in recalled(table)}
    people = [{"id": "bot-0", "subject": "ann"}]
    asked = json.dumps([told | {"people": people} for told in rounds.values()])
    return dict(zip(rounds, json.loads(await page.evaluate(STEPS, asked)), strict=True))


def held(step):
    return sorted((hand["seat"], hand["cards"]) for hand in step["hands"] if hand["cards"])


def seen_in(update):
    hands = {(hand.seat, hand.hand): hand for hand in (*update.table.hands, *update.seat.hands)}
    return sorted((hand.seat, list(hand.cards)) for hand in hands.values() if hand.cards)


@pytest.mark.parametrize(
    ("rules", "told"),
    [
        (EVERY_OPTION, ["splits", "exchanges", "(hand 2)", "face down:", " rake", "raises to"]),
        (pb.Rules(preset="italian", bet_after_card=True), ["sets the whole stake", "passes"]),
        (pb.Rules(preset="spanish"), ["face down.", "shows"]),
        (pb.Rules(preset="casino"), ["gets a card:", "stands"]),
    ],
    ids=["all", "italian", "spanish", "casino"],
)
async def test_a_replay_passes_through_all_that_the_player_saw(page, rules, told):  # noqa: F811
    table = BotTable(rules, seed=1).play(30)
    rounds = await steps_of(page, table)
    ahead = {number: map(held, steps) for number, steps in rounds.items()}
    shown = None
    for update in table.updates["bot-0"]:
        in_play = update.table.phase in (pb.PHASE_STAKING, pb.PHASE_PLAYING, pb.PHASE_BANKING)
        if in_play and seen_in(update) != shown:
            shown = seen_in(update)
            assert shown in ahead[update.table.round]
    assert not any("??" in cards for steps in rounds.values() for _, cards in held(steps[-1]))
    said = " ".join(step["words"] for steps in rounds.values() for step in steps)
    assert [words for words in told if words not in said] == []


async def test_a_replay_goes_on_through_a_reshuffle(page):  # noqa: F811
    table = BotTable(pb.Rules(split="equal", exchange_four=True), seed=1, seats=10)
    while not any(event.HasField("pack_reshuffled") for event in table.events):
        table.play(1, greedy)
    *_, steps = (await steps_of(page, table)).values()
    assert "The discards are shuffled into a new pack." in [step["words"] for step in steps]
    assert held(steps[-1]) == seen_in(table.updates["bot-0"][-1])


async def won_with_rake(web, visit, **options):
    """Ann's seven beats the banker's ace, for a stake of 1.00 at a rake of 5%."""
    table = await web.table(name="<b>Sala</b>", rules={"preset": "basic", "rake_bps": 500})
    ann, banker, accomplice = await visit(table, **options), await web.player(), await web.player()
    await seat_refusers(table, ann.client, accomplice)
    await banker.sit(table, 1000, "EUR")
    await web.reaches(table, pb.PHASE_STARTING)
    await do(banker, table, "START")
    await do(ann.client, table, "BET", 100)
    await steer(web, accomplice, table, lambda pack: pack[:2] == ["7s", "Ah"])
    await do(ann.client, table, "STAND")
    await do(banker, table, "STAND")
    return table, ann, banker


async def verifies(receipt):
    said = await asyncio.to_thread(CliRunner().invoke, app, ["verify", str(receipt)])
    assert said.exit_code == 0, said.output


async def test_a_past_round_is_read_replayed_by_keyboard_and_saved(web, visit):
    _, ann, _ = await won_with_rake(web, visit)
    await ann.press("History")
    await expect(ann.page.locator(".past-rounds li")).to_contain_text("+0.95 EURStake 1.00")
    await ann.button("View round 2 at <b>Sala</b>").press("Enter")
    own, told = ann.page.locator(".past-own"), ann.page.locator(".past-replay p")
    for words in "Stake 1.00 · Total 7", "beats the banker's 1", "1.00 less 0.05 rake", "to 10.95":
        await expect(own).to_contain_text(words)

    await ann.page.keyboard.press("Home")
    await expect(told).to_contain_text("holds the bank")
    await expect(own).not_to_contain_text("0.95")
    for words in "Ann bets 1.00.", "passes.", "Ann gets a card face down: 7 of swords.", "down.":
        await ann.page.keyboard.press("ArrowRight")
        await expect(told).to_contain_text(words)
    cards = ann.page.locator(".past-seats use")
    await expect(cards.last).to_have_attribute("href", "cards.svg#card-back")
    await ann.press("Skip to the result")
    await expect(cards.last).to_have_attribute("href", "cards.svg#card-Ah")

    async with ann.page.expect_download() as saving:
        await ann.press("Save the receipt")
    await verifies(await (await saving.value).path())


async def test_verify_claims_no_more_than_it_proved_and_folds_the_hexadecimal(web, visit):
    _, ann, _ = await won_with_rake(web, visit)  # her browser watched, and gave no cut
    await ann.press("History", "Verify round 2 at <b>Sala</b>")
    await ann.sees("this does not prove that nobody chose that shuffle")
    await ann.sees("This does not prove that nobody saw the pack")
    seed = ann.page.get_by_text(re.compile("^[0-9a-f]{64}$")).last
    await expect(seed).to_be_hidden()
    await ann.page.get_by_text("Technical details").click()
    await expect(seed).to_be_visible()


async def test_the_newest_round_comes_first_and_a_void_one_says_so(web, visit):
    table, ann, banker = await against_a_banker(web, visit)
    for number in 2, 3:
        await do(ann.client, table, "BET", 50)
        await web.operator.call(
            pb.VoidLiveRoundRequest(table_id=table, round=number, reason="a test")
        )
        await web.reaches(table, pb.PHASE_STARTING)
        await do(banker, table, "START")
    await ann.press("History")
    await expect(ann.page.locator(".past-rounds li")).to_contain_text(["Round 3", "Round 2"])
    await ann.page.get_by_role("button", name="View round 3").click()
    await ann.sees("The round is void.")
    await expect(ann.page.locator(".past-own")).to_contain_text("The stake of 0.50 goes back.")


async def test_support_replays_a_round_and_gets_its_receipt_in_any_frame(w, browser, tmp_path):  # noqa: F811
    player = await launch(w)
    async with framed(browser) as ann:
        await ann.open(w.site, player.url)
        await ann.press("Play with 10.00 EUR")
        await ann.play_a_round()
        asked = {"round": heard(w.lido, "bet")[-1].fields["round"], "user": player.subject}
        _, said = await w.lido.call_game(w.web_url, "game/round", **asked)

        await ann.open(w.site, said["url"], f"{SANDBOX} allow-downloads")
        await ann.game.get_by_role("button", name="View round").click()
        await ann.press("Replay from the start")
        await ann.sees("The house holds the bank.")
        async with ann.page.expect_download() as saving:
            await ann.press("Save the receipt")
        await verifies(await (await saving.value).path())

        await ann.open(w.site, said["url"], SANDBOX)
        await ann.game.get_by_role("button", name="Verify round").click()
        await ann.press("Save the receipt")
        await ann.game.get_by_text("No file was saved?").click()
        text = await ann.game.get_by_role("textbox").input_value()
        (tmp_path / "copied").write_bytes(base64.b64decode(text))
        await verifies(tmp_path / "copied")


async def test_the_rules_give_the_return_to_player_in_each_language(web, visit):
    ann = await visit(await web.table(rules={"preset": "basic"}))
    await ann.press("Rules")
    await ann.sees("With the best play, 83.63% of your first bet comes back")
    configs = [(await web.view(await web.table(rules={"preset": p}))).config for p in PRESETS]
    for language, words in ("it", "83,63%"), ("es", "83,63\xa0%"), ("pt", "83,63%"):
        await ann.page.evaluate(
            """async ([language, configs]) => {
              (await import("/language.js")).chooseLanguage([language]);
              for (const each of document.querySelectorAll("dialog")) each.remove();
              const { openRules } = await import("/rules.js");
              for (const config of configs) openRules(config);
            }""",
            [language, [MessageToDict(config) for config in configs]],
        )
        await expect(ann.page.locator(".odds").last).to_contain_text(words)
        said = " ".join(await ann.page.locator("dialog").all_inner_texts())
        assert not re.search(r"undefined|NaN|[{}]|\b(the|you)\b", said)
