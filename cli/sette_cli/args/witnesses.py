"""Reading the policy file that `--witness-policy` names."""

from pathlib import Path

from sette_audit import witness_policy
from sette_audit.witness_policy import Policy, Witness
from sette_cli.args.brands_file import parse_address
from sette_cli.args.user_files import read_text
from sette_cli.output import UnusableInput


def read_policy(path: Path) -> Policy:
    try:
        return witness_policy.parse(read_text(path).replace("\u200b", ""))
    except ValueError as error:
        raise UnusableInput(f"{path}: {error}") from None


def read_policy_to_serve(path: Path) -> Policy:
    """A worker needs the URLs, which an auditor's copy may lack."""
    policy = read_policy(path)
    if not policy.witnesses:
        raise UnusableInput(f"{path}: it names no witness to ask")
    asked = [witness.name for witness in policy.witnesses if witness.url]
    if not (asked and policy.is_met_by(asked)):
        lines = ", ".join(f"line {each.line}" for each in policy.witnesses if not each.url)
        raise UnusableInput(
            f"{path}: {lines}: a witness without a URL cannot be asked, which leaves too few"
        )
    return policy._replace(witnesses=tuple(_with_clean_url(path, w) for w in policy.witnesses))


def _with_clean_url(path: Path, witness: Witness) -> Witness:
    try:
        url = witness.url and parse_address(witness.url).geturl()
    except ValueError as error:
        raise UnusableInput(f"{path}: line {witness.line}: in its URL, {error}") from None
    return witness._replace(url=url.rstrip("/").removesuffix("/add-checkpoint"))
