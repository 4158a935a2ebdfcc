"""The page says everything in every language, and the check of that finds each kind of gap."""

import subprocess

import pytest

from sette_service.web.site import STATIC
from tests.service.web.tools import LINT, npm_package, program

pytestmark = pytest.mark.slow

WORDS = """export const words = catalogue({
  fine: { en: "Hello {name}", it: "Ciao {name}", es: "Hola {name}", pt: "Olá {name}" },
  short: { en: "a", it: "b", es: "" },
  odd: { en: "{sum}", it: "{somma}", es: "{sum}", pt: { one: "{sum}" } },
  spare: { en: "a", it: "b", es: "c", pt: "d" },
  BANK_SHORT: { en: "a", it: "b", es: "c", pt: "d" },
  NO_SUCH_REASON: { en: "a", it: "b", es: "c", pt: "d" },
});"""
MODULE = """import { words } from "./words/sample.js";
const EARLY = words.short();
const LATER = { a: "Sold out", b: "Leave" };
export function draw(node, name) {
  node.textContent = name ? words.fine({ name }) : "nobody";
  node.querySelector("dialog button").title = words.absent();
  if (name === "Ann") throw new Error("no such player");
  return el("p.faint", { role: "status", "aria-label": "stake" }, `${name} wins`, words.odd({}));
}
const explain = (reason) => words[reason]();"""


def faults(page):
    npm_package("acorn")
    command = [program("node"), LINT / "texts.mjs", page]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (bool(run.stdout), "")
    return run.stdout.splitlines()


def test_the_page_lacks_no_text_in_any_language():
    assert faults(STATIC) == []


def test_each_kind_of_missing_text_is_found(tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words/sample.js").write_text(WORDS)
    (tmp_path / "sample.js").write_text(MODULE)
    (tmp_path / "language.js").write_text("const LANGUAGES = { en: 1, it: 1, es: 1, pt: 1 };")
    assert faults(tmp_path) == [
        "words/sample.js:3: short lacks es",
        "words/sample.js:3: short lacks pt",
        "words/sample.js:4: odd has other placeholders in it",
        "words/sample.js:4: odd lacks pt",
        "sample.js:2: short is said before the language is chosen",
        'sample.js:3: "Sold out" is from no catalogue',
        'sample.js:3: "Leave" is from no catalogue',
        'sample.js:5: "nobody" is from no catalogue',
        "sample.js:6: absent is in no catalogue",
        'sample.js:8: "stake" is from no catalogue',
        'sample.js:8: " wins" is from no catalogue',
        "sample.js:8: odd is given no {sum}",
        "words/sample.js:5: spare is never used",
        "words/sample.js:7: NO_SUCH_REASON is never used",
    ]
