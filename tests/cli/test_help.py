import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import sette_cli
from sette_cli.main import app


def walk(command, path=()):
    yield " ".join(path), command
    if hasattr(command, "list_commands"):
        for name in command.list_commands(None):
            yield from walk(command.get_command(None, name), (*path, name))


COMMANDS = dict(walk(typer.main.get_command(app)))
every_command = pytest.mark.parametrize("path", COMMANDS)


def page(path, columns=80):
    result = CliRunner().invoke(
        app, [*path.split(), "--help"], prog_name="sette", env={"COLUMNS": str(columns)}
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def shown(path):
    return [each for each in COMMANDS[path].params if not each.hidden]


def words(text):
    return " ".join(text.split())


@every_command
@pytest.mark.parametrize("columns", [80, 120])
def test_a_page_fits_and_is_whole_and_free_of_python(path, columns):
    text = page(path, columns)
    assert max(map(len, text.splitlines())) < columns
    assert text.isascii()  # so no ellipsis and no box
    assert not re.findall(r"[<>{}\x1b]|\*\*|\w\.\.\. \w|\b(?:None|True|False|Path)\b", text)
    for each in shown(path):
        assert words(each.help) in words(text)
        if each.envvar:
            assert f"[env: {each.envvar}]" in text
        if each.param_type_name == "option":
            assert set(each.opts + each.secondary_opts) <= set(re.findall(r"--[\w-]+", text))
            if not each.is_flag:
                value = r"([A-Z][A-Z:=|]*|[a-z]+(\|[a-z]+)+)"
                assert re.search(rf"^  {each.opts[0]} {value}(  |$)", text, re.MULTILINE)


@every_command
def test_everything_is_explained_in_a_sentence(path):
    for each in [COMMANDS[path], *shown(path)]:
        assert re.fullmatch(r"[A-Z]\S*( \S+){2,}\.", words(each.help or "")), each.name


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("serve", "--tls-cert FILE"),
        ("serve", "--workers N"),
        ("serve", "--web-origin ORIGIN"),
        ("serve", "--log-level info|warning|error"),
        ("serve", "--redis-timeout SECONDS"),
        ("serve", "[default: 2] [range: 0.1 to 60] [env: SETTE_REDIS_TIMEOUT]"),
        ("simulate", "[default: --player-banked]"),
        ("table create", "create [OPTIONS] --currency CODE --min-bet AMOUNT [TABLE]"),
        ("table create", "this long to bet. [default: 20000]"),
        ("scenario", "scenario [OPTIONS] FILE... "),
        ("receipt", "receipt [OPTIONS] TABLE ROUND [FILE]"),
    ],
)
def test_values_are_named_as_a_user_types_them(path, expected):
    assert expected in words(page(path))


def test_every_top_level_command_is_under_a_heading():
    root = COMMANDS[""]
    placed = [name for names in root.headings.values() for name in names]
    assert sorted(placed) == root.list_commands(None)
    assert re.findall(r"^  ([a-z]+)  ", page(""), re.MULTILINE) == placed


def test_the_options_of_serve_are_under_headings():
    text = page("serve")
    assert {"Network", "Redis", "Tokens"} < set(re.findall(r"^(\w+):$", text, re.MULTILINE))
    assert "--parent" not in text


@pytest.mark.parametrize("path", ["", "wallet"])
def test_a_group_without_a_command_shows_its_help(path):
    result = CliRunner().invoke(app, path.split(), prog_name="sette", env={"COLUMNS": "80"})
    assert (result.exit_code, result.stdout) == (2, page(path))


def test_a_terminal_gets_the_same_page_with_bold_terms():
    screen, terminal = pty.openpty()
    variables = os.environ | {"COLUMNS": "80", "TERM": "xterm", "NO_COLOR": ""}
    command = [sys.executable, "-m", "sette_cli", "shuffle", "--help"]
    subprocess.run(command, stdout=terminal, env=variables, check=True)
    os.write(terminal, b"\0\n")
    text = ""
    while "\0" not in text:
        text += os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert "\x1b[1m--seed HEX\x1b[0m" in text
    assert re.sub(r"\x1b\[\dm|\r", "", text.partition("\0")[0]) == page("shuffle")


def test_no_message_asks_for_a_package_that_is_not_published():
    sources = Path(sette_cli.__file__).parent.rglob("*.py")
    assert [file.name for file in sources if "sette[" in file.read_text()] == []
