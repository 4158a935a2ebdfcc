"""The table's arithmetic, run in a real browser."""

import base64
import json
import random
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict

from sette import v1 as pb
from sette_audit import recall
from sette_ledger.currencies import EXPONENTS, in_major_units
from tests.client.offline_play import EVERY_OPTION, TABLE_ID, BotTable

VECTORS = json.loads((Path(__file__).parents[2] / "cases" / "shuffle.json").read_text())

CHECK = """async ([table, rounds]) => {
  const { checkRound } = await import("/lib/checks.js");
  const found = rounds.map(([number, told, seen]) => checkRound(table, number, told, seen));
  return (await Promise.all(found)).map(({ checks, fault }) =>
    checks.filter(({ passed }) => passed === false).map(({ finding }) => [finding, fault]),
  );
}"""

# Sees each view, and cuts where it has a `cut`, before it judges the round.
JUDGE = """async ([tableId, round, told, views]) => {
  const { checkRound } = await import("/lib/checks.js");
  const { sightings } = await import("/sightings.js");
  const witness = new (await import("/lib/witness.js")).Witness(sightings);
  localStorage.clear();
  for (const { cut, hands, ...view } of views) {
    const table = { tableId, round, phase: "PHASE_PLAYING", ...view };
    witness.see({ table, seat: { hands } });
    if (cut) witness.noteCut(table, { value: cut, binding: true });
  }
  const { verdict } = await checkRound(tableId, round, told, sightings.get(tableId, round));
  localStorage.clear();
  return verdict;
}"""


@pytest.fixture(scope="module")
async def page(browser, web):
    page = await browser.new_page()
    await page.goto(web.url)
    return page


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: str(vector["draw"]))
async def test_the_shuffle_gives_the_published_vectors(page, vector):
    found = await page.evaluate(
        """async (vector) => {
          const shuffle = await import("/lib/shuffle.js");
          const { toHex } = await import("/lib/bytes.js");
          const bytes = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
          const cuts = Object.entries(vector.cuts).reverse();
          const draw = {
            tableId: vector.table,
            number: vector.draw,
            seed: bytes(vector.seed),
            cuts: cuts.map(([seat, cut]) => ({ seat: Number(seat), value: bytes(cut) })),
          };
          const discards = vector.discards.split(" ").reverse();
          return {
            commitment: toHex(await shuffle.commitmentOf(draw)),
            pack: (await shuffle.packOf(draw)).join(" "),
            reshuffle_1: (await shuffle.reshuffleOf(draw, 1, discards)).join(" "),
          };
        }""",
        vector | {"draw": str(vector["draw"])},
    )
    assert found == {name: vector[name] for name in ("commitment", "pack", "reshuffle_1")}


def recalled(table):
    """Each round as `GetRound` would tell it, after its number."""
    rounds, records, commitment, pending, opening = [], [], b"", b"", None
    for record in table.records:
        records.append(pb.StoredRecord(body=record.SerializeToString()))
        kinds = {event.WhichOneof("kind"): event for event in record.events}
        if "draw_committed" in kinds:
            commitment, pending = pending, kinds["draw_committed"].draw_committed.commitment
        if "round_ended" in kinds:
            reveal = kinds["seed_revealed"].seed_revealed
            told = pb.GetRoundResponse(
                summary=recall.summarise(TABLE_ID, reveal.draw, recall.read(records)),
                opening=opening,
                records=records,
                commitment=commitment,
                seed=reveal.seed,
                cuts=reveal.cuts,
                pack=recall.pack_of(TABLE_ID, reveal),
            )
            rounds.append([str(reveal.draw), MessageToDict(told), []])
        if "draw_committed" in kinds:
            opening, records = records[-1], []
    return rounds


def greedy(update, _: random.Random):
    """Uses up the pack."""
    listed = {legal.action.kind: legal.action for legal in update.seat.legal_actions}
    names = ("SPLIT", "EXCHANGE", "DRAW", "BET", "START", "STAND")
    kinds = [pb.ActionKind.Value(f"ACTION_KIND_{name}") for name in names]
    return next((listed[kind] for kind in kinds if kind in listed), None)


async def test_honest_rounds_verify_with_splits_exchanges_and_reshuffles(page):
    crowded = BotTable(pb.Rules(split="equal", exchange_four=True), seed=1, seats=10)
    while not any(event.HasField("pack_reshuffled") for event in crowded.events):
        crowded.play(1, greedy)
    varied = BotTable(EVERY_OPTION, seed=1).play(30)
    assert {"hand_split", "four_exchanged", "passed"} <= {
        event.WhichOneof("kind") for event in varied.events
    }
    rounds = recalled(crowded) + recalled(varied)
    assert await page.evaluate(CHECK, [TABLE_ID, rounds]) == [[]] * len(rounds)


@pytest.mark.parametrize("rules", [EVERY_OPTION, pb.Rules(preset="casino")], ids=["all", "casino"])
async def test_all_that_a_seat_saw_of_honest_play_agrees_with_the_pack(page, rules):
    table = BotTable(rules, seed=1).play(30)
    rounds = recalled(table)
    memories = await page.evaluate(
        """async ([table, updates, numbers]) => {
          const { sightings } = await import("/sightings.js");
          const witness = new (await import("/lib/witness.js")).Witness(sightings);
          JSON.parse(updates).forEach((update) => witness.see(update));
          const memories = numbers.map((number) => sightings.get(table, number));
          localStorage.clear();
          return memories;
        }""",
        [
            TABLE_ID,
            json.dumps([MessageToDict(update) for update in table.updates["bot-0"]]),
            [number for number, *_ in rounds],
        ],
    )
    assert all(seen["commitment"] and seen["hands"] for [seen] in memories)
    for each, seen in zip(rounds, memories, strict=True):
        each[-1] = seen
    assert await page.evaluate(CHECK, [TABLE_ID, rounds]) == [[]] * 30


