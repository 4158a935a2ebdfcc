import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from sette_cli.output import plain

LAUNCH = """
import sys
from sette_cli import commands, main
commands.__path__[:] = [sys.argv.pop(1)]
main.main()
"""

MODULES = {
    "say": '''
from sette_cli.output import progress, stdout
def command(text: str):
    """Say it back."""
    with progress("[/saying]", 1) as advance:
        stdout.print(text)
        advance(1)
''',
    "refuse": """
from sette_cli.output import JsonOption, UnusableInput
def command(text: str, as_json: JsonOption = False):
    raise UnusableInput(text)
""",
    "interrupted": "def command():\n    raise KeyboardInterrupt",
    "noisy": "import sys\nprint('imported', file=sys.stderr)\ndef command(): pass",
    "group": "import typer\napp = typer.Typer()\n@app.command()\ndef inner(): print('inside')",
}


@pytest.fixture
def sette(tmp_path):
    """Runs the real frame over the commands above."""
    for name, source in MODULES.items():
        (tmp_path / f"{name}.py").write_text(source)

    def run(*args, stdout=subprocess.PIPE, **variables):
        return subprocess.run(
            [sys.executable, "-c", LAUNCH, tmp_path, *args],
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=os.environ | variables,
            text=True,
            check=False,
        )

    return run


def test_the_version_is_the_distributions():
    said = subprocess.check_output([sys.executable, "-m", "sette_cli", "--version"], text=True)
    assert said == f"sette {version('sette')}\n"


def test_help_lists_every_module_as_a_command(sette):
    listing = sette("--help").stdout
    assert [name for name in MODULES if name not in listing] == []
    assert "Say it back." in listing


def test_a_command_is_imported_only_when_needed(sette):
    assert sette("noisy").stderr == "imported\n"
    assert sette("say", "hello").stderr == ""


def test_a_module_may_hold_a_group(sette):
    assert sette("group", "inner").stdout == "inside\n"


def test_a_misspelt_command_gets_a_suggestion(sette):
    done = sette("refuze")
    assert done.returncode == 2
    assert "'refuse'" in done.stderr


def test_users_text_is_neither_markup_nor_wrapped(sette):
    text = "[bold]Ana[/nothing] :smile: " + "f" * 200
    assert sette("say", text).stdout == text + "\n"


def test_text_that_the_terminal_cannot_encode_is_escaped(sette):
    assert sette("say", "João", PYTHONIOENCODING="ascii").stdout == "Jo\\xe3o\n"


def test_the_progress_bar_stays_out_of_piped_results(sette):
    done = sette("say", "result", TTY_COMPATIBLE="1", TERM="xterm")
    assert done.stdout == "result\n"
    assert "[/saying]" in done.stderr


def test_unusable_input_is_one_line_and_exit_2(sette):
    done = sette("refuse", "two\nlines")
    assert (done.returncode, done.stdout, done.stderr) == (2, "", "sette: two\\nlines\n")


@pytest.mark.parametrize(("args", "error"), [(["no good"], "no good"), ([], "Missing argument")])
def test_under_json_a_mistake_is_an_object_too(sette, args, error):
    done = sette("refuse", *args, "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["ok"]) == (2, False)
    assert error in answer["error"]


def test_ctrl_c_exits_quietly(sette):
    done = sette("interrupted")
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("args", [["say", "hello"], ["group", "inner"]])
def test_a_closed_pipe_exits_quietly(sette, args):
    reader, writer = os.pipe()
    os.close(reader)
    done = sette(*args, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_plain_escapes_controls_and_keeps_letters():
    assert plain("João 七\x1b[2J\r\x9b\u202e\udcff") == r"João 七\x1b[2J\r\x9b\u202e\udcff"
