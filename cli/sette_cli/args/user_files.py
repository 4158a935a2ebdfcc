"""Reading text and TOML files as people really save them."""

import codecs
import re
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path

from sette_cli.output import UnusableInput

MAX_FILE_BYTES = 16 * 2**20

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
# Strings and comments are matched only so that nothing inside them is.
_TOML_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.|[^"\\\n])*"?|'{3}.*?(?:'{3,5}|\Z)|'[^'\n]*'?'''
    r"|#[^\n]*|(?P<switch>\b(?:true|false)\b)|(?P<space>[^\S\n]|[\u200b\ufeff])",
    re.IGNORECASE | re.DOTALL,
)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16, UTF-32 or else Windows-1252, with any line ending, as plain lines."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise UnusableInput(f"{path}: the file is over {MAX_FILE_BYTES // 2**20} MiB")
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            # DOS tools end a file with Ctrl-Z.
            return re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))
    raise UnusableInput(f"{path}: this is not a text file; save it as UTF-8")


def read_toml(path: Path) -> dict[str, object]:
    """Beyond strict TOML, `True` and `FALSE` are switches and any kind of space is a space."""
    text = _TOML_TOKEN.sub(_tidy_token, read_text(path))
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise UnusableInput(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise UnusableInput(f"{path}: not valid TOML: it is nested too deeply") from None


def known_keys(table: Mapping[str, object], known: Collection[str]) -> dict[str, object]:
    """The table under its keys' proper spelling. An unknown or repeated key is a `ValueError`."""
    found: dict[str, object] = {}
    for typed, value in table.items():
        key = re.sub(r"[\s-]+", "_", typed.strip().lower())
        if key not in known:
            near = get_close_matches(key[:40], known, n=1)
            hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
            raise ValueError(f"there is no key {typed[:40]!r}; {hint}")
        if key in found:
            raise ValueError(f"{key} is given twice, in different spellings")
        found[key] = value
    return found


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for encoding, marks in _MARKS.items():
        if data.startswith(marks):
            return (encoding,)
    # Without a mark, UTF-16 shows by the zero half of its first character.
    if 0 in data[:2]:
        return ("utf-16-be" if data[0] == 0 else "utf-16-le",)
    return ("utf-8", "cp1252")


def _tidy_token(token: re.Match[str]) -> str:
    if token["space"]:
        return " "
    return token[0].lower() if token["switch"] else token[0]
