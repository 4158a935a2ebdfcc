import itertools

import pytest

from sette_audit import checkpoint, witness_policy
from sette_audit.verdict import Fault
from sette_book.keys import KeyRing
from tests.stand_in_witness import Cosigner, b64, policy_text

A, B, C, D = map(Cosigner, "abcd")
KEYS = KeyRing.generate()
LOG = checkpoint.verifier_key("sette/x", KEYS.public_keys[0].key)
NOTE = checkpoint.sign("sette/x", 7, bytes(32), KEYS)
TEXT = checkpoint.parse(NOTE).text
TWO = f"witness a {A.key}\nwitness b {B.key}\n"
# The first witness's key under another name.
TWIN = Cosigner("twin", A._secret.private_bytes_raw())


def check(policy, *lines):
    return witness_policy.parse(policy).check(checkpoint.parse(NOTE + "".join(lines)))


def test_nested_groups_are_met_by_exactly_the_right_witnesses():
    policy = witness_policy.parse(
        f"{TWO}witness c {C.key}\nwitness d {D.key}\n"
        "group labs 2 a b c\ngroup state any d\ngroup both all labs state\nquorum both"
    )
    sets = (each for n in range(5) for each in itertools.combinations("abcd", n))
    assert {"".join(each) for each in sets if policy.is_met_by(each)} == {
        "abd",
        "acd",
        "bcd",
        "abcd",
    }


def test_the_quorum_is_counted_in_true_cosignatures_of_this_very_checkpoint():
    both = policy_text(A, B)
    assert check(both, A.cosign(TEXT, 5), B.cosign(TEXT, 6)) == {"a": 5, "b": 6}
    with pytest.raises(Fault, match=r"lacks the quorum enough, with no cosignature of b$"):
        check(both, A.cosign(TEXT, 5), A.cosign(TEXT, 6), TWIN.cosign(TEXT), C.cosign(TEXT))
    assert check("quorum none") == {}


@pytest.mark.parametrize(
    "line",
    [
        B.cosign(TEXT.replace("7", "8")),
        f"\u2014 {B.key_name} {b64(bytes.fromhex(B.key.split('+')[1]))}\n",
    ],
    ids=["of another checkpoint", "only an id"],
)
def test_a_false_line_of_a_known_witness_fails_even_with_the_quorum(line):
    with pytest.raises(Fault, match="witness b is false"):
        check(policy_text(A, B, needed="any"), A.cosign(TEXT), B.cosign(TEXT), line)


def test_lines_of_unknown_keys_are_ignored_even_under_a_known_name():
    strangers = [f"\u2014 {A.key_name} {b64(bytes(5000))}\n"] * 15
    assert check(policy_text(A), *strangers, A.cosign(TEXT, 5)) == {"a": 5}


def test_a_log_line_names_who_must_have_signed():
    other = checkpoint.verifier_key("sette/x", KeyRing.generate().public_keys[0].key)
    renamed = checkpoint.verifier_key("sette/y", KEYS.public_keys[0].key)
    assert check(f"log {other}\nlog {LOG} https://log.example\nquorum none") == {}
    for key in (other, renamed):
        with pytest.raises(Fault, match="signed by no key"):
            check(f"log {key}\nquorum none")


def test_comments_spacing_and_capitals_change_nothing():
    typed = f"  # ours\n\nWitness\ta\u00a0{A.key}  # the lab\nGROUP enough ALL a \nquorum enough"
    assert witness_policy.parse(typed) == witness_policy.parse(f"\n\n{policy_text(A)}")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "it needs a line `quorum NAME`"),
        (f"{TWO}quorom a", "line 3: 'quorom' is none of log, witness"),
        (f"{TWO}quorum a b", "line 3: it must read `quorum NAME`"),
        (f"{TWO}quorum a\nquorum b", "line 4: the quorum is given already, on line 3"),
        (f"quorum a\n{TWO}", "line 1: no witness or group above this line is named 'a'"),
        (f"{TWO}group g 2 a a", "line 3: 'a' is in a group already, on line 3"),
        (f"{TWO}group g any a\ngroup h 2 g a", "line 4: 'a' is in a group already, on line 3"),
        (f"{TWO}group g any g", "line 3: no witness or group above"),
        (f"{TWO}group g any none", "line 3: no witness or group above"),
        (f"{TWO}group g 0 a b", "line 3: the group needs all, any or a number from 1 to 2"),
        (f"{TWO}group g 3 a b", "line 3: the group needs all, any or a number from 1 to 2"),
        (f"{TWO}group g all", "line 3: it must read `group NAME"),
        (f"{TWO}group a any b", "line 3: the name 'a' is taken already, on line 1"),
        (f"{TWO}witness twin {TWIN.key}", "line 3: this key is given already, on line 1"),
        (f"witness none {A.key}", "line 1: the name none is kept"),
        (f"witness {A.key} https://a.example", "line 1: it must read `witness NAME"),
        (f"witness a {A.key} https://a.example more", "line 1: it must read `witness NAME"),
        ("witness a abcdef", "line 1: 'abcdef' is no verifier key"),
        (f"witness a {A.key[:-1]}", "line 1: the key is cut short or mistyped"),
        (f"witness a {A.key[:-4]}", "line 1: the key is cut short or mistyped"),
        (f"witness a x{A.key}", "line 1: the key is cut short or mistyped"),
        (f"witness a {LOG}", "line 1: the key has type 01, that of a log"),
        (f"log {A.key}", "line 1: the key has type 04, that of a witness"),
        ("witness a a+00000000+BgAA", "line 1: the key has type 06, which is not supported"),
        (policy_text(*(Cosigner(f"w{n}") for n in range(65))), "line 65: a policy has 64"),
    ],
    ids=itertools.count(),
)
def test_a_mistake_is_named_with_its_line(text, said):
    with pytest.raises(ValueError, match=f"^{said}"):
        witness_policy.parse(text)
