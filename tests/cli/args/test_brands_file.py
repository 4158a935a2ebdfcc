import pytest
from typer.testing import CliRunner

from sette_cli.args.brands_file import read_brands
from sette_cli.main import app
from sette_cli.output import UnusableInput
from sette_cli.platform.brand import Keys
from sette_service.runtime.brands import DEFAULT_TIMEOUT_S, Brand

FILE = """\
[brands.lido]
name = "Lido Casinò"
frame_origins = ["https://www.lido.example"]

[brands.lido.wallet]
url = "https://wallet.lido.example/v2/"
signing_key = "keys/ours.key"
platform_key = "keys/theirs.pub"

[brands.riva]
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder, keys = tmp_path_factory.mktemp("brands") / "keys", Keys.generate()
    folder.mkdir()
    pems = [*keys.for_the_game(), Keys(keys.game, keys.game).for_the_game()[1]]
    for name, pem in zip(("ours.key", "theirs.pub", "ours.pub"), pems, strict=True):
        (folder / name).write_bytes(pem)
    return folder.parent / "brands.toml"


def read(path, old="", new="", encoding="utf-8"):
    assert old in FILE
    path.write_text(FILE.replace(old, new), encoding)
    return read_brands(path)


def test_keys_are_found_beside_the_file_and_what_is_left_out_has_its_default(path):
    lido, riva = read(path).values()
    assert (lido.name, lido.wallet.url) == ("Lido Casinò", "https://wallet.lido.example/v2")
    assert lido.wallet.signing_key == (path.parent / "keys/ours.key").read_bytes()
    assert (lido.wallet.timeout_s, riva) == (DEFAULT_TIMEOUT_S, Brand("riva"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_means_the_same(path, encoding):
    assert read(path, "\n", "\r\n", encoding) == read(path)


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" HTTPS://Lido.Example:443/", "https://lido.example"),
        ("https://lido.example:", "https://lido.example"),
        ("https://lido.example:80", "https://lido.example:80"),
        ("http://[::1]:08080", "http://[::1]:8080"),
    ],
)
def test_an_origin_is_kept_as_a_browser_sends_it(path, typed, origin):
    assert read(path, "https://www.lido.example", typed)["lido"].frame_origins == (origin,)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (FILE, "", "brands: give 1 to"),
        ('Casinò"', "Casinò", "line 2"),
        ("[brands.riva]", "[brands.lido]", "line 10"),
        ("[brands.riva]", "[brand.riva]", "no key 'brand'; did you mean brands?"),
        ("[brands.riva]", "[[brands.riva]]", "brands.riva: it must be a table"),
        ("brands.riva", "brands.Riva", "brands.Riva: a brand is 1 to 32 small letters"),
        ("brands.riva", "brands.default", "brands.default: this id stands for"),
        ("Lido Casinò", " ", "brands.lido.name: it is empty"),
        ("frame_origins", "frame_origin", "brands.lido: there is no key 'frame_origin'"),
        ("[brands.lido.wallet]", "", "brands.lido: there is no key 'url'"),
        ("https://www.", "", "brands.lido.frame_origins: 'lido.example' is no address"),
        ("www.", "*.", "brands.lido.frame_origins: 'https://*.lido.example' is no address"),
        ('example"]', 'example/games"]', "brands.lido.frame_origins: an origin has no path"),
        ('example"]', 'example:99999"]', "brands.lido.frame_origins: Port out of range"),
        ("https://wallet", "http://wallet", "brands.lido.wallet.url: it must be https"),
        ("//wallet", "//me:secret@wallet", "brands.lido.wallet.url: it must have no password"),
        ("url =", "# url =", "brands.lido.wallet.url: it is missing"),
        ("keys/ours.key", "absent", "brands.lido.wallet.signing_key: cannot read"),
        ("keys/ours.key", "~no-such-user/key", "brands.lido.wallet.signing_key: cannot read"),
        ("ours.key", "ours.pub", "not an unencrypted RSA private key"),
        ("theirs.pub", "ours.key", "not an RSA public key"),
        ("theirs.pub", "ours.pub", "brands.lido.wallet.platform_key: it is the public half of"),
        ("\n[brands.riva]", "timeout_s = 5000", "brands.lido.wallet.timeout_s: it must be"),
        ("\n[brands.riva]", "timeout_s = nan", "brands.lido.wallet.timeout_s: it must be"),
    ],
)
def test_a_mistake_is_named_by_its_line_or_key(path, old, new, message):
    with pytest.raises(UnusableInput) as caught:
        read(path, old, new)
    assert message in str(caught.value)
    assert "secret" not in str(caught.value)


def test_a_mistake_stops_the_start_before_anything_is_made(tmp_path):
    (path := tmp_path / "brands.toml").write_text("[brands.lido]\nnmae = 'Lido'")
    arguments = ["serve", "--brands", str(path), "--data", str(tmp_path / "data")]
    result = CliRunner().invoke(app, arguments)
    assert (result.exit_code, "brands.lido: there is no key" in result.stderr) == (2, True)
    assert not (tmp_path / "data").exists()
