"""axe-core finds nothing on the main screens and dialogs, on a phone or a desktop."""

import pytest
from playwright.async_api import expect

from tests.service.casino import do
from tests.service.web.test_pools import open_pool
from tests.service.web.test_table import against_a_banker
from tests.service.web.tools import npm_package

pytestmark = pytest.mark.slow

SIZES = {"phone": {"width": 360, "height": 720}, "desktop": {"width": 1280, "height": 800}}
RUN = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => [id, html.slice(0, 200)]));
}"""


@pytest.fixture
def audit():
    """Looks at a page as it is now. The test fails at its end, with all that was found."""
    source, found = (npm_package("axe-core") / "axe.min.js").read_text(), []

    async def look(visitor, screen):
        if not await visitor.page.evaluate("'axe' in window"):
            await visitor.page.evaluate(source)
        found.extend((screen, *fault) for fault in await visitor.page.evaluate(RUN))

    look.found = found
    return look


@pytest.mark.parametrize("size", SIZES)
async def test_a_whole_visit_breaks_no_rule_of_accessibility(web, visit, audit, size):
    pool = await open_pool(web, solo=True, house_banked=True, rules={"preset": "basic"})
    ann = await visit(signed_in=False, viewport=SIZES[size])
    field = ann.page.locator("main input")
    await field.fill(ann.token)
    await audit(ann, "sign-in")
    await field.press("Enter")
    play = ann.page.get_by_role("group", name=pool).get_by_role("button", name="Play with")
    await expect(play).to_be_visible()
    await audit(ann, "lobby")
    await play.click()
    for button, then in (
        (None, "Bet 0.10"),
        ("Bet 0.10", "Stand"),
        ("Stand", "Verify round"),
        ("Rules", "With the best play"),
        ("Wallet", "40.00 EUR"),
        ("Limits", "Take a break"),
        ("History", "Stake 0.10"),
        ("View round", "Stack from"),
        ("Replay from the start", "holds the bank"),
        ("Verify", "Technical details"),
    ):
        if button in ("Wallet", "Limits", "History"):
            await ann.press("Close")
        if button:
            await ann.page.get_by_role("button", name=button).last.click()
        await ann.sees(then)
        await audit(ann, button or "table")
    await ann.page.get_by_text("Technical details").click()
    await audit(ann, "details")
    for _ in range(3):
        await ann.page.keyboard.press("Escape")
    await ann.press("Leave")
    await expect(ann.button("Play again")).to_be_visible()
    await audit(ann, "left")
    assert audit.found == []


async def test_a_shared_table_and_its_questions_break_no_rule(web, visit, audit):
    table, ann, _ = await against_a_banker(web, visit)
    bea = await visit(table, name="Bea")
    await audit(bea, "watching")
    await bea.press("Take a seat")
    await bea.sees("Sit down with")
    await audit(bea, "buy-in")
    await do(ann.client, table, "BET", 10)
    await expect(ann.button("Stand")).to_be_visible()
    await ann.press("Leave")
    await ann.sees("Leave anyway")
    await audit(ann, "leaving")
    assert audit.found == []

    await ann.page.evaluate("document.querySelector('dialog .primary').textContent = ''")
    await audit(ann, "spoilt")
    assert [rule for _, rule, _ in audit.found] == ["button-name"]
