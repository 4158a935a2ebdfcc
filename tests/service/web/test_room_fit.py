"""Nothing at a table overlaps, however full it is."""

import itertools
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict

from sette import v1 as pb

pytestmark = pytest.mark.slow

DRAW_AND_MEASURE = Path(__file__).with_name("crafted_room.mjs").read_text()
SCREENS = [(360, 640), (390, 720), (800, 600), (870, 700), (1280, 800)]
RULES = {"preset": "italian", "split": "at_least", "raise_on_draw": True, "face_down": "one"}
STAKE = 125_000


def crafted(base, seats, *, split, settled):
    """The house banks, and the viewer and one other seat hold `split` hands each."""
    update = pb.Update(table=base, seat={"seat": 1})
    table = update.table
    table.config.seats, table.config.max_bet, table.cover = seats, 9 * STAKE, 30 * STAKE
    table.phase = pb.PHASE_BANKING if settled else pb.PHASE_PLAYING
    table.awaited[:] = [0 if settled else 1]
    table.banker, table.config.house_banked = 0, True
    table.seats.add(seat=0, house=True, stack=999 * STAKE)
    for seat in range(1, seats):
        name, flag = f"Maria Antonietta {seat}", seat % 3 == 0
        table.seats.add(seat=seat, name=name, stack=99 * STAKE, bot=flag, leaving=flag)
        for index in range(split if seat in (1, seats - 1) else 1):
            cards = ["Jh", "Kd", "Qs", "Ac", "Js", "Ah"] if index == seat % 2 else ["Qh", "Kc"]
            hand = table.hands.add(seat=seat, hand=index, cards=cards, stake=STAKE)
            hand.active = not settled and (seat, index) == (1, split - 1)
            if settled:
                hand.result, hand.winnings = pb.RESULT_BUST, -STAKE
    table.hands.add(seat=0, cards=["7h", "Qd"] if settled else ["??"])
    moves = update.seat.legal_actions
    for down in () if settled else (False, True):
        draw = {"kind": pb.ACTION_KIND_DRAW, "face_down": down}
        moves.add(action=draw)
        moves.add(action=draw, range={"min": STAKE + 1, "max": 2 * STAKE})
    for kind in ["SIT_OUT", "REFUSE_BANK", "LEAVE"] + ["STAND"] * (not settled):
        moves.add(action={"kind": f"ACTION_KIND_{kind}"})
    return MessageToDict(update)


async def test_nothing_overlaps_with_ten_seats_or_four_hands_in_any_language(web, visit):
    base = await web.view(await web.table(rules=RULES))
    ann, faults = await visit(), {}
    await ann.page.wait_for_selector(".lobby h1")
    for width, height in SCREENS:
        await ann.page.set_viewport_size({"width": width, "height": height})
        for language, (seats, split, settled) in itertools.product(
            ["en", "it", "es", "pt"], [(10, 4, True), (10, 1, False), (4, 4, False), (2, 4, True)]
        ):
            update = crafted(base, seats, split=split, settled=settled)
            found = await ann.page.evaluate(
                DRAW_AND_MEASURE, {"update": update, "language": language}
            )
            if found:
                faults[width, language, seats, split] = found
    assert faults == {}
