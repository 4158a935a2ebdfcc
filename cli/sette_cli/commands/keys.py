"""`sette keys`: make a deployment's keys."""

from sette_cli.folders import DEFAULT_DATA, DataOption, KeysOption, keys_folder
from sette_cli.output import JsonOption, UnusableInput, plain, print_json, stdout
from sette_service import keyfiles
from sette_service.settings import CannotStart

_USES = {
    keyfiles.RING: "secret: every worker needs it, and without it the books cannot be opened",
    keyfiles.TOKEN_PRIVATE: "secret: mints tokens; workers do not need it",
    keyfiles.TOKEN_PUBLIC: "public: workers check tokens with it",
    keyfiles.OPERATOR_PUBLIC: "public: give it to auditors, for `sette verify --key`",
}


def command(
    data: DataOption = DEFAULT_DATA, keys: KeysOption = None, as_json: JsonOption = False
) -> None:
    """Make the keys that sign records, seal secrets and mint tokens."""
    folder = keys_folder(data, keys)
    try:
        keyfiles.create(folder)
    except CannotStart as error:
        raise UnusableInput(str(error)) from None
    if as_json:
        print_json({"ok": True, "files": [str(folder / name) for name in _USES]})
        return
    stdout.print(f"Made keys in {plain(str(folder))}")
    for name, use in _USES.items():
        stdout.print(f"  {name:<13} {use}")
