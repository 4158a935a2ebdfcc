"""`sette keys`: make a deployment's keys, and rotate them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from sette_book.keys import KeyRing
from sette_cli.args.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stdout
from sette_service.auth import keyfiles
from sette_service.runtime.settings import CannotStart

_USES = {
    keyfiles.RING: "secret: every worker needs it, and without it the books cannot be opened",
    keyfiles.TOKEN_PRIVATE: "secret: mints tokens; workers do not need it",
    keyfiles.TOKEN_PUBLIC: "public: workers check tokens with it",
    keyfiles.OPERATOR_PUBLIC: "public: give it to auditors, for `sette verify --key`",
}

app = typer.Typer(add_completion=False, rich_markup_mode="markdown")


@app.callback(invoke_without_command=True)
def make(
    context: typer.Context,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make or rotate the keys that sign records, encrypt secrets and issue tokens.

    Without a command, it makes a new set of keys.
    """
    if step := context.invoked_subcommand:
        # Ignoring such an option would rotate the keys of another folder than was meant.
        sources = (context.get_parameter_source(name) for name in context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise UnusableInput(f"put the options after `{step}`")
        return
    folder = keys_folder(data, keys)
    with _reporting():
        keyfiles.create(folder)
    if as_json:
        print_json({"ok": True, "files": [str(folder / name) for name in _USES]})
        return
    stdout.print(f"Made keys in {plain(str(folder))}")
    for name, use in _USES.items():
        stdout.print(f"  {name:<13} {use}")


@app.command()
def add(
    signing: Annotated[
        bool, typer.Option("--signing", help="Add only a key for signing records.")
    ] = False,
    sealing: Annotated[
        bool, typer.Option("--sealing", help="Add only a key for encrypting secrets.")
    ] = False,
    data: DataOption = DEFAULT_DATA,
    keys: KeysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add new keys without using them yet, as the first step of a rotation."""
    folder = keys_folder(data, keys)
    with _reporting():
        ring = keyfiles.add_keys(
            folder, signing=signing or not sealing, sealing=sealing or not signing
        )
    then = "and restart them all. Only then run `sette keys activate`."
    if signing or not sealing:
        then += "\nAny witnesses must register the new key first. `sette witness` will show it."
    _show(ring, folder, then, as_json)


@app.command()
def activate(
    data: DataOption = DEFAULT_DATA, keys: KeysOption = None, as_json: JsonOption = False
) -> None:
    """Start to use the newest keys, once every worker holds them."""
    folder = keys_folder(data, keys)
    with _reporting():
        ring = keyfiles.activate_keys(folder)
    _show(ring, folder, "and restart them, one at a time if you like.", as_json)


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except CannotStart as error:
        raise UnusableInput(str(error)) from None


def _show(ring: KeyRing, folder: Path, then: str, as_json: bool) -> None:
    states = {
        purpose: {"retired": ids[:active], "active": [ids[active]], "waiting": ids[active + 1 :]}
        for purpose, (ids, active) in ring.key_ids().items()
    }
    if as_json:
        print_json({"ok": True, **states})
        return
    for purpose, by_state in states.items():
        for state, ids in by_state.items():
            for key_id in ids:
                stdout.print(f"{purpose} {key_id} {state}")
    stdout.print(f"Give {plain(str(folder / keyfiles.RING))} to every worker {then}")
