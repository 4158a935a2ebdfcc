"""A C2SP `tlog-policy` file: which witnesses are known, and how many must cosign a checkpoint."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sette_audit.checkpoint import COSIGNATURE, ED25519, Checkpoint
from sette_audit.cosignature import VerifierKey, parse_key
from sette_audit.verdict import Fault

# Go's reader of notes, which most other tools use, takes 100 signatures at most.
MAX_WITNESSES = 64
NOBODY = "none"

_COMMENT = re.compile(r"(^|\s)#.*")
_FORMS = {
    "log": "log VERIFIER-KEY [URL]",
    "witness": "witness NAME VERIFIER-KEY [URL]",
    "group": "group NAME all|any|NUMBER MEMBER...",
    "quorum": "quorum NAME",
}


class Witness(NamedTuple):
    # Its name in the policy, which need not be its key's.
    name: str
    key: VerifierKey
    # Empty if it is only checked, and never asked.
    url: str
    line: int


class Group(NamedTuple):
    name: str
    needed: int
    members: tuple[str, ...]


class Policy(NamedTuple):
    # If there are any, one of these must have signed the checkpoint.
    logs: tuple[VerifierKey, ...]
    witnesses: tuple[Witness, ...]
    # Each comes after its members.
    groups: tuple[Group, ...]
    quorum: str

    def is_met_by(self, witnesses: Iterable[str]) -> bool:
        agreed = {NOBODY, *witnesses}
        for group in self.groups:
            if len(agreed.intersection(group.members)) >= group.needed:
                agreed.add(group.name)
        return self.quorum in agreed

    def cosigners(self, checkpoint: Checkpoint) -> dict[str, int]:
        """When each signed, in seconds since 1970. Raises `Fault` if a cosignature is false."""
        times = {}
        for witness in self.witnesses:
            try:
                if cosignature := witness.key.cosignature_of(checkpoint):
                    times[witness.name] = cosignature.time_s
            except ValueError:
                raise Fault(f"the cosignature of the witness {witness.name} is false") from None
        return times

    def check(self, checkpoint: Checkpoint) -> dict[str, int]:
        """As `cosigners`, but it also raises `Fault` unless the whole policy is met."""
        keys = [log.public for log in self.logs if log.name == checkpoint.origin]
        if self.logs and checkpoint.signer(keys) is None:
            raise Fault("the checkpoint is signed by no key in the policy's `log` lines")
        times = self.cosigners(checkpoint)
        if not self.is_met_by(times):
            missing = ", ".join(each.name for each in self.witnesses if each.name not in times)
            raise Fault(
                f"the checkpoint lacks the quorum {self.quorum}, with no cosignature of {missing}"
            )
        return times


def parse(text: str) -> Policy:
    """Raises ValueError, with the line and the cause."""
    draft = _Draft()
    for number, line in enumerate(text.split("\n"), 1):
        if words := _COMMENT.sub("", line).split():
            try:
                draft.add(number, words)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
    if not draft.quorum:
        raise ValueError(f"it needs a line `quorum NAME`, naming a witness, a group or {NOBODY}")
    return Policy(tuple(draft.logs), tuple(draft.witnesses), tuple(draft.groups), draft.quorum)


class _Draft:
    def __init__(self) -> None:
        self.logs: list[VerifierKey] = []
        self.witnesses: list[Witness] = []
        self.groups: list[Group] = []
        self.quorum = ""
        self._line = 0
        # The line of each thing that may be said only once.
        self._said: dict[tuple[str, object], int] = {}

    def add(self, line: int, words: list[str]) -> None:
        self._line, keyword = line, words[0].lower()
        match keyword, *words[1:]:
            case ("log", key) | ("log", key, _):
                self.logs.append(self._key(key, ED25519))
            case "witness", name, key, *url if len(url) <= 1:
                if len(self.witnesses) == MAX_WITNESSES:
                    raise ValueError(f"a policy has {MAX_WITNESSES} witnesses at most")
                if "://" in key:
                    raise ValueError(f"it must read `{_FORMS[keyword]}`")
                witness = Witness(name, self._key(key, COSIGNATURE), "".join(url), line)
                self._define(name)
                self.witnesses.append(witness)
            case "group", name, needed, *members if members:
                for member in members:
                    # Or one witness could count twice towards the quorum.
                    self._once("member", self._known(member), f"{member[:60]!a} is in a group")
                self._define(name)
                self.groups.append(Group(name, _needed(needed, len(members)), tuple(members)))
            case "quorum", name:
                self._once("quorum", None, "the quorum is given")
                self.quorum = name if name == NOBODY else self._known(name)
            case _ if keyword in _FORMS:
                raise ValueError(f"it must read `{_FORMS[keyword]}`")
            case _:
                raise ValueError(f"{words[0][:60]!a} is none of {', '.join(_FORMS)}")

    def _key(self, text: str, kind: bytes) -> VerifierKey:
        key = parse_key(text, kind)
        self._once("key", (kind, key.public), "this key is given")
        return key

    def _define(self, name: str) -> None:
        if name == NOBODY:
            raise ValueError(f"the name {NOBODY} is kept for a quorum of nobody")
        self._once("name", name, f"the name {name[:60]!a} is taken")

    def _known(self, name: str) -> str:
        if ("name", name) not in self._said:
            raise ValueError(f"no witness or group above this line is named {name[:60]!a}")
        return name

    def _once(self, kind: str, thing: object, what: str) -> None:
        if earlier := self._said.get((kind, thing)):
            raise ValueError(f"{what} already, on line {earlier}")
        self._said[kind, thing] = self._line


def _needed(word: str, members: int) -> int:
    words = {"any": 1, "all": members} | {str(n): n for n in range(1, members + 1)}
    if needed := words.get(word.lower().lstrip("0")):
        return needed
    raise ValueError(f"the group needs all, any or a number from 1 to {members}, not {word[:60]!a}")
