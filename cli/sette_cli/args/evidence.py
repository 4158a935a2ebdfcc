"""Reading what an auditor keeps: the operator's public key, and checkpoints."""

import base64
import re
from pathlib import Path
from typing import Annotated

import typer
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_der_public_key

from sette_audit import checkpoint
from sette_cli.args.user_files import read_text
from sette_cli.output import UnusableInput

KeyOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Check signatures against the operator's public key in this file, such as "
        "operator.pub.",
    ),
]

UNCHECKED_SIGNER = "The signer is unchecked. Pass --key with the operator's public key."

_MAX_KEY_FILE_BYTES = 2**16
_PEM = re.compile(rb"BEGINPUBLICKEY-+([A-Za-z0-9+/=]*)-+ENDPUBLICKEY", re.IGNORECASE)
# Editors and mail turn an em dash into its look-alikes.
_SIGNATURE_MARK = re.compile(r"^[-\u2012-\u2015]+ ")


def read_checkpoint(path: Path) -> checkpoint.Checkpoint:
    """Spacing that an editor added is undone, since a note of ours has none to lose."""
    lines = [" ".join(line.split()) for line in read_text(path).replace("\u200b", "").split("\n")]
    text = [f"{line}\n" for line in lines if line and not _SIGNATURE_MARK.match(line)]
    signatures = [
        _SIGNATURE_MARK.sub("\N{EM DASH} ", f"{line}\n")
        for line in lines
        if _SIGNATURE_MARK.match(line)
    ]
    try:
        return checkpoint.parse("".join([*text, "\n", *signatures]))
    except ValueError as error:
        raise UnusableInput(f"{path} is not a checkpoint: {error}") from None


def read_key(path: Path) -> bytes:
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
