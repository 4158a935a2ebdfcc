"""`sette verify`: prove a trail file, offline."""

import sqlite3
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Annotated

import typer

from sette_audit.verdict import Fault
from sette_audit.verify import NotATrail, Verdict, verify
from sette_cli.args.evidence import UNCHECKED_SIGNER, KeyOption, read_checkpoint, read_key
from sette_cli.args.witnesses import read_policy
from sette_cli.output import JsonOption, UnusableInput, print_json, progress, stderr, stdout
from sette_cli.render.verdicts import print_verdict, verdict_json
from sette_cli.render.witnesses import cosigners_json, print_cosigners


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The trail to check, as `sette export` wrote it.")
    ],
    key: KeyOption = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Check that the history in this file from `sette checkpoint` is unchanged.",
        ),
    ] = None,
    whole: Annotated[
        bool,
        typer.Option("--whole", help="Refuse a trail that covers only some tables or a period."),
    ] = False,
    witness_policy: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Require that the witnesses in this policy file have cosigned the checkpoint.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a trail file, and check every signature, card, entry, transfer and fact in it.

    Exits with 0 if all is proved, 1 if a check fails, and 2 if a file cannot be used.
    """
    trusted = read_key(key) if key else None
    old = read_checkpoint(checkpoint) if checkpoint else None
    policy = read_policy(witness_policy) if witness_policy else None
    if policy and not old:
        raise UnusableInput(
            "--witness-policy needs --checkpoint, with a file that "
            "`sette checkpoint --witness-policy` saved before the trail was exported"
        )
    cosigners: dict[str, int] = {}
    try:
        if policy and old:
            cosigners = policy.check(old)
        with progress("Verifying bytes", file.stat().st_size) as advance:
            verdict = verify(file, trusted, checkpoint=old, whole=whole, progress=advance)
    except Fault as fault:
        verdict = Verdict(failure=fault.failure)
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
            stderr.print(UNCHECKED_SIGNER)
        witnesses = {"witnesses": cosigners_json(cosigners)} if policy else {}
        print_json(verdict_json(verdict) | witnesses)
    else:
        print_verdict(verdict)
        if policy and verdict.ok:
            stdout.print()
            print_cosigners(cosigners)
    if not verdict.ok:
        raise typer.Exit(1)
