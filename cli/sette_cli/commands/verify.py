"""`sette verify`: prove a trail file, offline."""

import base64
import re
import sqlite3
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Annotated

import typer
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_der_public_key

from sette_audit.verify import NotATrail, verify
from sette_cli.output import JsonOption, UnusableInput, print_json, progress, stderr
from sette_cli.verdicts import print_verdict, verdict_json

_MAX_KEY_FILE_BYTES = 2**16
_PEM = re.compile(rb"BEGINPUBLICKEY-+([A-Za-z0-9+/=]*)-+ENDPUBLICKEY", re.IGNORECASE)


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A trail from `sette export`.")],
    key: Annotated[
        Path | None,
        typer.Option(metavar="PUB", help="The operator's public key, such as `operator.pub`."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a trail file, and check every signature, card, entry and transfer in it.

    Exits with 0 if all is proved, 1 if a check fails, and 2 if a file cannot be used.
    """
    trusted = _read_key(key) if key else None
    try:
        with progress("Verifying bytes", file.stat().st_size) as advance:
            verdict = verify(file, trusted, progress=advance)
    except NotATrail as error:
        raise UnusableInput(f"cannot verify {file} as a trail: {error}") from None
    except OSError as error:
        raise UnusableInput(f"cannot read {file}: {error.strerror or error}") from None
    except sqlite3.OperationalError as error:
        raise UnusableInput(f"cannot use the temporary folder ({error}); set TMPDIR") from None
    except BrokenExecutor:
        raise UnusableInput("a replaying process was killed, so nothing is proved") from None

    if as_json:
        if trusted is None:
            stderr.print("The signer is unchecked. Pass --key with the operator's public key.")
        print_json(verdict_json(verdict))
    else:
        print_verdict(verdict)
    if not verdict.ok:
        raise typer.Exit(1)


def _read_key(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_KEY_FILE_BYTES)
    except OSError as error:
        raise UnusableInput(f"cannot read the key {path}: {error.strerror or error}") from None
    # PEM is visible ASCII. Dropping all else undoes any BOM, UTF-16, line ending or stray space.
    text = re.sub(rb"[^!-~]", b"", content)
    if b"PRIVATEKEY-" in text or b'"secret":' in text:
        raise UnusableInput(
            f"{path} holds a private key, which must stay with the operator; "
            "--key takes the public one, operator.pub"
        )
    blocks = set(_PEM.findall(text))
    if len(blocks) > 1:
        raise UnusableInput(f"{path} holds {len(blocks)} public keys, and --key takes one")
    if not blocks:
        raise UnusableInput(
            f"{path} is not a public key: it needs a whole -----BEGIN PUBLIC KEY----- block, "
            "as in operator.pub"
        )
    try:
        key = load_der_public_key(base64.b64decode(blocks.pop()))
    except (ValueError, UnsupportedAlgorithm):
        raise UnusableInput(f"the public key in {path} is damaged") from None
    if not isinstance(key, Ed25519PublicKey):
        raise UnusableInput(f"the public key in {path} is not an Ed25519 key")
    return key.public_bytes_raw()