async def test_a_card_that_the_pack_does_not_give_fails_whether_recorded_or_shown(page):
    table = BotTable(pb.Rules(), seed=2).play(1)
    [[number, honest, _]] = recalled(table)
    shown = next(event.hand_shown for event in table.events if event.HasField("hand_shown"))
    shown.cards[0] = wrong = honest["pack"][-1]
    seen = [{"commitment": honest["commitment"], "hands": [f"{shown.seat} {wrong}"]}]
    [[(_, in_record)], [(on_screen, _)]] = await page.evaluate(
        CHECK, [TABLE_ID, [*recalled(table), [number, honest, seen]]]
    )
    assert in_record.startswith(f"The pack gives seat {shown.seat + 1}")
    assert on_screen == "hands/differ"


async def test_only_a_round_that_the_browser_witnessed_is_verified(page):
    [[number, told, _]] = recalled(BotTable(pb.Rules(), seed=2).play(1))
    witnessed = [{"commitment": told["commitment"]}]
    assert await page.evaluate(JUDGE, [TABLE_ID, number, told, witnessed]) == "verified"
    assert await page.evaluate(JUDGE, [TABLE_ID, number, told, []]) == "unwitnessed"


async def test_rounds_stored_in_format_2_are_still_judged(page):
    [[number, told, _]] = recalled(BotTable(pb.Rules(), seed=2).play(1))
    used, unused = told["cuts"][0]["value"], base64.b64encode(bytes(16)).decode()
    for cut, verdict in (
        ({}, "verified"),
        ({"cut": {"binding": False}}, "verified"),
        ({"cut": {"value": used, "binding": True}}, "verified"),
        ({"cut": {"value": unused, "binding": False}}, "uncut"),
        ({"cut": {"value": unused, "binding": True}}, "failed"),
    ):
        sighting = {"commitment": told["commitment"], "lastMs": 1, "hands": []} | cut
        found = await page.evaluate(
            """async ([tableId, round, told, stored]) => {
              const { checkRound } = await import("/lib/checks.js");
              const { sightings } = await import("/sightings.js");
              localStorage.setItem(`sette/2/seen/[null,"${tableId}","${round}"]`, stored);
              const seen = sightings.get(tableId, round);
              localStorage.clear();
              return (await checkRound(tableId, round, told, seen)).verdict;
            }""",
            [TABLE_ID, number, told, json.dumps({"atMs": 1, "sightings": [sighting]})],
        )
        assert found == verdict, cut


@pytest.mark.parametrize(("void", "verdict"), [(True, "abandoned"), (False, "failed")])
async def test_only_a_void_round_may_have_lost_its_seed(page, void, verdict):
    told = MessageToDict(pb.GetRoundResponse(commitment=bytes(32), summary={"void": void}))
    views = [{"commitment": told["commitment"]}]
    assert await page.evaluate(JUDGE, [TABLE_ID, "2", told, views]) == verdict


async def test_a_number_used_again_is_told_from_a_commitment_that_was_swapped(page):
    [[number, told, _]] = recalled(BotTable(pb.Rules(), seed=2).play(1))
    opened_ms = 1_800_000_000_000
    opening = pb.StoredRecord(body=pb.Record(time_ms=opened_ms).SerializeToString())
    told["opening"] = MessageToDict(opening)
    other, hands = base64.b64encode(bytes(32)).decode(), [{"cards": told["pack"][-1:]}]
    lost = {"commitment": other, "nowMs": str(opened_ms - 1), "cut": other, "hands": hands}
    cut = told["cuts"][0]["value"]
    played = {"commitment": told["commitment"], "nowMs": str(opened_ms + 1), "cut": cut}
    for views, verdict in (
        ([lost], "renumbered"),
        ([lost, played], "renumbered"),
        ([lost | {"nowMs": str(opened_ms)}, played], "failed"),
        ([lost | {"cut": cut}, played], "failed"),
        ([lost, played | {"hands": hands}], "failed"),
    ):
        assert await page.evaluate(JUDGE, [TABLE_ID, number, told, views]) == verdict, views


async def test_amounts_are_read_as_people_type_them_and_shown_exactly(page):
    expected = {
        ("90071992547409.93", "EUR"): "90,071,992,547,409.93",  # 2^53 + 1 cents
        (" 1 250,5 ", "EUR"): "1,250.50",
        ("1,250", "EUR"): "1,250.00",
        (".5", "EUR"): "0.50",
        ("１２", "JPY"): "12",
        ("0,125", "KWD"): "0.125",
        ("1,000", "CHIPS"): "1,000",
    } | dict.fromkeys(
        [("1.000", "CHIPS"), *((bad, "EUR") for bad in ("", ".", "-1", "1e3", "0.001", "1.2.3"))]
    )
    found = await page.evaluate(
        """async (cases) => {
          const { figure, readAmount } = await import("/money.js");
          return cases.map(([typed, currency]) => {
            const amount = readAmount(typed, currency);
            return amount === null ? null : figure(String(amount), currency);
          });
        }""",
        [list(case) for case in expected],
    )
    assert dict(zip(expected, found, strict=True)) == expected


async def test_the_page_shows_every_currency_as_the_commands_do(page):
    codes = [*EXPONENTS, "CHIPS", "XAU"]
    found = await page.evaluate(
        """async (codes) => {
          const { figure, readAmount } = await import("/money.js");
          const shown = (code) => figure("1234567", code);
          return codes.map((code) => [shown(code), String(readAmount(shown(code), code))]);
        }""",
        codes,
    )
    assert found == [[in_major_units(1234567, code), "1234567"] for code in codes]
