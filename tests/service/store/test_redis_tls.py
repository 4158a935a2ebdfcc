"""One Redis that wants a password and TLS, both of which come from the URL."""

from urllib.parse import urlencode

import pytest

from sette_cli.local.redis_server import LocalRedis
from sette_cli.local.stack import Stack
from sette_service import worker
from sette_service.runtime.settings import CannotStart
from tests.service.casino import inside
from tests.service.certificates import for_loopback


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("tls"), workers=0)
    stack.redis = LocalRedis(stack.folder / "redis", tls=for_loopback(stack.folder / "a b é"))
    with stack:
        yield stack


async def test_a_round_is_played_over_tls(guarded):
    async with inside(guarded) as (casino, _):
        await casino.play_round(*await casino.seated(2))
        assert (await casino.verified()).rounds == 1
        assert casino.redis().config_get("port") == {"port": "0"}


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ("password", "invalid username-password"),
        ("authority", "certificate verify failed"),
        ("host name", "Hostname mismatch"),
        ("missing file", "No such file"),
        ("plain text", "cannot use Redis"),
    ],
)
async def test_a_worker_says_why_it_cannot_connect(guarded, tmp_path, slip, said):
    url = guarded.redis.url
    place = url.partition("?")[0]
    wrong = {
        "password": url.replace(guarded.redis.password, "wrong"),
        "authority": f"{place}?{urlencode({'ssl_ca_certs': for_loopback(tmp_path).authority})}",
        "host name": url.replace("127.0.0.1", "localhost"),
        "missing file": f"{place}?{urlencode({'ssl_ca_certs': tmp_path / 'none'})}",
        "plain text": place.replace("rediss", "redis"),
    }
    with pytest.raises(CannotStart, match=said) as refusal:
        async with worker.running(guarded.settings(redis_url=wrong[slip])):
            pass
    assert guarded.redis.password not in str(refusal.value)
