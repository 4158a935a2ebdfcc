import pytest

from sette_cli.args.witnesses import read_policy, read_policy_to_serve
from sette_cli.output import UnusableInput
from tests.stand_in_witness import Cosigner

A, B = Cosigner("a"), Cosigner("b")


@pytest.fixture
def saved(tmp_path):
    def save(url, quorum="a", encoding="utf-8", newline="\n"):
        text = f"witness a {A.key} {url}\nwitness b {B.key}\nquorum {quorum}\n"
        (path := tmp_path / "policy").write_text(text, encoding, newline=newline)
        return path

    return save


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_reads_however_it_was_saved(saved, encoding):
    clean = read_policy(saved("https://a.example"))
    assert read_policy(saved("https://a.example\u200b ", "a", encoding, "\r\n")) == clean


@pytest.mark.parametrize("end", ["", "/", "/add-checkpoint"])
def test_a_url_is_taken_as_the_prefix(saved, end):
    policy = read_policy_to_serve(saved(f"https://a.example/w{end}"))
    assert [witness.url for witness in policy.witnesses] == ["https://a.example/w", ""]


@pytest.mark.parametrize(
    ("url", "quorum", "said"),
    [
        ("a.example", "a", "line 1: in its URL"),
        ("https://me:secret@a.example", "a", "line 1: in its URL, it must have no password"),
        ("https://a.example:port", "a", "line 1: in its URL"),
        ("https://a.example", "b", "line 2: a witness without a URL"),
        ("", "none", "line 1, line 2: a witness without a URL"),
    ],
)
def test_only_a_worker_needs_urls_that_can_give_the_quorum(saved, url, quorum, said):
    assert read_policy(saved(url, quorum)).quorum == quorum
    with pytest.raises(UnusableInput, match=said):
        read_policy_to_serve(saved(url, quorum))
